"""Who is at the other end of the socket."""

import socket
import sys
from contextlib import suppress

import psutil

from cockpit.gate.rights import Caller
from cockpit.supervisor.shift import OpenShift

_PEER = (0, 2) if sys.platform == "darwin" else (socket.SOL_SOCKET, socket.SO_PEERCRED)
"""The socket option whose value starts with the peer's process id."""


def peer_pid(connection: socket.socket) -> int:
    return int.from_bytes(connection.getsockopt(*_PEER, 12)[:4], sys.byteorder)


def identify(shift: OpenShift | None, token: str | None, pid: int) -> Caller:
    """By its token, or else by descent: to drop a variable must not make an agent the human."""
    runners = shift.dispatcher.runners if shift else {}
    if shift and (name := shift.pane_with(token)):
        return Caller(runners[name].plan)
    agents = {r.status.pid: r.plan for r in runners.values() if r.plan.agent and r.status.pid}
    with suppress(psutil.Error):
        while agents and pid > 1 and pid not in agents:
            pid = psutil.Process(pid).ppid()
    return Caller(agents.get(pid))
