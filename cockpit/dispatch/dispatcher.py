"""Takes tasks in, and finds them a pane."""

import asyncio
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from cockpit.core.errors import BadInput, NotRunning, Refused, suggest
from cockpit.core.records import Json, Pane, Task, is_run
from cockpit.core.states import PaneState, TaskState
from cockpit.core.text import clean_task
from cockpit.dispatch.judge import Judge
from cockpit.dispatch.runner import PaneRunner
from cockpit.gate.rights import Caller
from cockpit.ledger import Event, Ledger
from cockpit.work.names import is_own

_MAKES_WORK = ("task.queued", "task.returned", "turn.queued")


@dataclass(frozen=True)
class Order:
    id: str
    target: str
    text: str
    images: Sequence[str] = ()
    check: str | None = None
    continues: str | None = None
    terms: Json = field(default_factory=dict)
    """Further fields of the task, which a flow sets."""


class Dispatcher:
    def __init__(self, ledger: Ledger, judge: Judge, runners: list[PaneRunner]) -> None:
        self.runners = {runner.plan.name: runner for runner in runners}
        self.watchers: list[Callable[[PaneRunner], None]] = []
        """Each is called when a pane's status has changed."""
        self._ledger, self._judge = ledger, judge
        self._targets: dict[str, list[PaneRunner]] = {}
        self._leads = [r for r in runners if r.plan.role.delegates and r.steward.keeper]
        self._pane_changed = asyncio.Event()
        self._closed = False
        for runner in runners:
            runner.on_change = partial(self._on_pane_change, runner)
            for target in filter(None, [runner.plan.name, runner.plan.pool]):
                self._enrol(runner, target)
        for task in ledger.open_tasks():
            self._pool_if_listed(task.target)
        ledger.subscribers.append(self._on_event)

    def runner(self, name: str) -> PaneRunner:
        if name not in self.runners:
            raise BadInput(f"There is no pane {name}. {suggest(name, self.runners)}")
        return self.runners[name]

    def members(self, target: str) -> list[PaneRunner]:
        self._pool_if_listed(target)
        if (members := self._targets.get(target)) and members[0].turns:
            return members
        takers = [name for name, runners in self._targets.items() if runners[0].turns]
        if members:
            raise BadInput(f"{target} has no agent, so it takes no tasks. {suggest('', takers)}")
        raise BadInput(f"There is no pane or pool {target}. {suggest(target, takers)}")

    def place(self, task: Task) -> str:
        """The pane that has it, or the pane or pool that it waits for."""
        turn = self._ledger.open_turn(task.id)
        return (turn.pane or turn.target) if turn else task.place

    def panes(self) -> list[Pane]:
        queued = self._ledger.queue_lengths()
        return [
            runner.fresh_status(sum(queued.get(target, 0) for target in runner.steward.targets))
            for runner in self.runners.values()
        ]

    def send(self, order: Order, caller: Caller) -> Task:
        """Asked twice with one id, it makes one task."""
        text, target = clean_task(order.text), order.target
        if not re.fullmatch(r"[a-z0-9]{1,32}", order.id):
            raise BadInput("A task's id is 1 to 32 small letters and digits.")
        if known := self._ledger.find_task(order.id):
            if (known.target, self._ledger.exact(known).text) != (target, text):
                raise BadInput(f"Another task has the id {order.id}. Send this one again.")
            return known
        members = self.members(target)
        caller.must_reach([member.plan for member in members])
        check_alive(target, members)
        check_budget(members)
        for member in members if order.images else ():
            if not (member.turns and member.turns.agent.sees_images):
                raise BadInput(
                    f"{member.plan.name} runs {member.plan.agent}, which cannot be given images. "
                    "Name the file in the task's text, or use another pane."
                )
        pane = target if target in self.runners else None
        earlier = self._to_continue(order.continues, members) if order.continues else None
        if earlier and any(m.plan.name == earlier.pane and m.status.pid for m in members):
            pane = earlier.pane  # the conversation is there
        sender = self.runners.get(caller.name)
        parent = sender and sender.turns and sender.turns.current
        return self._ledger.add_task(
            *(order.id, target, pane, caller.name, text, order.images),
            check=order.check,
            continues=earlier.id if earlier else None,
            parent=parent.task.id if parent else None,
            **order.terms,
        )

    def retry(self, task_id: str, new_id: str, caller: Caller) -> Task:
        old = self._ended(task_id, "cancel")
        if self._ledger.is_incomplete(old):
            raise BadInput(
                f"Task {old.id} held a secret or an image, which was deleted when its shift ended. "
                f"Send it anew: cockpit send {old.target}"
            )
        if is_run(old.sender):
            raise BadInput(
                f"Task {old.id} is a step of a run. Retry that: cockpit retry {old.sender}"
            )
        old = self._ledger.exact(old)
        return self.send(
            Order(new_id, old.target, old.text, old.images, old.check, old.continues), caller
        )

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
            name = self.place(task)
            if not any(runner.turns for runner in self._targets.get(name, [])):
                state = TaskState.INTERRUPTED if task.started else TaskState.FAILED
                self._judge.finish(task, state, error=f"the layout no longer has an agent {name}")

    def _enrol(self, runner: PaneRunner, target: str) -> None:
        self._targets.setdefault(target, []).append(runner)
        runner.steward.targets.append(target)

    def _pool_if_listed(self, target: str) -> None:
        """Agents' names with commas between them are a pool too."""
        runners = [self.runners.get(name) for name in dict.fromkeys(target.split(","))]
        if target not in self._targets and all(runner and runner.turns for runner in runners):
            for runner in filter(None, runners):
                self._enrol(runner, target)

    def _ended(self, task_id: str, first: str) -> Task:
        if not (task := self._ledger.task(task_id)).state.final:
            raise BadInput(task.not_over(first))
        return task

    def _to_continue(self, task_id: str, members: list[PaneRunner]) -> Task:
        earlier = self._ended(task_id, "wait")
        if not earlier.branch or earlier.branch not in self._ledger.branches():
            return earlier
        for member in members:
            is_its_own = is_own(earlier.branch, member.plan.name)
            is_a_panes = is_own(earlier.branch, earlier.pane or "")
            if not is_its_own and (
                is_a_panes or not member.plan.worktree or member.plan.role.delegates
            ):
                raise BadInput(
                    f"{member.plan.name} cannot take over the branch of task {earlier.id}. "
                    f"Send it to {earlier.pane}, or to another worker with a worktree."
                )
        for task in self._ledger.open_tasks():
            continued = task.continues and self._ledger.task(task.continues).branch
            if earlier.branch in (task.branch, continued):
                raise BadInput(
                    f"Task {task.id} is at work on that branch. First: cockpit wait {task.id}"
                )
        return earlier

    def _on_event(self, event: Event) -> None:
        if not event.task:
            return
        if event.kind in _MAKES_WORK and (turn := self._ledger.open_turn(event.task)):
            self._offer(turn.target)
        elif event.kind in ("task.stopping", "task.cancelled"):
            for runner in self.runners.values():
                if runner.turns and runner.task == event.task:
                    runner.turns.note_stopping(event.task)

    def _on_pane_change(self, runner: PaneRunner) -> None:
        self._pane_changed.set()
        for watcher in self.watchers:
            watcher(runner)
        # It may have been offered its pool's task, or taken only the first of several.
        if runner.status.state is not PaneState.IDLE:
            for pool in runner.steward.targets[1:]:
                self._offer(pool)
        for lead in self._leads:
            workers = (r for r in self.runners.values() if r.plan.agent and r.plan.delegable)
            idle = [r.plan.name for r in workers if r.status.state is PaneState.IDLE and r != lead]
            if keeper := lead.steward.keeper:
                keeper.note_idle_workers(idle)

    def _offer(self, target: str) -> None:
        members = self._targets.get(target, [])
        idle = next((m for m in members if m.status.state is PaneState.IDLE), None)
        if idle and self._ledger.first_in_queue(target):
            members.append(members.pop(members.index(idle)))  # the others' turn is next
            idle.wake()


def check_alive(target: str, members: list[PaneRunner], then: str = "") -> None:
    if all(member.status.state is PaneState.DEAD for member in members):
        pane = members[0].status
        pool = "" if pane.name == target else f"No pane of the pool {target} is alive.\n"
        raise NotRunning(
            f"{pool}{pane.name} is dead: {pane.reason}\n"
            f"Start it again: cockpit restart {pane.name}{then}"
        )


def check_budget(members: list[PaneRunner], then: str = "") -> None:
    living = (m for m in members if m.status.state is not PaneState.DEAD)
    reason = None
    for obstacle in (member.obstacle() for member in living):
        if not obstacle or obstacle.state is not PaneState.LIMITED:
            return
        reason = reason or obstacle.reason
    raise Refused(f"Refused: {reason}{then}")
