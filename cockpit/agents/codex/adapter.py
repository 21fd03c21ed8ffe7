"""Starts Codex with cockpit's hooks, and joins what they, its transcript and its screen say."""

import re
import zlib
from collections.abc import AsyncIterator
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.base import KEY_VARIABLE, Agent, Launch, Seat, Tokens
from cockpit.agents.codex import screen, server, settings
from cockpit.agents.codex.rewind import holds_task, rewind
from cockpit.agents.codex.turn import EVENTS, Conversation
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    STARTING,
    UNRECOGNISED,
    Accepted,
    Condition,
    Signal,
    blocked,
)
from cockpit.agents.steps import CTRL_C, ESCAPE, Steps
from cockpit.core.records import Json, Task
from cockpit.core.states import PaneState
from cockpit.pane.view import Keystrokes, View, pasted_images, squash

_IMAGE = r"\[Image#\d+\]"
_PASTED = re.compile(rf"({_IMAGE}|\[PastedContent\d+chars\])+")
_TRANSCRIPT_SECONDS = 2
_NO_SIGN_SECONDS = 30
_GLANCE_SECONDS = 0.05
_SUB_AGENT_SECONDS = 0.5
_NO_HOOKS = Condition(
    PaneState.UNKNOWN,
    "Codex will not run cockpit's hooks. Is features.hooks off, or does a managed setting forbid "
    "hooks?",
)


class Codex(Agent):
    program = "codex"
    sees_images = True
    takes = Agent.takes | {"allow", "mcp"}
    has_tool_hooks = True

    def __init__(self, seat: Seat, memory: Json) -> None:
        super().__init__(seat, memory)
        self._conversation = Conversation(own_login=not seat.route)
        self._giving_up = False

    async def launch(self) -> Launch:
        seat, cwd = self.seat, self.seat.plan.cwd
        hooks = settings.hooks(EVENTS, self.hook_command(), seat)
        questions: dict[str, Json] = {"hooks/list": {"cwds": [cwd]}, "config/read": {"cwd": cwd}}
        said = await server.ask([*self.command, *settings.flags(hooks)], seat, questions)
        trusted = settings.trust(hooks, said.get("hooks/list"))
        self.memory["hooks_refused"] = trusted == {}
        # If Codex would not tell the hashes, it asks the human to review the hooks.
        chosen = hooks | {"hooks.state": trusted or {}, "tui.terminal_title": screen.TITLE}
        # Codex would take the Enter of `cockpit keys WORDS Enter` for part of a paste.
        chosen["disable_paste_burst"] = True
        if seat.plan.worktree or seat.cockpit:
            # It could reset PATH, which leads to the worktree's own programs and to `cockpit`.
            chosen["allow_login_shell"] = False
        servers, env = settings.mcp(seat)
        if route := seat.route:
            chosen |= settings.routing(route)
            env[KEY_VARIABLE] = route.key
        # A shared daemon would outlive the pane, and have another environment.
        argv = [*self.command, "--no-daemon", *settings.flags(chosen | servers), *seat.plan.args]
        if seat.briefing:
            text = settings.instructions(seat, said.get("config/read", {}))
            argv += settings.flags({settings.INSTRUCTIONS: text})
        # A conversation keeps the instructions that it began with, so a new role needs a new one.
        if self.memory.get("briefing") != (briefing := zlib.crc32(seat.briefing.encode())):
            self.memory.pop("transcript", None)
        self.memory["briefing"] = briefing
        if Path(self.memory.get("transcript", "")).is_file():
            argv += ["resume", self.memory["session"]]
        return Launch(argv, env)

    def keystrokes(self, task: Task) -> Keystrokes:
        images = pasted_images([Path(image).as_uri() for image in task.images], _IMAGE)
        return Keystrokes(envelope.wrap(task), dialogs=screen.DIALOG_HINTS, attachments=images)

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        for start, hook in self.hooks():
            for signal in self._conversation.read(hook):
                if isinstance(signal, Accepted):
                    self.memory["session"] = hook.get("session_id")
                    self.memory["transcript"] = hook.get("transcript_path") or ""
                else:  # the prompt that ended this turn has yet to begin the next
                    self.memory["offset"] = start
                yield signal
        if self._turn_is_over(view):
            self._giving_up = False
            self.reset_timer("at rest")
            self.checkpoint()
            yield self._conversation.close()

    async def condition(self, view: View) -> Condition:
        box = screen.input_box(view)
        if not box and (meaning := screen.dialog(view)):
            return blocked(meaning)
        if screen.is_starting(view):
            return STARTING
        if self.memory.get("hooks_refused"):
            return _NO_HOOKS
        if self._conversation.awaits_sub_agents():
            return Condition(PaneState.BUSY, "waits for its sub-agents")
        if self._conversation.turn or screen.is_working(view):
            return BUSY
        if not box or not screen.is_ready(view) or not view.paste_mode:
            return UNRECOGNISED
        at_start = (view.cursor_x, view.cursor_y) == (2, box.row)
        return IDLE if at_start and await self.host.is_grey(2, box.row) else DRAFT

    async def interrupt(self, view: View) -> bool:
        if self._conversation.awaits_sub_agents():
            self._giving_up = True
            return True
        # At rest, Esc would begin to go back through the conversation.
        if not screen.is_working(view) and not screen.needs_human(view):
            return False
        return await self.host.press(ESCAPE, view)

    async def clear_leftover(self, task_id: str, view: View) -> bool:
        def is_ours(view: View) -> bool:
            box = screen.input_box(view)
            text = squash(box.text) if box else ""
            is_path = envelope.ends_in_image(text, task_id)
            return bool(is_path or _PASTED.fullmatch(text)) or holds_task(view, task_id)

        if not is_ours(view):
            return False
        # In an empty box, Ctrl-C would end Codex.
        return bool(await Steps(self.host, view).press(CTRL_C, is_ours, lambda v: not is_ours(v)))

    async def forget(self, task_id: str, view: View) -> bool:
        rewound = await rewind(self.host, task_id, view)
        if (now := await self.host.look()).keys != view.keys:
            return rewound
        if rewound:
            await self.clear_leftover(task_id, now)
        return rewound or (await self.condition(now) == IDLE and await self.start_over(now))

    async def start_over(self, view: View) -> bool:
        if not await self.enter(Keystrokes("/clear", dialogs=screen.DIALOG_HINTS), view):
            return False
        self.memory.pop("transcript", None)
        await Steps(self.host, view).wait(screen.is_cleared)
        return True

    def tokens(self) -> Tokens:
        return self._conversation.tokens

    def _turn_is_over(self, view: View) -> bool:
        conversation = self._conversation
        if not conversation.turn:
            return False
        if conversation.awaits_sub_agents():
            self.seat.wake(_SUB_AGENT_SECONDS)
            return self._giving_up
        if conversation.has_ended():
            return True
        if at_rest := screen.is_ready(view):
            self.seat.wake(_GLANCE_SECONDS)  # nothing rings when the transcript grows
        seconds = _TRANSCRIPT_SECONDS if conversation.turn.hooked else _NO_SIGN_SECONDS
        return self.has_held("at rest", at_rest, seconds)
