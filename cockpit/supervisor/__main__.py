"""python -m cockpit.supervisor ROOT STATE_HOME SOCKET_FD LOCK_FD; clients start it."""

import asyncio
import fcntl
import gc
import os
import resource
import socket
import sys
from pathlib import Path

from cockpit.core.paths import Paths


async def main(root: str, home: str, socket_fd: str, lock_fd: str) -> None:
    paths = Paths(Path(root), Path(home))
    for inherited in (socket_fd, lock_fd):
        os.set_inheritable(int(inherited), False)
    # systemd does not clean a folder in /tmp that is locked.
    fcntl.flock(os.open(paths.runtime, os.O_RDONLY), fcntl.LOCK_SH)
    # Each pane takes two files, and macOS allows 256 at first.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft < 1024:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, hard))
    gc.disable()  # among modules it finds nothing, now or at the exit
    from cockpit.supervisor.server import Server

    gc.freeze()
    gc.enable()
    await Server(paths).run(socket.socket(fileno=int(socket_fd)))


asyncio.run(main(*sys.argv[1:]))
