"""The command that every pane runs: one loop over the terminal, the agent and a socket.

Killing a host kills its agent, so it stays small and knows nothing of tasks.
"""

import fcntl
import os
import select
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from cockpit.core import bell, wire
from cockpit.core.wire import Json
from cockpit.pane.courier import Courier
from cockpit.pane.keyboard import CTRL_C
from cockpit.pane.relay import Relay
from cockpit.pane.view import Keystrokes, Program

# After a burst of this many looks, a screen that keeps changing is announced at this interval.
_BURST, _INTERVAL = 50, 0.05


class Peer:
    """A connected supervisor."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.received = bytearray()
        self.unsent = bytearray()

    def requests(self) -> list[bytearray]:
        data = self.socket.recv(1 << 20)
        if not data:
            raise ConnectionResetError
        self.received += data
        if b"\n" not in data:
            return []
        *lines, self.received = self.received.split(b"\n")
        return lines

    def send(self, message: Json | None = None) -> None:
        if message is not None:
            self.unsent += wire.encode(message)
        with suppress(BlockingIOError):
            del self.unsent[: self.socket.send(self.unsent)]


class Host:
    def __init__(self, cache: str, socket_path: str, bell_path: str) -> None:
        self._lock = os.open(socket_path + ".lock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise SystemExit("This pane already runs elsewhere.") from None
        self._relay = Relay(Path(cache))
        self._courier = Courier(self._relay)
        self._peer: Peer | None = None
        self._seen: tuple[object, ...] | None = None
        self._watch_screen = True
        self._quiet_until = 0.0
        self._signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGWINCH, lambda *_: None)
        self._listener = socket.socket(socket.AF_UNIX)
        with suppress(FileNotFoundError):
            os.unlink(socket_path)
        self._listener.bind(socket_path)
        self._listener.listen()
        bell.ring(bell_path)

    def run(self) -> None:
        while True:
            pauses = [p for p in (self._courier.pause, self._announce()) if p is not None]
            readers, writers = self._readers(), self._writers()
            readable, writable, _ = select.select(readers, writers, [], min(pauses, default=None))
            for ready in [*map(writers.get, writable), *map(readers.get, readable)]:
                assert ready
                try:
                    ready()
                except ConnectionError:
                    self._drop_peer()
            self._courier.advance()

    def _readers(self) -> dict[int, Callable[[], None]]:
        relay = self._relay
        readers: dict[int, Callable[[], None]] = {}
        if relay.display.present:
            readers[relay.display.INPUT] = lambda: self._from_human(relay.display.read())
        if relay.tty and relay.process:
            if not relay.display.backed_up:
                readers[relay.tty.master] = relay.from_agent
            readers[relay.process.reports] = relay.from_process
        if self._peer:
            readers[self._peer.socket.fileno()] = self._serve
        readers[self._listener.fileno()] = self._accept
        readers[self._signals] = self._resize
        return readers

    def _writers(self) -> dict[int, Callable[[], None]]:
        relay = self._relay
        writers: dict[int, Callable[[], None]] = {}
        if relay.display.unwritten:
            writers[relay.display.OUTPUT] = relay.display.write
        if relay.tty and relay.tty.unwritten:
            writers[relay.tty.master] = relay.tty.write
        if self._peer and self._peer.unsent:
            writers[self._peer.socket.fileno()] = self._peer.send
        return writers

    def _from_human(self, data: bytes) -> None:
        if CTRL_C in data:  # the way out when a program has stopped reading a delivery
            self._courier.abort()
        before = self._relay.keyboard.keys
        self._relay.from_human(data)
        if self._relay.keyboard.keys != before:
            self._courier.note_human_key()

    def _resize(self) -> None:
        os.read(self._signals, 512)
        self._relay.resize()

    def _accept(self) -> None:
        self._drop_peer()  # there is one supervisor, so the newest caller is it
        self._peer = Peer(self._listener.accept()[0])

    def _drop_peer(self) -> None:
        if self._peer:
            self._peer.socket.close()
        self._peer = self._seen = None

    def _serve(self) -> None:
        if not (peer := self._peer):
            return
        for line in peer.requests():
            try:
                request = wire.decode(line)
                reply = {"result": getattr(self, "do_" + request.pop("op"))(**request)}
            except Exception as error:  # noqa: BLE001 - a bad request must not end the relay
                reply = {"error": repr(error)}
            peer.send(reply)

    def _state(self) -> tuple[object, ...]:
        """The first item is the screen; a change in the rest is announced at once."""
        relay, process, delivery = self._relay, self._relay.process, self._courier.latest
        screen = (relay.output, relay.keyboard.keys) if self._watch_screen else None
        life = process and (process.pid, process.exit_code, process.stop_signal)
        return screen, life, delivery and delivery.outcome

    def _announce(self) -> float | None:
        """Say once that there is something new to look at, or return how long that must wait."""
        if not self._peer or self._seen is None or (state := self._state()) == self._seen:
            return None
        if state[1:] == self._seen[1:]:
            now = time.monotonic()
            if now < self._quiet_until:
                return self._quiet_until - now
            self._quiet_until = max(self._quiet_until, now - _BURST * _INTERVAL) + _INTERVAL
        self._seen = None
        try:
            self._peer.send({"changed": True})
        except ConnectionError:
            self._drop_peer()
        return None

    def do_look(self, watch_screen: bool) -> Json:
        # A terminal that is behind holds the agent back, and looks must not undo that.
        view = self._relay.view(catch_up=not self._relay.display.backed_up)
        view.delivery = self._courier.latest
        self._watch_screen = watch_screen
        self._seen = self._state()
        return view.to_json()

    def do_deliver(self, attempt: str, keystrokes: Json, guard: list[object]) -> None:
        self._quiet_until = 0
        self._courier.deliver(attempt, Keystrokes(**keystrokes), guard)

    def do_abort(self) -> None:
        self._courier.abort()

    def do_press(self, keys: str, guard: list[object] | None) -> bool:
        allowed = self._courier.may_type(self._relay.view(), guard)
        if allowed and self._relay.tty:
            self._relay.tty.write(keys.encode())
        return allowed

    def do_human_keys(self, keys: str) -> None:
        self._from_human(keys.encode())

    def do_style(self, x: int, y: int) -> Json | None:
        return self._relay.screen.style(x, y) if self._relay.screen else None

    def do_transcript(self, start: int, end: int) -> str | None:
        return self._relay.transcript(start, end)

    def do_spawn(self, **run: Any) -> None:
        self._relay.spawn(Program(**run))

    def do_end(self) -> None:
        if self._relay.process:
            self._relay.process.end()

    def do_resume(self) -> None:
        if self._relay.process:
            self._relay.process.resume()

    def do_label(self, text: str) -> None:
        self._relay.label(text)

    def do_notice(self, text: str) -> None:
        self._relay.notice(text)
