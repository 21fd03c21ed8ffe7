"""Longer texts as styled lines. Whatever an agent wrote passes `printable`, and is no markup."""

from cockpit.core.records import HUMAN, Pane, Run, Task
from cockpit.core.states import StepState
from cockpit.core.text import clipped, printable
from cockpit.dashboard.board import waiting
from cockpit.dashboard.table import Cell

_OF_STEPS = {StepState.WAITING: "bold", StepState.RUNNING: "cyan", StepState.FAILED: "red"}
_OF_DIFFS = {"diff ": "bold", "+++ ": "dim", "--- ": "dim", "index ": "dim"}
_OF_DIFFS |= {"+": "green", "-": "red", "@@": "cyan"}
_LONGEST_TEXT = 50_000


def title(subject: Pane | Task | Run) -> str:
    if isinstance(subject, Pane):
        parts = [subject.name, subject.agent, subject.route, subject.role]
        return " · ".join(dict.fromkeys(filter(None, parts)))
    if isinstance(subject, Run):
        return f"{subject.id} · {subject.flow}"
    sender = "" if subject.sender == HUMAN else f"from {subject.sender} "
    return f"{subject.id} · {sender}to {subject.place}"


def of(subject: Task | Run) -> list[Cell]:
    """How it went comes first, since there may be room for little."""
    parts = _of_task(subject) if isinstance(subject, Task) else _of_run(subject)
    return [line for text, style in parts if text for line in prose(text, style)]


def _of_task(task: Task) -> list[tuple[str | None, str]]:
    facts = [
        task.state,
        task.verdict,
        task.repairs and f"repairs: {task.repairs}",
        task.escalations and f"escalations: {task.escalations}",
        task.commit and (task.landed or f"on {task.branch}"),
    ]
    return [
        (" · ".join(str(fact) for fact in facts if fact), "bold"),
        (task.error, "red"),
        (task.note, "dim"),
        (task.open_points and f"Open: {task.open_points}", ""),
        (task.evidence and f"Evidence: {task.evidence}", ""),
        (f"\n> {task.text}", "cyan"),
        (task.answer and f"\n{task.answer}", ""),
    ]


def _of_run(run: Run) -> list[tuple[str | None, str]]:
    widest = max((len(step.name) for step in run.steps), default=0)
    steps = [
        (
            f"{step.state:9} {step.name:{widest}}  {step.target or ''}",
            _OF_STEPS.get(step.state, "dim"),
        )
        for step in sorted(run.steps, key=lambda step: step.state not in _OF_STEPS)
    ]
    return [
        (f"{run.state} · steps: {run.progress}", "bold"),
        (run.error, "red"),
        *steps,
        *((f"\n{step.text}", "") for step in waiting(run)),
        (f"\n> {run.goal}", "cyan"),
        (run.result and f"\n{run.result}", ""),
    ]


def prose(text: str, style: str = "") -> list[Cell]:
    return whole(clipped(text, _LONGEST_TEXT), style)


def whole(text: str, style: str = "") -> list[Cell]:
    return [(line, style) for line in _lines(text)]


def diff(text: str) -> list[Cell]:
    return [
        (line, next((style for start, style in _OF_DIFFS.items() if line.startswith(start)), ""))
        for line in _lines(text)
    ]


def _lines(text: str) -> list[str]:
    return printable(text).expandtabs(4).removesuffix("\n").split("\n")
