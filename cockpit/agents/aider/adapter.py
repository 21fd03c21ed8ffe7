"""Starts aider, answers its questions about the pane's own files, and reports its turns."""

import asyncio
import os
import re
import time
from collections.abc import AsyncIterator
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.aider import ghosts, screen, settings
from cockpit.agents.aider.turn import History, Turn
from cockpit.agents.base import Agent, Launch, Seat, Tokens
from cockpit.agents.refusals import refusal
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
from cockpit.agents.steps import CTRL_C, ENTER
from cockpit.core.records import Json, Task
from cockpit.core.states import PaneState
from cockpit.core.text import headline
from cockpit.pane.view import Attachment, Keystrokes, View

QUIET_FLAGS = """
    --no-auto-commits --no-dirty-commits --no-gitignore --no-analytics --no-check-update
    --no-show-release-notes --no-show-model-warnings --no-detect-urls --no-suggest-shell-commands
    --fancy-input
""".split()  # noqa: SIM905
_SECOND_CTRL_C_SECONDS = 2.1
_YES_SECONDS = 20
_REFUSED = re.compile(r"\[Yes\]: [nsd]\nSkipping edits to")
_GAVE_UP = re.compile(
    r"Only \d+ reflections allowed|has hit a token limit|Unable to (write|create)|Skipping edits to"
)
_IMAGE_LEFT_OUT = "aider kept an image from the model: it knows of no vision, or not that format"
_ERROR_LINK = "Open URL for more info?"


