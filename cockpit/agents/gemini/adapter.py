"""Starts Gemini CLI with cockpit's hooks, and joins what they, its transcript and screen say."""

from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.base import Agent, Launch, Seat, Tokens
from cockpit.agents.gemini import home, screen
from cockpit.agents.gemini.rewind import rewind, run_command
from cockpit.agents.gemini.transcript import Transcript
from cockpit.agents.gemini.turn import EVENTS, Turn
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    STARTING,
    UNRECOGNISED,
    Condition,
    Ending,
    Signal,
    blocked,
)
from cockpit.agents.steps import CTRL_C, ESCAPE, Steps
from cockpit.core.records import Json, Task
from cockpit.core.states import PaneState
from cockpit.pane.view import Keystrokes, View

_HOOK_SECONDS = 15
_REDRAW_SECONDS = 0.5
_MISHAP_SECONDS = 0.3
_NO_ANSWER_SECONDS = 2
_NO_SIGN_SECONDS = 30
_LOADING_SECONDS = 1
_PASTE_SECONDS = 0.04
"""For so long after a paste, and longer on a busy machine, it takes Enter for a line break."""
_STOPPED_NOTE = "[The request above was stopped. Leave it, and do only what follows.]\n"
_NO_HOOKS = Condition(
    PaneState.UNKNOWN,
    "Gemini CLI's hooks never arrived. Is the folder untrusted, or hooksConfig.enabled off?",
)


