"""Who is at the other end of the socket."""

import socket
import sys
from contextlib import suppress
from functools import cached_property

import psutil

from cockpit.gate.rights import Caller
from cockpit.supervisor.shift import OpenShift

_PEER = (0, 2) if sys.platform == "darwin" else (socket.SOL_SOCKET, socket.SO_PEERCRED)
"""The socket option whose value starts with the peer's process id."""


class Peer:
    def __init__(self, connection: socket.socket) -> None:
        self._pid = int.from_bytes(connection.getsockopt(*_PEER, 12)[:4], sys.byteorder)

    def identify(self, shift: OpenShift | None, token: str | None) -> Caller:
        """By its token, or else by descent: dropping a variable must not make an agent human."""
        runners = shift.dispatcher.runners if shift else {}
        if shift and (name := shift.pane_with(token)):
            return Caller(runners[name].plan)
        agents = {r.status.pid: r.plan for r in runners.values() if r.plan.agent}
        return Caller(next((agents[pid] for pid in self._lineage if pid in agents), None))

    @cached_property
    def _lineage(self) -> list[int]:
        """Itself, its parent, and so on."""
        pids = [self._pid]
        with suppress(psutil.Error):
            while pids[-1] > 1:
                with (process := psutil.Process(pids[-1])).oneshot():
                    pids.append(process.ppid())
        return pids
