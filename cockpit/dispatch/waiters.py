"""Those who wait for tasks: tells them of the end, and of each reason for a delay."""

import asyncio
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from cockpit.core.errors import NotRunning, Refused, WaitTimeout
from cockpit.core.records import Task
from cockpit.core.states import PaneState
from cockpit.dispatch.dispatcher import Dispatcher, check_alive, check_budget
from cockpit.dispatch.runner import PaneRunner
from cockpit.gate.rights import Caller
from cockpit.ledger import Event, Ledger

_NOTHING_TO_SAY = (PaneState.IDLE, PaneState.BUSY, PaneState.STARTING)


@dataclass(frozen=True)
class _Waiter:
    task: str
    pane: str | None
    changed: asyncio.Event


class Waiters:
    def __init__(self, ledger: Ledger, dispatcher: Dispatcher) -> None:
        self._ledger, self._dispatcher = ledger, dispatcher
        self._waiters: set[_Waiter] = set()
        self.awaited: deque[str] = deque(maxlen=100)
        """The latest tasks that the human has waited for."""
        ledger.subscribers.append(self._on_event)
        dispatcher.watchers.append(self._on_pane_change)

    async def wait(
        self, task_id: str, timeout: float | None, caller: Caller, tell: Callable[[str], None]
    ) -> Task:
        """Until the task has ended. `tell` is given each reason why it is held up."""
        task, told = self._ledger.task(task_id), None
        if not caller.pane:
            self.awaited.append(task.id)
        self._waiters.add(
            me := _Waiter(task.id, caller.name if caller.pane else None, asyncio.Event())
        )
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not task.state.final:
                        if me.pane and self._needs(task, me.pane, set()):
                            raise Refused(
                                f"Refused: task {task.id} cannot end while {me.pane} waits for it. "
                                "End your turn: the results of what you sent are brought to you."
                            )
                        if (delay := self._delay(task)) and delay != told:
                            tell(told := delay)
                        await me.changed.wait()
                        me.changed.clear()
                        task = self._ledger.task(task.id)
        finally:
            self._waiters.remove(me)
        if not task.state.final:
            raise WaitTimeout(
                f"Task {task.id} is still {task.state}, and goes on. {delay or ''}".strip()
                + f"\nWait again: cockpit wait {task.id}"
            )
        return task

    def delay(self, task: Task) -> str | None:
        """Why it is held up, if that is anything but its turn in a queue."""
        try:
            return self._delay(task)
        except (NotRunning, Refused) as stuck:
            return str(stuck)

    def _needs(self, task: Task, pane: str, seen: set[str]) -> bool:
        """Whether it cannot end until that pane is free."""
        if task.state.final or task.id in seen:
            return False

        def is_held_up(name: str) -> bool:
            awaited = (self._ledger.task(w.task) for w in self._waiters if w.pane == name)
            return name == pane or any(self._needs(t, pane, seen | {task.id}) for t in awaited)

        members = self._dispatcher.members(self._dispatcher.place(task))
        return all(is_held_up(member.plan.name) for member in members) or any(
            self._needs(child, pane, seen | {task.id}) for child in self._ledger.children(task.id)
        )

    def _delay(self, task: Task) -> str | None:
        turn, place = self._ledger.open_turn(task.id), self._dispatcher.place(task)
        members, kept = self._dispatcher.members(place), f"\nTask {task.id} is kept until then."
        if not turn:
            children = [c for c in self._ledger.children(task.id) if not c.state.final]
            return "; ".join(filter(None, map(self._delay, children))) or None
        if not turn.started:
            check_alive(place, members, kept)
            check_budget(members, kept)
        if turn.ended or any(member.status.state in _NOTHING_TO_SAY for member in members):
            return None
        return "; ".join(f"{m.plan.name} is {m.status.state}: {m.status.reason}" for m in members)

    def _on_event(self, event: Event) -> None:
        for waiter in self._waiters:
            if waiter.task == event.task or (waiter.pane and event.kind.endswith(".queued")):
                waiter.changed.set()

    def _on_pane_change(self, runner: PaneRunner) -> None:
        if runner.status.state not in _NOTHING_TO_SAY:
            for waiter in self._waiters:
                waiter.changed.set()