class Gemini(Agent):
    program = "gemini"
    needs = frozenset({"model"})  # its login stays behind in the user's own home
    sees_images = False  # it skips an image named with `@path`, and sends the text without it
    takes = Agent.takes | {"allow", "mcp"}
    has_tool_hooks = True

    def __init__(self, seat: Seat, memory: Json) -> None:
        super().__init__(seat, memory)
        self._turn: Turn | None = None
        self._followed: Transcript | None = None
        self._closed: tuple[Turn, str | None] | None = None

    async def launch(self) -> Launch:
        route = self.seat.route
        assert route
        self.memory |= {"started": False, "loaded": False}
        env = home.prepare(self.seat, route, EVENTS, self.hook_command())
        argv = [*self.command, "--model", route.model]
        # It exits if told to resume a conversation with nothing in it.
        if self._transcript.has_reply():
            if lost := self._transcript.unanswered():
                self._transcript.take_back(lost)
            argv += ["--resume", self.memory["session"]]
        else:
            self.memory.pop("transcript", None)
        return Launch([*argv, *self.seat.plan.args], env)

    def keystrokes(self, task: Task) -> Keystrokes:
        text = envelope.wrap(task)
        if self._transcript.unanswered():  # as a refused permission leaves it
            text = _STOPPED_NOTE + text
        if "@" in text:
            text = f"/{home.VERBATIM} {text}"
        shows = screen.PASTED if screen.is_folded(text) else envelope.closing(task.id)
        return Keystrokes(
            text,
            shows=shows,
            settle=_PASTE_SECONDS,
            linger=_HOOK_SECONDS,
            ends_in=screen.end_of_task(task.id),
            dialogs=screen.DIALOG_HINTS,
        )

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        for start, hook in self.hooks():
            for signal in self._read(hook, start):
                yield signal
        if (turn := self._turn) and self._is_over(turn, view):
            yield self._close(turn, self.log.offset)

    async def condition(self, view: View) -> Condition:
        has_box, started = screen.input_box(view) is not None, self.memory.get("started")
        if self.has_held("no hooks", has_box and not started, _HOOK_SECONDS):
            return _NO_HOOKS
        meaning = screen.dialog(view)
        # Half drawn, a tool's output looks like a dialog, and an empty box like a draft.
        doubtful = bool(meaning and self._turn and not screen.needs_human(view))
        if not self.has_held("dialog", doubtful, _REDRAW_SECONDS) and doubtful:
            return BUSY
        if meaning:
            return blocked(meaning)
        # After SessionStart it still loads its commands and history, and drops a paste meanwhile.
        if not self.memory.get("loaded"):
            steady = self.has_held("loaded", has_box and bool(started), _LOADING_SECONDS)
            self.memory["loaded"] = steady or bool(self._turn)
        if not started or not self.memory["loaded"]:
            return STARTING
        unexplained = has_box and not screen.is_empty(view) and view.untouched_for > 1
        is_drawing = not self.has_held("draft", unexplained, _REDRAW_SECONDS) and unexplained
        if self._turn or screen.is_working(view) or is_drawing:
            return BUSY
        if not has_box or not screen.is_ready(view) or not view.paste_mode:
            return UNRECOGNISED
        return IDLE if screen.is_empty(view) else DRAFT

    async def interrupt(self, view: View) -> bool:
        if self.task and not self._turn and screen.holds_task(view, self.task.id):
            return True  # its Enter was swallowed, so there is nothing to stop
        if not self._turn and not screen.is_working(view):
            return False
        return await self.host.press(ESCAPE, view)

    async def clear_leftover(self, task_id: str, view: View) -> bool:
        def may_clear(view: View) -> bool:  # twice in a row, Ctrl-C would end it
            return screen.holds_task(view, task_id) and not view.shows("again to exit")

        if not screen.holds_task(view, task_id):
            return False
        return bool(await Steps(self.host, view).press(CTRL_C, may_clear, screen.is_empty))

    async def forget(self, task_id: str, view: View) -> bool:
        # It takes a prompt back by itself, unless a tool has run.
        if not self._transcript.has_task(task_id):
            return True
        rewound = await rewind(self, task_id, view)
        if (now := await self.host.look()).keys != view.keys:
            return rewound
        if rewound:
            await self.clear_leftover(task_id, now)
        return rewound or (screen.is_empty(now) and await self.start_over(now))

    async def start_over(self, view: View) -> bool:
        if cleared := await run_command(self, "/clear", view):
            self.memory["started"] = False  # until the hook of the new conversation
            self.memory.pop("transcript", None)
        return cleared

    def tokens(self) -> Tokens:
        if not self._closed:
            return None
        turn, until = self._closed
        return turn.tokens(until)

    @property
    def _transcript(self) -> Transcript:
        path = Path(self.memory.get("transcript") or self.seat.files / "no transcript")
        if not self._followed or self._followed.path != path:
            self._followed = Transcript(path)
        return self._followed

    def _read(self, hook: Json, offset: int) -> Iterator[Signal]:
        """`offset` is where the hook begins in the log."""
        turn, event, now = self._turn, hook.get("hook_event_name"), hook.get("timestamp", "")
        switched = event == "SessionStart" and hook.get("source") != "startup"
        if turn and not switched:
            if hook.get("session_id") != turn.session:  # a gemini that one of its tools runs
                return
            if event == "AfterAgent":
                turn.response = hook.get("prompt_response", "")
                return
            if event == "BeforeAgent" and turn.was_sent_back(now):
                turn.response = None
                return
        if turn:
            yield self._close(turn, offset, now)
        if event == "SessionStart":
            self.memory["started"] = True
            if hook.get("session_id") != self.memory.get("session"):
                self.memory.pop("transcript", None)
        elif event == "BeforeAgent":
            # After a resume, SessionStart names a transcript that is never written.
            self.memory["transcript"] = hook.get("transcript_path")
            self.memory["session"] = hook.get("session_id")
            self._turn = Turn(self.memory["session"], now, self._transcript)
            yield envelope.receipt(hook.get("prompt", ""))

    def _is_over(self, turn: Turn, view: View) -> bool:
        """The title also says Ready between tools, and for as long as a long prompt is drawn."""
        if view.exit_code is not None:
            return bool(turn.answer())
        at_rest = screen.is_ready(view)
        if not at_rest:
            self.reset_timer("at rest")
            return False
        if turn.answer():
            return True
        self.seat.wake(_MISHAP_SECONDS)  # nothing rings when the transcript grows
        seconds = _NO_SIGN_SECONDS if turn.response is None else _NO_ANSWER_SECONDS
        return self.has_held("at rest", True, _MISHAP_SECONDS if turn.mishap() else seconds)

    def _close(self, turn: Turn, offset: int, until: str | None = None) -> Ending:
        self._turn, self._closed, self.memory["offset"] = None, (turn, until), offset
        self.reset_timer("at rest")
        return turn.ending(until)
