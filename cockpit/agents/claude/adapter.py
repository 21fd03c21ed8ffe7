"""Starts Claude Code with cockpit's hooks, and joins what they and the screen say."""

import json
import re
from collections.abc import AsyncIterator, Awaitable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.base import Agent, Launch, Seat, Tokens
from cockpit.agents.claude import screen, settings, team
from cockpit.agents.claude.rewind import rewind
from cockpit.agents.claude.turn import EVENTS, Turn
from cockpit.agents.claude.usage import Usage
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
from cockpit.agents.steps import CTRL_C, ESCAPE
from cockpit.core.paths import write_private
from cockpit.core.plan import PanePlan
from cockpit.core.records import Json, Task
from cockpit.core.states import PaneState
from cockpit.pane.view import Keystrokes, View, pasted_images, squash

_OPEN_EDITOR = "\x07"
_IMAGE = r"\[Image#\d+\]"
_PASTED = re.compile(rf"({_IMAGE}|\[Pastedtext#\d+(\+\d+lines)?\])+")
_AT_REST_SECONDS = 0.5
_HOOK_SECONDS = 10


class ClaudeCode(Agent):
    program = "claude"
    sees_images = True
    takes = Agent.takes | {"allow", "mcp"}
    has_tool_hooks = True
    caches = ("**/.claude/settings.local.json", "**/.claude/*.lock", "**/.claude/worktrees/")

    def __init__(self, seat: Seat, memory: Json) -> None:
        super().__init__(seat, memory)
        self._turn = Turn(own_login=not seat.route, background=memory.get("background", []))
        self._session_file: Path | None = None
        self._giving_up = False
        self._handover = seat.files / "prompt"
        self._usage = Usage(memory.setdefault("usage", {}))

    async def launch(self) -> Launch:
        self.memory |= {"started": False, "background": []}
        report: Json = {"hooks": [{"type": "command", "command": self.hook_command()}]}
        hooks = {event: [report] for event in EVENTS} | team.gate_hooks(self.seat)
        hooks["UserPromptSubmit"] += team.await_tools(self.seat)
        if self.seat.plan.worktree:
            hooks.setdefault("PreToolUse", []).append({"matcher": "Read", **report})
        routing = settings.routing(self.seat)
        ours = {
            "disableAllHooks": False,
            "hooks": hooks,
            "permissions": {"allow": team.approvals(self.seat)},
            # Here they outrank the `env` of the user's settings, which the environment would not.
            "env": routing,
        }
        path = write_private(self.seat.files / "settings.json", json.dumps(ours))
        flags = ["--settings", str(path)]
        if not settings.mode_is_chosen(self.seat, self.command):
            flags += ["--permission-mode", "manual"]
        if Path(self.memory.get("transcript", "")).is_file():
            flags += ["--resume", self.memory["session"]]
        editor = settings.write_editor(self.seat, self._handover)
        argv = team.command_line(self.seat, self.command, flags)
        return Launch(argv, routing | {"VISUAL": editor})

    @classmethod
    def unapplied(cls, plan: PanePlan) -> list[str]:
        return team.unapplied(plan)

    def keystrokes(self, task: Task) -> Keystrokes:
        # An `@path` would do too, but nothing would show that the image has been read.
        images = pasted_images(task.images, _IMAGE)
        # It puts off an Enter that follows a paste, and then sends what was typed since as well.
        text, hints = envelope.wrap(task), screen.DIALOG_HINTS
        pasted = Keystrokes(text, linger=_HOOK_SECONDS, dialogs=hints, attachments=images)
        if "\t" not in task.text:
            return pasted
        # A paste would have its tabs turned into spaces. Text from the editor is left alone.
        write_private(self._handover, pasted.text)
        return replace(pasted, text=_OPEN_EDITOR, raw=True, shows=envelope.closing(task.id))

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        turn = self._turn
        for start, hook in self.hooks():
            if hook.get("hook_event_name") == "SessionStart":
                self.memory["started"] = True
                self.memory["session"] = hook.get("session_id")
                self.memory["transcript"] = hook.get("transcript_path", "")
            for signal in turn.read(hook):
                if not isinstance(signal, Accepted):
                    self.memory["background"] = turn.background
                    # A prompt that ended one turn has yet to begin the next.
                    began_next = hook["hook_event_name"] == "UserPromptSubmit"
                    self.memory["offset"] = start if began_next else self.log.offset
                yield signal
        if self._turn_is_over(view):
            self.memory["background"] = turn.background
            self._giving_up = False
            self.checkpoint()
            yield turn.close()

    async def condition(self, view: View) -> Condition:
        if not self.task:  # a task that never went in must not turn up in the human's editor
            self._handover.unlink(missing_ok=True)
        box = screen.input_box(view)
        started = self.memory.get("started")
        if self.has_held("no hooks", bool(box) and not started, _HOOK_SECONDS):
            return Condition(
                PaneState.UNKNOWN,
                "Claude Code's hooks never arrived. Is it run with --bare or --safe-mode, or does "
                "a managed setting forbid hooks?",
            )
        if not box and (meaning := screen.dialog(view)):
            return blocked(meaning)
        if not started:
            return STARTING
        session = self._session()
        if session.get("status") == "waiting" and (not box or self._turn.prompt_id is not None):
            self.seat.wake(_AT_REST_SECONDS)  # the file may change after the screen has
            return blocked(f"waits for you: {session.get('waitingFor', 'a dialog')}")
        if self._turn.awaited:
            return Condition(PaneState.BUSY, "waits for its background work")
        if self._turn.prompt_id is not None or screen.is_working(view, box):
            return BUSY
        if not box or not view.paste_mode:
            return UNRECOGNISED
        # A suggestion starts under the cursor, which hides the colour of its first letter.
        if box.text and not (view.cursor_x == 2 and await self.host.is_grey(3, box.row)):
            return DRAFT
        if "Not logged in" in " ".join([view.rows[box.row - 2], box.footer]):
            return blocked("is not logged in: run /login in the pane")
        return IDLE

    async def interrupt(self, view: View) -> bool:
        box = screen.input_box(view)
        if box and not screen.is_working(view, box) and self._session().get("status") != "waiting":
            self._giving_up = bool(self._turn.awaited)
            return self._giving_up
        return await self.host.press(ESCAPE, view)

    async def clear_leftover(self, task_id: str, view: View) -> bool:
        box = screen.input_box(view)
        text = squash(box.text) if box else ""
        ends_ours = text.endswith(f"{task_id}]") or envelope.ends_in_image(text, task_id)
        if not (ends_ours or _PASTED.fullmatch(text)):
            return False
        # Twice in a row, Ctrl-C would end Claude.
        rested = await self.host.until(lambda v: not v.shows("again to exit"), 5)
        if not rested or rested.guard != view.guard or not await self.host.press(CTRL_C, rested):
            return False
        await self.host.until(lambda v: v.guard != view.guard, 5)
        return True

    async def forget(self, task_id: str, view: View) -> bool:
        if await rewind(self.host, task_id, view):
            await self.clear_leftover(task_id, await self.host.look())
            return True
        now = await self.host.look()
        return now.guard == view.guard and await self.start_over(now)

    async def start_over(self, view: View) -> bool:
        if cleared := await self.enter("/clear", view):
            self.memory["started"] = False  # until the hook tells of the new conversation
        return cleared

    def files_read(self) -> list[str]:
        paths, top = map(Path, self._turn.trace.files_read), self.seat.plan.worktree
        return [str(path.relative_to(top)) for path in paths if top and path.is_relative_to(top)]

    def tokens(self) -> Awaitable[Tokens] | None:
        if not (trace := self._turn.trace).transcript:
            return None
        return self._usage.of_turn(Path(trace.transcript), trace.prompt_ids, trace.last_words)

    def _turn_is_over(self, view: View) -> bool:
        turn, box = self._turn, screen.input_box(view)
        at_rest = turn.prompt_id is not None and not screen.is_working(view, box)
        if turn.awaited:
            return self._giving_up
        if turn.ending:
            self.reset_timer("at rest")
            return at_rest or view.exit_code is not None
        # No hook tells of Esc or a refused permission: Claude just comes to rest.
        if not self.has_held("at rest", at_rest, _AT_REST_SECONDS):
            return False
        if self._session().get("status", "idle" if box else "busy") in ("busy", "waiting"):
            self.seat.wake(_AT_REST_SECONDS)
            return False
        self.reset_timer("at rest")
        return True

    def _session(self) -> Json:
        """What Claude says of itself in the file behind `claude agents`."""
        known = [self._session_file] if self._session_file else self._session_files()
        for path in known:
            with suppress(OSError, ValueError):
                session: Json = json.loads(path.read_bytes())
                if session.get("sessionId") == self.memory.get("session"):
                    self._session_file = path
                    return session
        return {}

    def _session_files(self) -> list[Path]:
        with suppress(OSError):
            files = (settings.config_folder(self.seat) / "sessions").glob("*.json")
            return sorted(files, key=lambda path: -path.stat().st_mtime)
        return []
