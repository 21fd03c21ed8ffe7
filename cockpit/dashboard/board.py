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
from cockpit.core.records import Branch, Pane, Task
from cockpit.core.states import TaskState, Verdict, needs_human
from cockpit.ledger import Usage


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

    def add(self, bill: Usage) -> None:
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
    work: dict[str, str]
    """A pane or task with work to merge -> the name by which the client knows that work."""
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
        with client.ledger() as ledger:
            is_over = ledger.shift(shift).ended is not None
            # Work of earlier shifts may be waiting too.
            branches = [(b, ledger.tasks_on(b.name)) for b in ledger.branches().values()]
            earlier = [on[-1] for _, on in branches if on and on[-1].shift != shift]
            tasks = [*earlier, *ledger.tasks(shift)]
            for bill in ledger.usage(shift):
                spend[None].add(bill)
                spend[bill.pane].add(bill)
        work = _work(branches)
        by_name, by_id = {p.name: p for p in panes}, {t.id: t for t in tasks}
        return cls(shift, is_over, by_name, by_id, _grouped(tasks, work), work, spend)

    @property
    def needy(self) -> list[Pane]:
        return [pane for pane in self.panes.values() if needs_human(pane.state, pane.reason)]

    @property
    def targets(self) -> list[str]:
        agents = [pane for pane in self.panes.values() if pane.agent]
        return list(dict.fromkeys(name for p in agents for name in (p.pool, p.name) if name))


def trouble(task: Task) -> str | None:
    if task.verdict == Verdict.BLOCKED:
        return "blocked"
    if task.state in (TaskState.FAILED, TaskState.INTERRUPTED):
        return str(task.state)
    return None


def _rank(pane: Pane) -> tuple[bool, bool]:
    return not needs_human(pane.state, pane.reason), not pane.agent


def _work(branches: Sequence[tuple[Branch, list[Task]]]) -> dict[str, str]:
    work: dict[str, str] = {}
    for branch, tasks in branches:
        if not tasks:
            work[branch.pane] = branch.pane
        elif (last := tasks[-1]).state.final:
            work[last.id] = last.id
            work.setdefault(branch.pane, last.id)
    return work


def _grouped(tasks: Sequence[Task], work: dict[str, str]) -> dict[Group, list[Task]]:
    """Open tasks are in the order in which they were sent, and the others newest first."""
    groups: dict[Group, list[Task]] = {group: [] for group in Group}
    continued = {task.continues for task in tasks}
    latest = {(task.target, task.text): task for task in tasks}
    for task in tasks:
        is_dealt_with = (
            task.landed or task.id in continued or latest[task.target, task.text] != task
        )
        if not task.state.final:
            groups[Group.QUEUED if task.state is TaskState.QUEUED else Group.RUNNING].append(task)
        elif trouble(task) and not is_dealt_with:
            groups[Group.ATTENTION].insert(0, task)
        else:
            groups[Group.TO_MERGE if task.id in work else Group.ENDED].insert(0, task)
    return groups
