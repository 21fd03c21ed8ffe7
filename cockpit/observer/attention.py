"""What a shift has left for the human, the most pressing first."""

from collections.abc import Iterable, Iterator, Sequence

from cockpit.core.outcomes import trouble
from cockpit.core.records import OBSERVER, Branch, Json, Pane, Run, Task, is_run
from cockpit.core.states import StepState, needs_human
from cockpit.core.text import headline
from cockpit.ledger import Event
from cockpit.work.names import label_of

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
    items = [*_runs(runs), *_tasks(tasks), *_branches(unmerged, runs)]
    by_id = {task.id: task for task in tasks}
    for event in events:
        if event.kind in _EVENTS:
            kind, words = _EVENTS[event.kind]
            task = by_id.get(event.task or "")
            items.append(_item(kind, task, event.pane, words.format(event.detail)))
    if state == "crashed":
        items.append(_item("crashed", None, None, "the cockpit stopped without `cockpit down`"))
    for pane in panes if state == "running" else ():
        if pane.agent and needs_human(pane.state, pane.reason):
            items.append(_item("waiting", None, pane.name, f"it is {pane.state}: {pane.reason}"))
    return sorted(items, key=lambda item: _ORDER.index(item["kind"]))


def to_look_at(tasks: Sequence[Task]) -> dict[str, tuple[str, str | None]]:
    """By id, the trouble of each task that nobody has dealt with. A run answers for its own."""
    continued = {task.continues for task in tasks}
    last_sent = {(task.target, task.text): task.created for task in tasks}

    def is_dealt_with(task: Task) -> bool:
        # One with the same text that was sent before this had ended is no second try.
        is_retried = last_sent[task.target, task.text] > (task.ended or task.created)
        return bool(is_retried or task.landed or task.id in continued or is_run(task.sender))

    return {t.id: found for t in tasks if (found := trouble(t)) and not is_dealt_with(t)}


def run_of(branch: Branch) -> str | None:
    """The run whose work is gathered on it. The branch of a single step has a longer name."""
    name = label_of(branch.name)
    return name if is_run(name) and name.count("-") == 1 else None


def _item(kind: str, task: Task | None, pane: str | None, what: str) -> Json:
    about = task and headline(task.subject)
    return {"kind": kind, "task": task and task.id, "about": about, "pane": pane, "what": what}


def _named(run: Run) -> Json:
    return {"task": run.id, "about": headline(f"Flow {run.flow}: {run.goal}")}


def _runs(runs: Sequence[Run]) -> Iterator[Json]:
    for run in runs:
        named = _named(run)
        if run.state.went_wrong:
            yield _item(str(run.state), None, None, run.error or "no reason") | named
        elif not run.state.final and any(step.state is StepState.WAITING for step in run.steps):
            yield _item("waiting", None, None, f"It waits for: cockpit approve {run.id}") | named


def _tasks(tasks: Sequence[Task]) -> Iterator[Json]:
    troubles = to_look_at(tasks)
    for task in tasks:
        if task.sender != OBSERVER and (found := troubles.get(task.id)):
            yield _item(found[0], task, task.place, found[1] or "no reason")


def _branches(
    unmerged: Iterable[tuple[Branch, Task | None]], runs: Sequence[Run]
) -> Iterator[Json]:
    by_id = {run.id: run for run in runs}
    for branch, task in unmerged:
        run_id = run_of(branch)
        run = by_id.get(run_id or (task.sender if task else ""))
        if run and not run.state.final:  # it merges its tasks' work by itself
            continue
        if run_id:
            what = f"It is {run.state if run else 'of an earlier shift'}. Read it: cockpit diff"
            named = _named(run) if run else {"task": run_id}
            yield _item("unmerged", None, None, f"{what} {run_id}") | named
        elif not task:
            yield _item("unmerged", None, branch.pane, f"work outside any task, on {branch.name}")
        elif task.state.final:  # else it is still being worked on
            what = f"It is {task.verdict or task.state}. Read it: cockpit diff {task.id}"
            yield _item("unmerged", task, branch.pane, what)
