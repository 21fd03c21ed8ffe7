"""The input loop of cockpit's own pane programs, and the adapter's side of it."""

import json
import sys
from abc import abstractmethod
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.base import Agent, Tokens
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    STARTING,
    Accepted,
    Condition,
    Ending,
    Finished,
    Interrupted,
    Signal,
)
from cockpit.agents.steps import CTRL_C
from cockpit.core import bell
from cockpit.core.records import Json
from cockpit.pane.view import View

_EMPTY, _DRAFT, _WORKING = "cockpit: empty", "cockpit: draft", "cockpit: working"


def serve(
    work: Callable[[Accepted], Json],
    log: str,
    bell_path: str,
    commands: Mapping[str, Callable[[], None]],
) -> None:
    """Read prompts for ever. `work` returns `{"answer": ...}`, or `{"error": ...}` and more."""
    # Only the pane's process needs these.
    from prompt_toolkit import PromptSession
    from prompt_toolkit.key_binding import KeyBindings
    from prompt_toolkit.renderer import CPR_Support

    def report(record: Json) -> None:
        with Path(log).open("a") as file:
            file.write(json.dumps(record) + "\n")
        bell.ring(bell_path)

    # The title tells the adapter how the input box is, in step with the screen.
    def entitle(title: str) -> None:
        print(f"\x1b]2;{title}\x1b\\", end="", flush=True, file=sys.__stdout__)

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.newline(copy_margin=False))
    session: PromptSession[str] = PromptSession(
        "> ", prompt_continuation="  ", key_bindings=keys, enable_suspend=True
    )
    # It has no menu to make room for, and would warn if a busy multiplexer were slow to answer.
    session.app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
    session.app.after_render += lambda app: entitle(
        _WORKING if app.is_done else _DRAFT if app.current_buffer.text else _EMPTY
    )
    while True:
        prompt = ""
        try:
            if (prompt := session.prompt()).strip() in commands:
                commands[prompt.strip()]()
            elif prompt.strip():
                report({"prompt": prompt})
                report(work(envelope.receipt(prompt)))
        except KeyboardInterrupt:
            if prompt:
                report({"interrupted": True})
        except EOFError:
            return
        print()


class ConsoleAgent(Agent):
    """The adapter of a program that runs `serve`."""

    _in_turn = False
    _tokens: Tokens = None

    @abstractmethod
    def failure(self, record: Json) -> Ending:
        """What a record with an `error` means."""

    def program_command(self, module: str) -> list[str]:
        # -E: a worktree's PYTHONPATH is for the project's programs, and could shadow a module.
        return [sys.executable, "-EP", "-m", module, str(self.log.path), str(self.seat.bell)]

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        for record in self.log.records():
            self._in_turn = "prompt" in record
            if self._in_turn:
                yield envelope.receipt(record["prompt"])
                continue
            self.checkpoint()
            self._tokens = record.get("tokens")
            if "answer" in record:
                yield Finished(record["answer"])
            else:
                yield self.failure(record) if "error" in record else Interrupted()

    def tokens(self) -> Tokens:
        return self._tokens

    async def condition(self, view: View) -> Condition:
        if not view.title and not self._in_turn:
            return STARTING
        if self._in_turn or not view.paste_mode:
            return BUSY
        return {_EMPTY: IDLE, _DRAFT: DRAFT}.get(view.title, BUSY)

    async def interrupt(self, view: View) -> bool:
        return self._in_turn and await self.host.press(CTRL_C, None)
