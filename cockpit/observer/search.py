"""Finds tasks by what they are and by what they say."""

from collections.abc import Sequence
from dataclasses import dataclass

from cockpit.core.errors import BadInput, suggest
from cockpit.core.records import Task
from cockpit.ledger import LedgerReader, Shift


@dataclass(frozen=True)
class Search:
    """A task must have all of `words`, and one value of each other field that has any."""

    words: Sequence[str] = ()
    state: Sequence[str] = ()
    verdict: Sequence[str] = ()
    pane: Sequence[str] = ()
    sender: Sequence[str] = ()
    unmerged: bool = False

    def run(self, ledger: LedgerReader, shifts: Sequence[Shift]) -> list[Task]:
        found: list[Task] = []
        names: list[str] = []
        for shift in shifts:
            pools = {pane.name: pane.pool for pane in ledger.panes(shift.id)}
            names += [*pools, *filter(None, pools.values())]
            tasks = ledger.tasks(shift.id, self.words, verdict=self.verdict, sender=self.sender)
            found += [task for task in tasks if self._fits(task, pools.get(task.pane or ""))]
        for name in self.pane:
            if name not in names:
                raise BadInput(f"There is no pane or pool {name}. {suggest(name, names)}")
        return found

    def _fits(self, task: Task, pool: str | None) -> bool:
        facts: list[tuple[Sequence[str], set[str | None]]] = [
            (self.state, {task.state, None if task.state.final else "open"}),
            (self.pane, {task.pane, task.target, pool}),
        ]
        if any(wanted and has.isdisjoint(wanted) for wanted, has in facts):
            return False
        return not self.unmerged or task.work == "unmerged"
