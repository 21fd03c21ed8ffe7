"""Any program that shows a prompt. Its answer is what it printed before the next one."""

import re
import time
from collections.abc import AsyncIterator

from cockpit.agents.base import Agent, Launch
from cockpit.agents.refusals import reset_time
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    STARTING,
    Accepted,
    Condition,
    Ending,
    Failed,
    Finished,
    Interrupted,
    Limited,
    Signal,
    blocked,
)
from cockpit.agents.steps import CTRL_C
from cockpit.core.records import Task
from cockpit.core.states import PaneState
from cockpit.pane.view import Delivery, DeliveryState, Keystrokes, View, squash

_ONE_READ = 1024
_LONGEST_ECHO = 1 << 16
_STILL_SECONDS = 0.05
_PROMPT_IS_GONE = Condition(PaneState.UNKNOWN, "it has printed past its prompt: press Enter there")
_TOO_LONG = Failed("the program printed more than the 4 MiB that a pane keeps")


class Repl(Agent):
    takes = frozenset({"role", "prompt", "busy", "limited", "blocked"})
    needs = frozenset({"prompt", "command"})
    start_seconds = 15
    reads_transcript = True
    obeys_text = True
    converses = False
    _last_read: tuple[tuple[int, int], str | None] | None = None

    async def launch(self) -> Launch:
        self.memory.clear()
        return Launch([*self.command, *self.seat.plan.args])

    def keystrokes(self, task: Task) -> Keystrokes:
        briefing = "" if self.memory.get("briefed") else self.seat.briefing
        return Keystrokes("\n\n".join(filter(None, [briefing, task.text])).removesuffix("\n"))

    def acts_line_by_line(self, task: Task, view: View) -> bool:
        return "\n" in self.keystrokes(task).text and not (view.delivery and view.delivery.pasted)

    async def signals(self, view: View) -> AsyncIterator[Signal]:
        task, delivery = self.task, view.delivery
        if task and delivery and delivery.attempt.startswith(f"{task.id}."):
            if delivery.outcome == DeliveryState.DELIVERED:
                yield Accepted(task.text, task.id)
                if ending := await self._end_of_sent(task, delivery, view):
                    self.memory["briefed"] = True
                    yield ending
        elif not task and view.human_enter >= self.memory.get("rested", view.human_enter + 1):
            async for signal in self._typed_turn(view):
                yield signal

    async def condition(self, view: View) -> Condition:
        if not self._at_prompt(view):
            if marker := self.marker("blocked", "\n".join(view.last_lines(1))):
                return blocked(f"shows {marker!r}")
            if "rested" not in self.memory:
                return STARTING
            working = self.task or view.human_enter >= self.memory["rested"]
            edited = view.keys != self.memory.get("keys")
            return BUSY if working else DRAFT if edited else _PROMPT_IS_GONE
        if view.typed and (view.canonical or not self._is_prompt(view.before_cursor)):
            return DRAFT
        if len(view.cursor_row) > len(view.before_cursor) and view.keys != self.memory.get("keys"):
            return DRAFT
        if not self.task and view.human_enter < self.memory.setdefault("rested", view.output):
            self._rest(view.output, view)
            self.memory |= {"keys": view.keys, "interrupts": view.interrupts}
            return IDLE
        return BUSY

    async def interrupt(self, view: View) -> bool:
        return await self.host.press(CTRL_C, None)

    async def _end_of_sent(self, task: Task, delivery: Delivery, view: View) -> Ending | None:
        start, end = delivery.entered, view.output
        if delivery.touched is not None and await self._ends_in_prompt(start, delivery.touched):
            end = delivery.touched  # the rest is the human's
        elif not await self._prompt_is_back(start, view, delivery.prompt):
            return None
        typed = self.keystrokes(task).text.split("\n")
        if len(typed) > 1 and not delivery.pasted:
            start = delivery.began  # each line ran as it came
        elif delivery.pasted:
            typed = []
        shown = await self._transcript(start, end)
        self._rest(end, view)
        if shown is None:
            return _TOO_LONG
        if end == view.output and self._was_interrupted(view):
            return Interrupted()
        if end == view.output and view.typed:
            shown = shown.replace(view.typed, "", 1)
        echo = typed if start == delivery.began else []
        return self._ending(_answer(shown, echo, delivery.prompt))

    async def _typed_turn(self, view: View) -> AsyncIterator[Signal]:
        start = self.memory["rested"]
        back = await self._prompt_is_back(view.human_enter, view, self.memory["prompt"])
        # Until then only the typed line is needed, however much is printed after it.
        end = view.output if back else min(view.output, view.human_enter + _LONGEST_ECHO)
        shown = await self._transcript(start, end)
        line, newline, rest = (shown or "").partition("\n")
        if line.strip() and (newline or back or view.output > view.human_enter):
            yield Accepted(line.strip(), None)
        if back:
            answer = _answer(rest, [], self.memory["prompt"])
            self._rest(view.output, view)
            if shown is None:
                yield _TOO_LONG
            elif line.strip():
                yield Interrupted() if self._was_interrupted(view) else Finished(answer)

    async def _transcript(self, start: int, end: int) -> str | None:
        """The stretch in which the prompt was found is also the answer."""
        if not self._last_read or self._last_read[0] != (start, end):
            self._last_read = (start, end), await self.host.transcript(start, end)
        return self._last_read[1]

    def _was_interrupted(self, view: View) -> bool:
        return bool(view.interrupts != self.memory.get("interrupts"))

    async def _prompt_is_back(self, entered: int, view: View, usual: str) -> bool:
        if not self._at_prompt(view) or view.output == entered:
            return False
        # In a long or unusual output, what looks like the prompt may be half a line of the answer.
        doubtful = view.output - entered > _ONE_READ or view.before_cursor != usual
        if doubtful and view.silent_for < _STILL_SECONDS:
            self.seat.wake(_STILL_SECONDS - view.silent_for)
            return False
        if view.output - entered > _ONE_READ:
            return True
        shown = await self._transcript(entered, view.output) or ""
        return "\n" in shown or shown.rstrip().endswith(usual.rstrip())

    async def _ends_in_prompt(self, start: int, end: int) -> bool:
        _, newline, last = (await self._transcript(start, end) or "").rpartition("\n")
        return bool(newline) and (self._is_prompt(last) or self._is_prompt(last + " "))

    def _ending(self, answer: str) -> Ending:
        last_line = answer.rpartition("\n")[2]
        if self.marker("limited", last_line):
            return Limited(last_line, reset_time(last_line, time.time()))
        return Finished(answer)

    def _rest(self, output: int, view: View) -> None:
        self.memory["rested"] = output
        if output == view.output:
            self.memory["prompt"] = view.before_cursor.removesuffix(view.typed)

    def _at_prompt(self, view: View) -> bool:
        line = view.before_cursor
        around = "\n".join(view.rows[max(view.cursor_y - 1, 0) :])
        prompted = self._is_prompt(line) or self._is_prompt(line.removesuffix(view.typed))
        return prompted and not self.marker("busy", around)

    def _is_prompt(self, line: str) -> bool:
        return bool(re.search(self.seat.plan.prompt or "", line))


def _answer(shown: str, echo: list[str], prompt: str) -> str:
    """A transcript without the prompts, and without the echo of the lines that were typed."""
    prompt = prompt.strip()
    *rows, last = shown.split("\n")
    if prompt and last.rstrip().endswith(prompt):
        rows.append(last.rstrip().removesuffix(prompt))
    unseen = [line.rstrip() for line in reversed(echo)]
    kept = []
    for row in rows:
        if unseen and squash(row).endswith(squash(unseen[-1])) and (unseen[-1] or len(row) < 9):
            unseen.pop()
            continue
        if len(unseen) == 1 and unseen[0] and unseen[0] in row:
            row = row.replace(unseen.pop(), "", 1)
        while echo and prompt and row.startswith(prompt):
            row = row.removeprefix(prompt).removeprefix(" ")
        kept.append(row)
    return "\n".join(kept).strip("\n").rstrip()