class Aider(Agent):
    program = "aider"
    needs_tools = False
    sees_images = True
    caches = (".aider*",)

    def __init__(self, seat: Seat, memory: Json) -> None:
        super().__init__(seat, memory)
        self._history = History()
        self._chat = seat.files / "chat.md"
        self._lent: list[str] = memory.setdefault("lent", [])
        self._tokens: Tokens = None

    async def launch(self) -> Launch:
        self.memory["started"] = False
        self.memory.pop("images", None)
        argv = [*self.command, *QUIET_FLAGS, "--chat-history-file", str(self._chat)]
        for flag in ("--input-history-file", "--llm-history-file", "--analytics-log"):
            argv += [flag, str(self.log.path)]
        # Resume up to the last turn that ended well: what follows would be sent again.
        self._cut_chat(self.memory.get("chat", 0))
        argv.append(
            "--restore-chat-history" if self.memory["chat"] else "--no-restore-chat-history"
        )
        identity = await asyncio.to_thread(settings.identity, self.seat)
        env = {"LITELLM_LOCAL_MODEL_COST_MAP": "True"} | identity
        # A worktree's own would let the project's modules stand in for aider's.
        env["PYTHONPATH"] = self.seat.env.get("PYTHONPATH", "")
        argv += [*settings.routing(self.seat), *settings.teamwork(self.seat)]
        return Launch([*argv, *self.seat.plan.args], env)

    def keystrokes(self, task: Task) -> Keystrokes:
        if task.images:
            self.memory["images"] = Path(task.images[0]).parent.name
        return Keystrokes(envelope.wrap(task), attachments=list(map(_read_only, task.images)))

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        history, start = self._history, self.log.offset
        turn_before_view = history.turn
        if self.task and not history.turn:
            history.last_prompt = envelope.wrap(self.task)
        for line in self.log.lines():
            turn = history.turn
            history.read(line, start)
            start = self.log.offset
            if history.turn and history.turn is not turn:
                if turn:
                    self.memory["offset"] = history.turn.offset
                    yield self._ending(turn, self._notes(turn, history.turn))
                self.seat.wake(0)
                yield envelope.receipt(history.turn.prompt)
        # A view that is older than the receipt may still show the prompt from before the turn.
        if (turn := history.turn) and turn is turn_before_view and screen.waits_for_input(view):
            question = screen.question(view)
            if not question or (not turn.answered and question.text == _ERROR_LINK):
                history.turn = None
                self.checkpoint()
                ending = self._ending(turn, self._notes(turn, None))
                if isinstance(ending, Finished):
                    self.memory["chat"] = self._chat.stat().st_size
                yield ending

    async def condition(self, view: View) -> Condition:
        if not screen.waits_for_input(view):
            if screen.has_crashed(view):
                return blocked("has crashed, and asks whether to report that")
            if (turn := self._history.turn) and "Retrying in" in "".join(view.last_lines(2)):
                return self._retrying(turn)
            return BUSY if self.memory.get("started") else STARTING
        if question := screen.question(view):
            return await self._meet(question, view)
        if self._history.turn:
            return BUSY
        if screen.prompt_is_empty(view):
            self.memory["started"] = True
            # A second Ctrl-C so soon after the first, meant for the next task, would end aider.
            early = self.memory.get("interrupted", 0) + _SECOND_CTRL_C_SECONDS - time.time()
            if early > 0:
                self.seat.wake(early)
            return BUSY if early > 0 or await self._drop_images(view) else IDLE
        if view.keys and screen.shows_prompt(view) and view.cursor_row:
            return DRAFT
        return UNRECOGNISED if self.memory.get("started") else STARTING

    async def interrupt(self, view: View) -> bool:
        if screen.waits_for_input(view) and not screen.question(view):
            return False
        return await self.host.press(CTRL_C, None)

    async def forget(self, task_id: str, view: View) -> bool:
        # aider can drop nothing less than the whole chat. The files stay in it.
        return await self._clear("/clear", view)

    async def start_over(self, view: View) -> bool:
        return await self._clear("/reset", view)

    def tokens(self) -> Tokens:
        return self._tokens

    async def _clear(self, command: str, view: View) -> bool:
        noted = self._chat.stat().st_size

        def is_done(now: View) -> bool:
            return screen.waits_for_input(now) and "history cleared." in self._chat_from(noted)

        cleared = await self.enter(command, view, is_done)
        self._cut_chat(0)
        return cleared

    async def _drop_images(self, view: View) -> bool:
        """Whether an ended task's images were still in the chat, to go with every request."""
        if self.task or not (folder := self.memory.get("images")):
            return False
        noted = self._chat.stat().st_size

        def is_done(now: View) -> bool:  # aider notes a command once it has left the prompt
            return screen.waits_for_input(now) and self._chat.stat().st_size > noted

        await self.host.deliver(Keystrokes(f"/drop {folder}"), view)
        await self.host.until(lambda now: now.keys != view.keys or is_done(now), 10)
        if f"/drop {folder}" in self._chat_from(noted):
            del self.memory["images"]
        return True

    async def _meet(self, question: screen.Question, view: View) -> Condition:
        if not (self.task and self._is_own_file(question.file_rows)):
            return blocked(f"asks: {question.text} {''.join(question.file_rows)}".strip())
        if question.reply and view.typed:
            return blocked(f"asks: {question.text}")
        if not question.reply:
            if (top := self.seat.plan.worktree) and question.text == screen.ADD_FILE:
                ghosts.lend(Path(top, "".join(question.file_rows)), self._lent)
            if await self.host.press(f"y{ENTER}", view):
                # Not just until it is redrawn: a second yes would become the next prompt.
                await self.host.until(lambda later: screen.is_past(question, later), _YES_SECONDS)
        return BUSY

    def _is_own_file(self, rows: list[str]) -> bool:
        folder = Path(self.seat.plan.worktree or self.seat.plan.cwd).resolve()
        base = next((up for up in (folder, *folder.parents) if (up / ".git").exists()), folder)
        # Where a row ends, there may have been a space.
        paths = [(base / gap.join(rows)).resolve() for gap in ("", " ")]
        return bool(rows) and all(
            path.is_relative_to(folder) and ".git" not in path.relative_to(folder).parts
            for path in paths
        )

    def _retrying(self, turn: Turn) -> Condition:
        """aider tries again for a minute before it gives a request up."""
        first_error, retried, _ = self._notes(turn, None).partition("Retrying in")
        limited = isinstance(refusal(first_error, own_login=False), Limited)
        state = PaneState.LIMITED if limited else PaneState.BUSY
        return Condition(state, f"retries after: {headline(first_error, 300)}") if retried else BUSY

    def _ending(self, turn: Turn, notes: str) -> Ending:
        self._tokens = turn.tokens
        ghosts.take_back(self._lent)
        if "^C again to exit" in notes:
            self.memory["interrupted"] = time.time()
            return Interrupted()
        if _REFUSED.search(notes):
            return Interrupted("an edit was refused in the pane")
        if not turn.answered:
            error = notes.rpartition("seconds...")[2].strip() or "aider sent nothing to the model"
            return refusal(error, own_login=not self.seat.route)
        if _GAVE_UP.search(notes) or not turn.answer:
            return Failed(notes)
        if self.task and not all(map(turn.has_sent, self.task.images)):
            return Failed(_IMAGE_LEFT_OUT)
        return Finished("\n".join(turn.answer))

    def _notes(self, turn: Turn, following: Turn | None) -> str:
        """What aider itself wrote to the chat after the model's last word in that turn."""
        chat = self._chat_from(self.memory.get("chat", 0))
        if following:
            chat = chat.rpartition(_as_chat(following.prompt))[0]
        chat = chat.rpartition(_as_chat(turn.prompt))[2]
        if answer := "\n".join(turn.answer).strip():
            chat = chat.rpartition(answer)[2]
        lines = (line.removeprefix(">").strip() for line in chat.split("\n"))
        return "\n".join(line for line in lines if line)

    def _chat_from(self, offset: int) -> str:
        with self._chat.open("rb") as file:
            file.seek(offset)
            return file.read().decode(errors="replace")

    def _cut_chat(self, size: int) -> None:
        self._chat.touch()
        self.memory["chat"] = min(size, self._chat.stat().st_size)
        os.truncate(self._chat, self.memory["chat"])


def _read_only(image: str) -> Attachment:
    end = r'"([\w-]*>)?'  # a full row leaves the cursor after a new row's prompt
    return Attachment(f'/read-only "{image}"', end, is_command=True, refusal=f"image file {image}")


def _as_chat(prompt: str) -> str:
    return "  \n".join(f"#### {line}" for line in prompt.splitlines()).rstrip()
