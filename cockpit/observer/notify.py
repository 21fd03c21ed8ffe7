"""Decides from the ledger's events when the human is called, and with what words."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from cockpit.agents.signals import DRAFT
from cockpit.core.errors import StorageError
from cockpit.core.records import COCKPIT, OBSERVER, Task, is_run
from cockpit.core.states import OVER_BUDGET, PaneState, TaskState, needs_human
from cockpit.core.text import headline, printable, span
from cockpit.ledger import Event, Ledger

SETTLE_SECONDS = 1.0
"""What passes within this is not told, and what happens together is told together."""
PRESENT_SECONDS = 15.0
"""For so long after their last key in a pane, the human is taken to be looking at it."""
QUICK_SECONDS = 30
_FIRST_PAUSE, _MEMORY_SECONDS = 60, 3600
_MOST_LINES = 10
_MOST_UNSENT = 100
_OF_RUNS = {
    "run.waiting": "The flow {flow} waits for your approval: cockpit show {run}",
    "run.done": "The flow {flow} is done: cockpit show {run}",
    "run.failed": "The flow {flow} has failed: cockpit show {run}",
}
_ENDINGS = {f"task.{state}" for state in TaskState if state.final}


class Notice(NamedTuple):
    text: str
    pane: str | None = None


Channel = Callable[[str, str | None], Awaitable[Sequence[str]]]
"""Delivers a text, about a pane or none, and returns what went wrong."""


@dataclass
class _Stretch:
    """The sent tasks that have ended since there was last nothing to do."""

    last: Task
    began: float
    longest: float = 0
    endings: Counter[TaskState] = field(default_factory=Counter)

    def add(self, task: Task) -> None:
        self.last, self.began = task, min(self.began, task.created)
        self.longest = max(self.longest, (task.ended or 0) - task.created)
        self.endings[task.state] += 1


class Notifier:
    def __init__(
        self,
        ledger: Ledger,
        channels: Sequence[Channel],
        untouched_for: Callable[[str], Awaitable[float]],
        awaited: Container[str],
    ) -> None:
        """`untouched_for` is the time since the human's last key in a pane.

        `awaited` has the tasks that the human has lately waited for.
        """
        self._ledger, self._untouched_for, self._awaited = ledger, untouched_for, awaited
        self._outboxes = [_Outbox(ledger, channel) for channel in channels]
        self._woken = asyncio.Event()
        self._troubles: dict[str, Event] = {}
        self._told: dict[str, PaneState] = {}
        self._told_at: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._empty_budgets: set[str] = set()
        self._of_runs: list[Notice] = []
        self._stretch: _Stretch | None = None
        for pane in ledger.panes(ledger.shift().id):  # the last supervisor has told of these
            if _calls(pane.state, pane.reason):
                self._mark_told(pane.name, pane.state, pane.reason or "")
        ledger.subscribers.append(self._on_event)

    async def run(self) -> None:
        await asyncio.gather(self._watch(), *(outbox.run() for outbox in self._outboxes))

    async def _watch(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(PRESENT_SECONDS / 3 if self._troubles else None):
                    await self._woken.wait()
            self._woken.clear()
            due = [*self._troubles.items()]
            await asyncio.sleep(SETTLE_SECONDS)
            found = [await self._of_pane(name, event) for name, event in due]
            notices, self._of_runs = [*filter(None, [*found, self._of_work()]), *self._of_runs], []
            for outbox in self._outboxes:
                outbox.add(notices)

    def _on_event(self, event: Event) -> None:
        subject, _, what = event.kind.partition(".")
        if subject == "pane" and event.pane:
            self._on_pane(event.pane, PaneState(what), event)
        elif event.kind in _ENDINGS and event.task:
            self._on_ending(self._ledger.task(event.task))
        elif event.kind in _OF_RUNS:
            run = self._ledger.run((event.detail or "").partition(" ")[0])
            self._of_runs.append(Notice(_OF_RUNS[event.kind].format(flow=run.flow, run=run.id)))
            self._woken.set()
        elif event.kind == "budget.changed":
            self._empty_budgets.clear()

    def _on_pane(self, name: str, state: PaneState, event: Event) -> None:
        if not _calls(state, event.detail):
            self._troubles.pop(name, None)
            # Under a new supervisor, a pane that lives may be `starting` for a moment.
            if state is not PaneState.STARTING or self._told.get(name) is PaneState.DEAD:
                self._told.pop(name, None)
        elif self._told.get(name) is state:
            self._troubles.pop(name, None)
        elif name not in self._troubles or self._troubles[name].kind != event.kind:
            self._troubles[name] = event
            self._woken.set()

    def _on_ending(self, task: Task) -> None:
        is_cockpits = task.sender in (COCKPIT, OBSERVER) or is_run(task.sender)
        if not (is_cockpits or self._was_typed(task)):
            self._stretch = self._stretch or _Stretch(task, task.created)
            self._stretch.add(task)
        if self._stretch:
            self._woken.set()

    async def _of_pane(self, name: str, event: Event) -> Notice | None:
        """A trouble that is not told now is kept, and looked at again."""
        state, reason = PaneState(event.kind.partition(".")[2]), event.detail or ""
        untouched, now = await self._untouched_for(name), time.time()
        if self._troubles.get(name) is not event:
            return None
        if state is PaneState.LIMITED:
            is_new = _budget(reason) not in self._empty_budgets
            self._mark_told(name, state, reason)
            return Notice(reason[0].upper() + reason[1:]) if is_new else None
        if untouched < PRESENT_SECONDS:
            if state in (PaneState.DEAD, PaneState.STOPPED):  # they did it, or saw it happen
                self._mark_told(name, state, reason)
            return None
        # Each call that the human has not answered with a key doubles the pause before the next.
        since = now - min(untouched, _MEMORY_SECONDS)
        calls = self._told_at[name, state] = [at for at in self._told_at[name, state] if at > since]
        if calls and now < calls[-1] + _FIRST_PAUSE * 2 ** (len(calls) - 1):
            return None
        calls.append(now)
        self._mark_told(name, state, reason)
        cause = reason.partition("\n")[0]  # the rest is its screen
        return Notice(f"{name} is {state}: {cause}", name)

    def _mark_told(self, name: str, state: PaneState, reason: str) -> None:
        self._troubles.pop(name, None)
        self._told[name] = state
        if state is PaneState.LIMITED:
            self._empty_budgets.add(_budget(reason))

    def _of_work(self) -> Notice | None:
        if not (stretch := self._stretch) or self._has_work():
            return None
        if time.time() < (stretch.last.ended or 0) + SETTLE_SECONDS:
            self._woken.set()
            return None
        self._stretch, last = None, stretch.last
        was_watched = stretch.longest < QUICK_SECONDS and last.id in self._awaited
        if was_watched or last.state is TaskState.CANCELLED:
            return None
        seconds = (last.ended or 0) - stretch.began
        counts = ", ".join(f"{count} {state}" for state, count in stretch.endings.most_common())
        return Notice(f"The work is finished: {counts}, in {span(seconds)}")

    def _has_work(self) -> bool:
        """The first few nearly always tell, and a long queue is slow to read."""
        return any(any(map(self._is_work, self._ledger.open_tasks(first))) for first in (20, -1))

    def _is_work(self, task: Task) -> bool:
        """A prompt that was typed in a pane is a conversation, until it is delegated."""
        return not self._was_typed(task) or bool(self._ledger.children(task.id))

    def _was_typed(self, task: Task) -> bool:
        return any(turn.started and not turn.attempt for turn in self._ledger.turns(task.id)[:1])


class _Outbox:
    """One message is under way at a time. What comes meanwhile makes the next."""

    def __init__(self, ledger: Ledger, channel: Channel) -> None:
        self._ledger, self._channel = ledger, channel
        self._unsent: deque[Notice] = deque(maxlen=_MOST_UNSENT)
        self._filled = asyncio.Event()

    def add(self, notices: list[Notice]) -> None:
        if notices:
            self._unsent += notices
            self._filled.set()

    async def run(self) -> None:
        while await self._filled.wait():
            self._filled.clear()
            notices = [*self._unsent]
            self._unsent.clear()
            lines = [headline(printable(notice.text), 200) for notice in notices[-_MOST_LINES:]]
            if more := len(notices) - len(lines):
                lines.append(f"and {more} more")
            pane = next((notice.pane for notice in notices if notice.pane), None)
            for failure in await self._channel("\n".join(lines), pane):
                with suppress(StorageError):
                    self._ledger.record("notify.failed", detail=headline(failure, 300))


def _calls(state: PaneState, reason: str | None) -> bool:
    return needs_human(state, reason) and reason != DRAFT.reason


def _budget(reason: str) -> str:
    """Whose it is."""
    return reason.partition(OVER_BUDGET)[0]
