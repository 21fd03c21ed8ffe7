"""The supervisor's end of a host's socket."""

import asyncio
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cockpit.core import wire
from cockpit.core.errors import CockpitError
from cockpit.core.records import Json, new_id
from cockpit.pane.view import PROTOCOL, Keystrokes, Program, View

_ANSWER_SECONDS = 20
_GREYS = {7, 8, 59, 102, 145, *range(238, 251)}


class HostGone(CockpitError):
    """The host's socket is closed."""


class HostTrouble(CockpitError):
    """The host is there, but cannot be understood."""


class HostLink:
    """`on_change` is called when the pane has changed since the last `look`."""

    def __init__(self, path: Path, on_change: Callable[[], None], *, watch_screen: bool) -> None:
        self._path = path
        self._on_change = on_change
        self._watch_screen = watch_screen
        self._writer: asyncio.StreamWriter | None = None
        self._listening: asyncio.Task[None] | None = None
        self._replies: deque[asyncio.Future[Json | None]] = deque()
        self._changed = asyncio.Event()
        self._connecting = asyncio.Lock()
        self._onlookers: set[asyncio.Queue[View | None]] = set()

    async def connect(self) -> bool:
        async with self._connecting:
            if self._writer is None:
                try:
                    reader, self._writer = await asyncio.open_unix_connection(
                        self._path, limit=wire.MAX_LINE
                    )
                except OSError:
                    return False
                self._listening = asyncio.create_task(self._listen(reader, self._writer))
        return True

    async def look(self) -> View:
        self._changed.clear()
        data = await self._call("look", watch_screen=self._watch_screen or bool(self._onlookers))
        if data["protocol"] != PROTOCOL:
            raise HostTrouble("its host is from another version: cockpit down, then cockpit up")
        self._pass_on(view := View.from_json(data))
        return view

    async def peek(self) -> View:
        """A look by anyone but the pane's own loop, which must still hear of any news."""
        try:
            return await self.look()
        finally:
            self._announce()

    async def next_screen(self, seen: str | None) -> str:
        """The screen once it differs. It is taken from the looks that are made anyway."""
        self._onlookers.add(views := asyncio.Queue[View | None]())
        try:
            view = await self.peek()
            while view.text == seen:
                view = await views.get() or await self.peek()
            return view.text
        finally:
            self._onlookers.remove(views)

    async def until(self, ready: Callable[[View], object], seconds: float) -> View | None:
        """The first view that is `ready`, or None if there is none in time or the agent exits."""
        try:
            async with asyncio.timeout(seconds):
                while not ready(view := await self.look()):
                    if view.exit_code is not None:
                        return None
                    await self._changed.wait()
                return view
        except TimeoutError:
            return None
        finally:
            self._on_change()  # these looks may have used up news meant for the pane's own loop

    async def spawn(self, run: Program) -> None:
        await self._call("spawn", **vars(run))

    async def deliver(self, keystrokes: Keystrokes, seen: View, attempt: str | None = None) -> None:
        """Type and press Enter, unless the pane is no longer as `seen`. Views have the outcome."""
        attempt = attempt or new_id()
        await self._call("deliver", attempt=attempt, keystrokes=vars(keystrokes), guard=seen.guard)
        self._on_change()

    async def abort(self) -> None:
        """End the delivery wherever it is, and let the human's keys through."""
        await self._call("abort")

    async def press(self, keys: str, seen: View | None) -> bool:
        """Press keys of cockpit's own, unless the pane is no longer as `seen`."""
        return bool(await self._call("press", keys=keys, guard=seen and seen.guard))

    async def human_keys(self, keys: str) -> None:
        await self._call("human_keys", keys=keys)

    async def style(self, x: int, y: int) -> Json:
        """A cell's `faint`, `inverse`, `fg` and so on."""
        return await self._call("style", x=x, y=y) or {}

    async def is_grey(self, x: int, y: int) -> bool:
        """Agents draw a suggestion in grey, and what the human typed in the plain colour."""
        style = await self.style(x, y)
        match style.get("fg"):
            case ["rgb", colour]:
                return bool(max(colour) - min(colour) < 24 and 64 < max(colour) < 200)
            case ["palette", number]:
                return number in _GREYS
        return bool(style.get("faint"))

    async def transcript(self, start: int, end: int) -> str | None:
        text: str | None = await self._call("transcript", start=start, end=end)
        return text

    async def end_agent(self) -> None:
        await self._call("end")

    async def resume_agent(self) -> None:
        await self._call("resume")

    async def label(self, text: str) -> None:
        await self._call("label", text=text)

    async def notice(self, text: str) -> None:
        await self._call("notice", text=text)

    async def _call(self, op: str, **arguments: object) -> Any:
        if self._writer is None:
            raise HostGone("the pane was closed, or its host was killed")
        self._replies.append(pending := asyncio.get_running_loop().create_future())
        self._writer.write(wire.encode({"op": op, **arguments}))
        try:
            async with asyncio.timeout(_ANSWER_SECONDS):
                reply = await pending
        except TimeoutError:
            raise HostTrouble("its host does not answer") from None
        if reply is None:
            raise HostGone("the pane was closed, or its host was killed")
        if "error" in reply:
            raise HostTrouble(f"its host failed: {reply['error']}")
        return reply["result"]

    async def _listen(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        try:
            while (line := await reader.readline()).endswith(b"\n"):
                message = wire.decode(line)
                if "changed" in message or (pending := self._replies.popleft()).done():
                    self._announce()
                else:
                    pending.set_result(message)
        except ConnectionError:
            pass
        finally:
            writer.close()
            self._writer = None
            while self._replies:
                if not (pending := self._replies.popleft()).done():
                    pending.set_result(None)
            self._pass_on(None)
            self._announce()

    def _pass_on(self, view: View | None) -> None:
        for views in self._onlookers:
            views.put_nowait(view)

    def _announce(self) -> None:
        self._changed.set()
        self._on_change()
