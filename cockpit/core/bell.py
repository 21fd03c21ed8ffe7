"""A FIFO that wakes the supervisor. Ringing never blocks, whether or not anyone listens."""

import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path


def ring(path: Path | str) -> None:
    with suppress(OSError), open(os.open(path, os.O_WRONLY | os.O_NONBLOCK), "wb") as bell:
        bell.write(b"\n")


def ring_command(path: Path) -> str:
    """`ring` as a line of sh, which starts no further program."""
    return f"echo 1<>{shlex.quote(str(path))}"


def report_command(log: Path, bell: Path) -> str:
    """A line of sh that adds its standard input to the log, and rings."""
    return f"{{ cat; echo; }} >>{shlex.quote(str(log))}; {ring_command(bell)}"


def listen(path: Path, on_ring: Callable[[], None]) -> None:
    import asyncio  # hosts ring, and are kept small

    if not path.is_fifo():
        path.unlink(missing_ok=True)
        os.mkfifo(path, 0o600)
    bell = os.open(path, os.O_RDWR | os.O_NONBLOCK)

    def rang() -> None:
        os.read(bell, 65536)
        on_ring()

    asyncio.get_running_loop().add_reader(bell, rang)
