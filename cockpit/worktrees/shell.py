"""Runs a `check` or `setup` line."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cockpit.core.text import excerpt, span

_OUTPUT_BYTES = 6000
_PIPE_BYTES = 1 << 20


@dataclass(frozen=True)
class Outcome:
    passed: bool
    summary: str
    """Such as "exited with 1"."""
    output: str


class _Listener(asyncio.SubprocessProtocol):
    """Knows when the shell has exited, whoever still holds its output."""

    def __init__(self) -> None:
        self.exited = asyncio.Event()

    def process_exited(self) -> None:
        self.exited.set()


async def run_line(line: str, cwd: Path, env: Mapping[str, str], seconds: float) -> Outcome:
    loop, kept = asyncio.get_running_loop(), bytearray()
    source, sink = os.pipe()
    os.set_blocking(source, False)

    def take() -> None:
        with suppress(BlockingIOError):
            if not (data := os.read(source, _PIPE_BYTES)):
                loop.remove_reader(source)
            kept.extend(data)
            del kept[_OUTPUT_BYTES:-_OUTPUT_BYTES]

    try:
        try:
            shell, listener = await loop.subprocess_exec(
                _Listener,
                *("/bin/sh", "-c", line),
                cwd=cwd,
                env=env,
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                start_new_session=True,
            )
        except (OSError, ValueError) as error:
            return Outcome(False, f"could not start: {error}", "")
        finally:
            os.close(sink)
        loop.add_reader(source, take)
        code = await _finish(shell, listener, seconds)
        take()
    finally:
        loop.remove_reader(source)
        os.close(source)
    if code is None:
        summary = f"ran past its timeout of {span(seconds)}"
    else:
        summary = f"exited with {code}" if code >= 0 else f"was ended by signal {-code}"
    return Outcome(code == 0, summary, excerpt(bytes(kept), _OUTPUT_BYTES))


async def _finish(
    shell: asyncio.SubprocessTransport, listener: _Listener, seconds: float
) -> int | None:
    """The exit code, or None if time ran out."""
    try:
        async with asyncio.timeout(seconds):
            await listener.exited.wait()
        return shell.get_returncode()
    except TimeoutError:
        return None
    finally:
        if not listener.exited.is_set():
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(shell.get_pid(), signal.SIGKILL)
            await listener.exited.wait()
        shell.close()
