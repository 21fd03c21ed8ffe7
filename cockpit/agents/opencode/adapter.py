"""Starts OpenCode with cockpit's plugin, which reports turns and the state of the input box."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import closing, suppress

from cockpit.agents import envelope
from cockpit.agents.approvals import approved_lines
from cockpit.agents.base import Agent, Launch, Seat, Tokens, counted
from cockpit.agents.opencode import database
from cockpit.agents.opencode.settings import inline_variables, plugin_variables
from cockpit.agents.refusals import refusal
from cockpit.agents.servers import OWN
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    STARTING,
    UNRECOGNISED,
    Condition,
    Ending,
    Failed,
    Finished,
    Interrupted,
    Limited,
    Signal,
    blocked,
)
from cockpit.core.errors import CockpitError
from cockpit.core.records import Json, Task
from cockpit.core.states import PaneState
from cockpit.core.text import headline
from cockpit.pane.view import Keystrokes, View, pasted_images

_PLUGIN_SECONDS = 10
_COMMAND_SECONDS = 10
_RETRY_SECONDS = 1
_BOX_EDGE = "┃"
_IMAGE = r"\[Image\d+\]"
_DIALOG_HINTS = ("Permission required", "Update available")
_ASKS = {
    "permission": "asks for a permission",
    "question": "asks you a question",
    "dialog": "shows a dialog",
    "sub-agent": "shows a sub-agent's session: go back to its parent",
}
_NO_VISION = "OpenCode kept the image from the model: its settings give that model no image input"
_NO_PLUGIN = Condition(
    PaneState.UNKNOWN,
    "OpenCode's signals never arrived. Is it run with --pure or --mini, or is the plugin "
    "`cockpit` switched off?",
)


class OpenCode(Agent):
    program = "opencode"
    narrowest = 40
    sees_images = True
    takes = Agent.takes | {"allow", "mcp"}
    has_tool_hooks = True

    def __init__(self, seat: Seat, memory: Json) -> None:
        super().__init__(seat, memory)
        self._state_file = seat.files / "state.json"
        self._socket = seat.bell.with_suffix(".plug")
        self._tokens: Tokens = None

    async def launch(self) -> Launch:
        self._state_file.unlink(missing_ok=True)
        options = {
            "log": str(self.log.path),
            "state": str(self._state_file),
            "bell": str(self.seat.bell),
            "socket": str(self._socket),
            "session": self.memory.get("session"),
            "approved": {
                "lines": approved_lines(self.seat.plan),
                "edits": bool(self.seat.plan.worktree),
                "server": OWN if self.seat.cockpit else None,
            },
        }
        env = plugin_variables(self.seat, options) | inline_variables(self.seat)
        await database.prepare(self.command, self.seat)
        return Launch([*self.command, *self.seat.plan.args], env)

    def keystrokes(self, task: Task) -> Keystrokes:
        images = pasted_images(task.images, _IMAGE)
        # It reads its input box some time after Enter, with whatever has been typed since.
        return Keystrokes(envelope.wrap(task), linger=10, dialogs=_DIALOG_HINTS, attachments=images)

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        for record in self.log.records():
            if record["event"] == "accepted":
                yield envelope.receipt(record["prompt"])
            else:
                self.checkpoint()
                self._tokens = counted(*record.get("tokens", (0, 0)))
                yield self._ending(record)

    async def condition(self, view: View) -> Condition:
        state = self._state()
        # The plugin cannot tell that an editor, say, has taken over the terminal.
        in_box = view.paste_mode and _BOX_EDGE in view.before_cursor
        if self.has_held("no plugin", in_box and not state, _PLUGIN_SECONDS):
            return _NO_PLUGIN
        if not state.get("ready"):
            return STARTING
        self.memory["session"] = state.get("session")
        if error := state.get("retrying"):
            limited = isinstance(refusal(error, own_login=not self.seat.route), Limited)
            reason = f"tries again by itself: {headline(error, 200)}"
            return Condition(PaneState.LIMITED if limited else PaneState.BUSY, reason)
        if asks := state.get("asks"):
            return blocked(_ASKS[asks])
        if state["busy"]:
            return BUSY
        if not in_box or "box" not in state:
            return UNRECOGNISED
        return DRAFT if state["box"] == "draft" else IDLE

    async def interrupt(self, view: View) -> bool:
        """What Esc twice does, but safe with a dialog open and with any key bindings."""
        return await self._tell("interrupt") or not self._state().get("busy")

    async def clear_leftover(self, task_id: str, view: View) -> bool:
        return await self._tell("clear", task_id)

    async def forget(self, task_id: str, view: View) -> bool:
        if not await self._tell("forget", task_id):
            raise CockpitError(f"OpenCode does not answer: cockpit restart {self.seat.plan.name}")
        return True

    async def start_over(self, view: View) -> bool:
        if not await self._tell("startOver"):
            self.seat.wake(_RETRY_SECONDS)
            return False
        self.memory["session"] = None
        return True

    def tokens(self) -> Tokens:
        return self._tokens

    def _ending(self, record: Json) -> Ending:
        name = record.get("error")
        if name and name != "MessageAbortedError":
            kind = f"{name} {record.get('status', '')}"
            return refusal(record.get("message") or name, own_login=not self.seat.route, kind=kind)
        if name or "answer" not in record:  # a refused permission ends the turn without an error
            return Interrupted()
        if record.get("blind") and self.task and self.task.images:
            return Failed(_NO_VISION)
        if record["finish"] == "length":
            return Failed("the answer was cut off at the model's output limit")
        return Finished(record["answer"])

    def _state(self) -> Json:
        with suppress(OSError, ValueError):
            state: Json = json.loads(self._state_file.read_bytes())
            return state
        return {}

    async def _tell(self, command: str, task_id: str = "") -> bool:
        """Have the plugin do something, and say whether it did."""
        marks = {"opening": envelope.opening(task_id), "closing": envelope.closing(task_id)}
        marks["images"] = f"{task_id}.images/"
        with suppress(OSError):  # a timeout is one too
            async with asyncio.timeout(_COMMAND_SECONDS):
                reader, writer = await asyncio.open_unix_connection(self._socket)
                with closing(writer):
                    writer.write(json.dumps({"command": command, **marks}).encode() + b"\n")
                    return await reader.readline() == b"true\n"
        return False
