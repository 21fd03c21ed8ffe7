"""All that the dashboard shows of a shift at one moment, in the order that it is shown."""

import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from cockpit.client import Client
from cockpit.core.errors import BadInput, NotRunning
from cockpit.core.records import Branch, Pane, Run, StepRecord, Task
from cockpit.core.states import StepState, TaskState, needs_human
from cockpit.ledger import Bill
from cockpit.observer.attention import run_of, to_look_at
from cockpit.work.names import is_own


class Group(StrEnum):
    ATTENTION = "to look at"
    TO_MERGE = "to merge"
    RUNNING = "running"
    QUEUED = "queued"
    ENDED = "ended"


@dataclass
class Spend:
    usd: float | None = None
    """Of the requests whose price is known."""
    is_partial: bool = False
    """Whether the proxy has served others too."""
    tokens: int = 0
    budget: float | None = None

    def add(self, bill: Bill) -> None:
        self.tokens += bill.tokens_in + bill.tokens_out
        if bill.source == "proxy" and bill.cost_usd is None:
            self.is_partial = True
        elif bill.source == "proxy":
            self.usd = (self.usd or 0) + (bill.cost_usd or 0)


@dataclass
class Board:
    shift: int
    is_over: bool
    panes: dict[str, Pane]
    """Empty when nothing runs."""
    tasks: dict[str, Task]
    groups: dict[Group, list[Task]]
    runs: dict[str, Run]
    work: dict[str, str]
    """A pane, task or run with work to merge -> the name by which the client knows that work."""
    spend: dict[str | None, Spend]
    """By pane, and under None the shift's."""
    at: float = field(default_factory=time.time)

    @classmethod
    def read(cls, client: Client, shift: int) -> Self:
        panes: list[Pane] = []
        spend: dict[str | None, Spend] = defaultdict(Spend)
        with suppress(NotRunning, BadInput):  # a cockpit with no proxy has no budgets
            if (status := client.status()).shift == shift:
                panes = sorted(status.panes, key=_rank)
                for row in client.budget()["budgets"] if status.proxy_url else ():
                    spend[row["pane"]].budget = row["budget_usd"]
        with client.ledger() as ledger, ledger.snapshot():
            is_over = ledger.shift(shift).ended is not None
            # Work of earlier shifts may be waiting too.
            branches = [(b, ledger.tasks_on(b.name)) for b in ledger.branches().values()]
            earlier = [on[-1] for _, on in branches if on and on[-1].shift != shift]
            tasks = [*earlier, *ledger.tasks(shift)]
            runs = ledger.runs(shift)
            left = {run_of(branch) for branch, _ in branches} - {run.id for run in runs}
            runs += filter(None, map(ledger.find_run, filter(None, left)))
            runs.sort(key=lambda run: (not waiting(run), run.state.final, -run.created))
            for bill in ledger.totals.bills(shift):
                spend[None].add(bill)
                spend[bill.pane].add(bill)
        work = _work(branches, {run.id for run in runs if not run.state.final})
        by_name, by_id = {p.name: p for p in panes}, {t.id: t for t in tasks}
        groups, runs_by_id = _grouped(tasks, work), {run.id: run for run in runs}
        return cls(shift, is_over, by_name, by_id, groups, runs_by_id, work, spend)

    @property
    def calls(self) -> int:
        """How many panes and runs need the human."""
        panes = sum(needs_human(pane.state, pane.reason) for pane in self.panes.values())
        return panes + sum(bool(waiting(run)) for run in self.runs.values())

    @property
    def failed_runs(self) -> int:
        return sum(run.state.went_wrong for run in self.runs.values())

    @property
    def targets(self) -> list[str]:
        agents = [pane for pane in self.panes.values() if pane.agent]
        return list(dict.fromkeys(name for p in agents for name in (p.pool, p.name) if name))


def waiting(run: Run) -> list[StepRecord]:
    return [step for step in run.steps if step.state is StepState.WAITING]


def _rank(pane: Pane) -> tuple[bool, bool]:
    return not needs_human(pane.state, pane.reason), not pane.agent


def _work(branches: Sequence[tuple[Branch, list[Task]]], open_runs: set[str]) -> dict[str, str]:
    """A run that is still open merges its tasks' work by itself."""
    work: dict[str, str] = {}
    for branch, tasks in branches:
        if run := run_of(branch):
            if run not in open_runs:
                work[run] = run
        elif not tasks and is_own(branch.name, branch.pane):
            work[branch.pane] = branch.pane
        elif tasks and (last := tasks[-1]).state.final and last.sender not in open_runs:
            work[last.id] = last.id
            work.setdefault(branch.pane, last.id)
    return work


def _grouped(tasks: Sequence[Task], work: dict[str, str]) -> dict[Group, list[Task]]:
    """Open tasks are in the order in which they were sent, and the others newest first."""
    groups: dict[Group, list[Task]] = {group: [] for group in Group}
    troubles = to_look_at(tasks)
    for task in tasks:
        if not task.state.final:
            groups[Group.QUEUED if task.state is TaskState.QUEUED else Group.RUNNING].append(task)
        elif task.id in troubles:
            groups[Group.ATTENTION].insert(0, task)
        else:
            groups[Group.TO_MERGE if task.id in work else Group.ENDED].insert(0, task)
    return groups
