"""What a shift has left for the human, the most pressing first."""

from collections.abc import Iterable, Iterator, Sequence

from cockpit.core.outcomes import trouble
from cockpit.core.records import OBSERVER, Branch, Json, Pane, Run, Task
from cockpit.core.states import PaneState, StepState, TaskState
from cockpit.core.text import headline
from cockpit.ledger import Event

_WAITING = (PaneState.BLOCKED, PaneState.DEAD, PaneState.STOPPED, PaneState.LIMITED)
_EVENTS = {
    "gate.violation": ("violation", "set aside by the gate: {}"),
    "gate.outside": ("violation", "changed outside its worktree: {}"),
    "branch.unsaved": ("unsaved", "its work could not be committed: {}"),
    "branch.hook_failed": ("hook failed", "committed without the git hooks: {}"),
}
_ORDER = [
    *("crashed", "waiting", "unsaved", "failed", "blocked", "interrupted", "violation"),
    *("unmerged", "partial", "check failed", "hook failed"),
]


def attention(
    state: str,
    panes: Sequence[Pane],
    tasks: Sequence[Task],
    events: Sequence[Event],
    unmerged: Iterable[tuple[Branch, Task | None]],
    runs: Sequence[Run],
) -> list[Json]:
    """`state` is the shift's."""
    items = [*_runs(runs), *_tasks(tasks), *_branches(unmerged)]
    by_id = {task.id: task for task in tasks}
    for event in events:
        if event.kind in _EVENTS:
            kind, words = _EVENTS[event.kind]
            task = by_id.get(event.task or "")
            items.append(_item(kind, task, event.pane, words.format(event.detail)))
    if state == "crashed":
        items.append(_item("crashed", None, None, "the cockpit stopped without `cockpit down`"))
    for pane in panes if state == "running" else ():
        if pane.agent and pane.state in _WAITING:
            items.append(_item("waiting", None, pane.name, f"it is {pane.state}: {pane.reason}"))
    return sorted(items, key=lambda item: _ORDER.index(item["kind"]))


def _item(kind: str, task: Task | None, pane: str | None, what: str) -> Json:
    about = task and headline(task.text)
    return {"kind": kind, "task": task and task.id, "about": about, "pane": pane, "what": what}


def _runs(runs: Sequence[Run]) -> Iterator[Json]:
    for run in runs:
        named = {"task": run.id, "about": headline(f"Flow {run.flow}: {run.goal}")}
        if run.state in (TaskState.FAILED, TaskState.INTERRUPTED):
            yield _item(str(run.state), None, None, run.error or "no reason") | named
        elif not run.state.final and any(step.state is StepState.WAITING for step in run.steps):
            yield _item("waiting", None, None, f"It waits for: cockpit approve {run.id}") | named


def _tasks(tasks: Sequence[Task]) -> Iterator[Json]:
    for task in tasks:
        if task.sender != OBSERVER and (found := trouble(task)):
            yield _item(found[0], task, task.pane or task.target, found[1] or "no reason")


def _branches(unmerged: Iterable[tuple[Branch, Task | None]]) -> Iterator[Json]:
    for branch, task in unmerged:
        if not task:
            yield _item("unmerged", None, branch.pane, f"work outside any task, on {branch.name}")
        elif task.state.final:  # else it is still being worked on
            what = f"It is {task.verdict or task.state}. Read it: cockpit diff {task.id}"
            yield _item("unmerged", task, branch.pane, what)
