"""Takes tasks in, finds them a pane, and tells those who wait."""

import asyncio
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cockpit.core.errors import BadInput, NotRunning, Refused, WaitTimeout, suggest
from cockpit.core.records import Pane, Task
from cockpit.core.states import PaneState, TaskState
from cockpit.core.text import clean_task
from cockpit.dispatch.runner import PaneRunner
from cockpit.ledger import Event, Ledger

_NOTHING_TO_SAY = (PaneState.IDLE, PaneState.BUSY, PaneState.STARTING)


class Dispatcher:
    def __init__(self, ledger: Ledger, runners: list[PaneRunner]) -> None:
        self.runners = {runner.plan.name: runner for runner in runners}
        self._ledger = ledger
        self._targets: dict[str, list[PaneRunner]] = {}
        self._waiters: dict[asyncio.Event, str] = {}
        self._pane_changed = asyncio.Event()
        self._closed = False
        for runner in runners:
            runner.on_change = partial(self._on_pane_change, runner)
            for target in filter(None, [runner.plan.name, runner.plan.pool]):
                self._targets.setdefault(target, []).append(runner)
        ledger.subscribers.append(self._on_event)

    def runner(self, name: str) -> PaneRunner:
        if name not in self.runners:
            raise BadInput(f"There is no pane {name}. {suggest(name, self.runners)}")
        return self.runners[name]

    def panes(self) -> list[Pane]:
        queued = self._ledger.queue_lengths()
        return [
            replace(
                runner.fresh_status(),
                queued=queued.get(name, 0) + queued.get(runner.plan.pool or "", 0),
            )
            for name, runner in self.runners.items()
        ]

    def send(
        self, task_id: str, target: str, text: str, sender: str, images: Sequence[str] = ()
    ) -> Task:
        """Asked twice with one id, it makes one task."""
        text = clean_task(text)
        if not re.fullmatch(r"[a-z0-9]{1,32}", task_id):
            raise BadInput("A task's id is 1 to 32 small letters and digits.")
        if known := self._ledger.find_task(task_id):
            if (known.target, self._ledger.exact(known).text) != (target, text):
                raise BadInput(f"Another task has the id {task_id}. Send this one again.")
            return known
        members = self.members(target)
        self._check_alive(target, members)
        _check_budget(members)
        for member in members:
            if images and not (member.turns and member.turns.agent.sees_images):
                raise BadInput(
                    f"{member.plan.name} runs {member.plan.agent}, which cannot be given images. "
                    "Name the file in the task's text, or use another pane."
                )
        pane = target if target in self.runners else None
        return self._ledger.add_task(task_id, target, pane, sender, text, images)

    def retry(self, task_id: str, new_id: str, sender: str) -> Task:
        old = self._ledger.task(task_id)
        if not old.state.final:
            raise BadInput(f"Task {old.id} is still {old.state}. First: cockpit cancel {old.id}")
        if self._ledger.is_incomplete(old):
            raise BadInput(
                f"Task {old.id} held a secret or an image, which was deleted when its shift ended. "
                f"Send it anew: cockpit send {old.target}"
            )
        old = self._ledger.exact(old)
        return self.send(new_id, old.target, old.text, sender, old.images)

    def cancel(self, task_id: str) -> Task:
        task = self._ledger.task(task_id)
        if task.state.final:
            return task
        if task.started is None:
            return self._ledger.move(task, TaskState.CANCELLED)
        if turns := self.runners[task.pane or ""].turns:
            turns.stop(TaskState.CANCELLED)
        return task

    async def wait(self, task_id: str, timeout: float | None, tell: Callable[[str], None]) -> Task:
        """Until the task has ended. `tell` is given each reason why it is held up."""
        task, told = self._ledger.task(task_id), None
        self._waiters[changed := asyncio.Event()] = task.id
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(timeout):
                    while not task.state.final:
                        if (delay := self._delay(task)) and delay != told:
                            tell(told := delay)
                        await changed.wait()
                        changed.clear()
                        task = self._ledger.task(task.id)
        finally:
            del self._waiters[changed]
        if not task.state.final:
            raise WaitTimeout(
                f"Task {task.id} is still {task.state}, and goes on. {delay or ''}".strip()
                + f"\nWait again: cockpit wait {task.id}"
            )
        return self._ledger.exact(task)

    async def until_started(self, runners: list[PaneRunner]) -> None:
        while any(runner.status.state is PaneState.STARTING for runner in runners):
            if self._closed:
                raise NotRunning("The cockpit went down while it was starting.")
            self._pane_changed.clear()
            await self._pane_changed.wait()

    def close(self) -> None:
        self._closed = True
        self._pane_changed.set()

    def fail_strays(self) -> None:
        """End the tasks of panes that the layout no longer has."""
        for task in self._ledger.open_tasks():
            name = task.pane or task.target
            if not any(runner.turns for runner in self._targets.get(name, [])):
                state = TaskState.INTERRUPTED if task.started else TaskState.FAILED
                self._ledger.move(task, state, error=f"the layout no longer has an agent {name}")

    def members(self, target: str) -> list[PaneRunner]:
        takers = [name for name, runners in self._targets.items() if runners[0].turns]
        if target not in self._targets:
            raise BadInput(f"There is no pane or pool {target}. {suggest(target, takers)}")
        if target not in takers:
            raise BadInput(f"{target} has no agent, so it takes no tasks. {suggest('', takers)}")
        return self._targets[target]

    def _check_alive(self, target: str, members: list[PaneRunner], then: str = "") -> None:
        if all(member.status.state is PaneState.DEAD for member in members):
            pane = members[0].status
            pool = "" if pane.name == target else f"No pane of the pool {target} is alive.\n"
            raise NotRunning(
                f"{pool}{pane.name} is dead: {pane.reason}\n"
                f"Start it again: cockpit restart {pane.name}{then}"
            )

    def _delay(self, task: Task) -> str | None:
        members = self._targets[task.pane or task.target]
        self._check_alive(
            task.pane or task.target, members, f"\nTask {task.id} is kept until then."
        )
        if task.started is None:
            _check_budget(members, f"\nTask {task.id} is kept until then.")
        if any(member.status.state in _NOTHING_TO_SAY for member in members):
            return None
        return "; ".join(f"{m.plan.name} is {m.status.state}: {m.status.reason}" for m in members)

    def _on_event(self, event: Event) -> None:
        for changed, task_id in self._waiters.items():
            if task_id == event.task:
                changed.set()
        if event.task and event.kind in ("task.queued", "task.returned"):
            self._offer(self._ledger.task(event.task).target)

    def _on_pane_change(self, runner: PaneRunner) -> None:
        self._pane_changed.set()
        if runner.status.state not in _NOTHING_TO_SAY:
            for changed in self._waiters:
                changed.set()
        # It may have been offered its pool's task, or taken only the first of several.
        if (pool := runner.plan.pool) and runner.status.state is not PaneState.IDLE:
            self._offer(pool)

    def _offer(self, target: str) -> None:
        members = self._targets.get(target, [])
        idle = next((m for m in members if m.status.state is PaneState.IDLE), None)
        if idle and self._ledger.first_in_queue(target):
            members.append(members.pop(members.index(idle)))  # the others' turn is next
            idle.wake()


def _check_budget(members: list[PaneRunner], then: str = "") -> None:
    obstacles = [m.obstacle() for m in members if m.status.state is not PaneState.DEAD]
    reasons = [o.reason for o in obstacles if o and o.state is PaneState.LIMITED]
    if len(reasons) == len(obstacles):
        raise Refused(f"Refused: {reasons[0]}{then}")
