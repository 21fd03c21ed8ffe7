"""Starts a process that outlives its parent and the parent's terminal."""

import os
import subprocess
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_LARGEST_LOG = 1 << 20


def start_detached(
    argv: Sequence[str], env: Mapping[str, str], log: Path, pass_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    with log.open("ab") as output:
        process = subprocess.Popen(
            argv,
            env=env,
            cwd="/",
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=pass_fds,
            start_new_session=True,
        )
    threading.Thread(target=process.wait, daemon=True).start()
    return process


def cap_logs(folder: Path) -> None:
    """Empty each log that has grown large. Their writers append, and so carry on at the start."""
    for log in folder.glob("*.log"):
        with suppress(OSError):
            if log.stat().st_size > _LARGEST_LOG:
                os.truncate(log, 0)
