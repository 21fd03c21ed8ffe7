"""Serves the supervisor's socket for as long as a shift is open."""

import asyncio
import logging
import os
import re
import shutil
import socket
from contextlib import suppress
from typing import NoReturn

from cockpit import __version__
from cockpit.core import wire
from cockpit.core.errors import CockpitError, StartOver
from cockpit.core.paths import Paths
from cockpit.core.records import Json
from cockpit.core.secrets import Redactor
from cockpit.supervisor.callers import Peer
from cockpit.supervisor.closing import end_leftovers
from cockpit.supervisor.log import log_to
from cockpit.supervisor.operations import OPERATIONS, Request
from cockpit.supervisor.state import Supervisor

_FOLLOWING = ("news", "next_screen")
_WAITS = ("wait", "wait_for_run", *_FOLLOWING)

log = logging.getLogger(__name__)


class Server:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._working: set[asyncio.Task[None]] = set()
        self._yet_to_ask: set[asyncio.StreamWriter] = set()
        self._finished = asyncio.Event()
        self._supervisor: Supervisor | CockpitError | None = None
        log_to(paths.log, self._redact)
        # An `up` that is refused before it asks for anything leaves no ledger behind.
        if paths.ledger.exists():
            self._supervisor = self._load()

    def _load(self) -> Supervisor | CockpitError:
        try:
            return Supervisor(self._paths)
        except CockpitError as error:
            return error  # for the client that started this

    async def run(self, listener: socket.socket) -> None:
        await asyncio.start_unix_server(self._talk, sock=listener, limit=wire.MAX_LINE)
        await self._finished.wait()
        if isinstance(self._supervisor, Supervisor):
            self._supervisor.logbook.write()
        if not self._paths.shift.exists():
            shutil.rmtree(self._paths.runtime, ignore_errors=True)

    async def _talk(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        work, request = None, {}
        self._yet_to_ask.add(writer)
        with suppress(OSError, asyncio.CancelledError):
            peer = Peer(writer.get_extra_info("socket"))
            while (line := await reader.readline()).endswith(b"\n"):
                self._yet_to_ask.discard(writer)
                request = wire.decode(line)
                if _numbers(request["version"]) > _numbers(__version__):
                    _make_way(writer)
                work = asyncio.create_task(self._answer(request, peer, writer))
                if request["op"] not in _FOLLOWING:  # a follower is no reason to stay
                    self._working.add(work)
                work.add_done_callback(self._leave_if_unneeded)
        if work and request["op"] in _WAITS:  # whatever changes something is carried through
            work.cancel()
        writer.close()
        self._yet_to_ask.discard(writer)
        self._leave_if_unneeded()

    async def _answer(self, request: Json, peer: Peer, writer: asyncio.StreamWriter) -> None:
        def tell(note: str) -> None:
            writer.write(wire.encode({"note": note}))

        try:
            self._supervisor = self._supervisor or self._load()
            if isinstance(self._supervisor, CockpitError):
                if request["op"] == "down":  # agents must not run on for want of a ledger
                    await asyncio.to_thread(end_leftovers, self._paths)
                raise self._supervisor
            if shift := self._supervisor.shift:
                await shift.looked()
            caller = peer.identify(self._supervisor.shift, request.get("token"))
            right, operation = OPERATIONS[request["op"]]
            caller.must_have(right, request["op"])
            asked = Request(self._supervisor, caller, tell)
            reply = {"result": await operation(asked, **request["arguments"])}
        except CockpitError as error:
            reply = {"error": str(error), "kind": type(error).__name__}
        except Exception as error:  # it is logged, and the client is told
            log.exception("%s failed", request["op"])
            reply = {
                "error": self._redact(f"The supervisor failed: {error!r}. See {self._paths.log}"),
                "kind": "",
            }
        writer.write(wire.encode(reply))

    def _redact(self, text: str) -> str:
        me = self._supervisor
        return me.ledger.redact(text) if isinstance(me, Supervisor) else Redactor()(text)

    def _leave_if_unneeded(self, done: asyncio.Task[None] | None = None) -> None:
        self._working -= {done}
        me = self._supervisor if isinstance(self._supervisor, Supervisor) else None
        is_expected = self._yet_to_ask and not (me and me.leaving)
        if not ((me and me.shift) or self._working or is_expected):
            self._finished.set()


def _make_way(client: asyncio.StreamWriter) -> NoReturn:
    """For a newer version. It ends as in a crash: a tidy end would cancel the work in hand."""
    client.write(wire.encode({"error": "", "kind": StartOver.__name__}))
    os._exit(0)


def _numbers(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
