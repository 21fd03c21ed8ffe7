"""Sees that a pane hears how the tasks that it sent have ended."""

from cockpit.core.plan import PanePlan
from cockpit.core.records import COCKPIT, Task, new_id
from cockpit.core.states import TurnKind
from cockpit.ledger import Ledger

_RESULTS_TITLE = "Results of tasks that you sent"


class Results:
    def __init__(self, ledger: Ledger, panes: dict[str, PanePlan]) -> None:
        self._ledger, self._panes = ledger, panes

    def are_awaited_by(self, task: Task) -> bool:
        """Whether it has children whose results have yet to reach it."""
        if not self._panes[task.pane or ""].role.delegates:
            return False
        return any(t.parent == task.id for t in self._ledger.uncollected(task.pane or ""))

    def due_to(self, task: Task) -> list[Task]:
        """The results that are its to bring. A task of cockpit's own brings those of orphans."""

        def is_its(child: Task) -> bool:
            parent = child.parent and self._ledger.task(child.parent)
            is_orphan = not parent or parent.state.final
            return child.parent == task.id or (is_orphan and task.sender == COCKPIT)

        sent = self._ledger.uncollected(task.place)
        return [child for child in sent if child.state.final and is_its(child)]

    def report(self, ended: Task) -> None:
        """See that its sender's pane will hear of it."""
        if ended.sender not in self._panes:
            return
        parent = ended.parent and self._ledger.task(ended.parent)
        if parent and not parent.state.final:
            self.bring_to(parent)
        elif any(task.id == ended.id for task in self._ledger.uncollected(ended.sender)):
            queued = (t for t in self._ledger.open_tasks() if not t.started)
            if not any((t.sender, t.target) == (COCKPIT, ended.sender) for t in queued):
                self._ledger.add_task(new_id(), ended.sender, ended.sender, COCKPIT, _RESULTS_TITLE)

    def bring_to(self, parent: Task) -> None:
        if not self._ledger.open_turn(parent.id) and self.due_to(parent):
            self._ledger.add_turn(parent, TurnKind.RESULTS, parent.pane or "", None)
