"""What cockpit itself says to an agent in the course of a task."""

from collections.abc import Iterable, Sequence

from cockpit.agents import adapter_of
from cockpit.core.plan import PanePlan
from cockpit.core.records import Task, Turn
from cockpit.core.states import TaskState
from cockpit.core.text import clipped, headline, listing, printable, quoted

_EARLIER_ANSWER = 4000
_RESULT = 1200
_ALL_RESULTS = 12_000


def repair(failure: str, number: int) -> str:
    """Numbered, since aider does not log a prompt that is the same as the last."""
    return (
        f"You have worked on this task, and your changes are still in place, but {failure}\n"
        f"This is repair {number}. "
        "Find the cause and fix it. Do not weaken the check. Then give your whole answer again."
    )


def escalation(turns: Sequence[Turn], cause: str) -> str:
    answers = [
        quoted(f"{turn.pane} answered", clipped(turn.answer, _EARLIER_ANSWER))
        for turn in turns
        if turn.answer
    ]
    return "\n\n".join(
        [
            "This task comes to you from another agent, whose changes are still in place. "
            "Keep or undo them as you see fit.",
            *answers,
            f"It was passed on because {cause}",
        ]
    )


def history(earlier: Task) -> str:
    outcome = clipped(earlier.answer or earlier.error or "nothing", _EARLIER_ANSWER)
    return "\n\n".join(
        [
            quoted(f"This continues task {earlier.id}, which was", earlier.text),
            quoted(f"It ended as {earlier.state}, with", outcome),
        ]
    )


def conflicts(files: Sequence[str]) -> str:
    return (
        f"Others' work has been merged into yours, and conflicts with it in {listing(files)}. "
        "Resolve each conflict there, keeping what both sides meant, and remove its markers."
    )


def set_aside(paths: Sequence[str], ref: str, advice: str) -> str:
    return (
        f"Cockpit's gate has taken your changes to {listing(paths)} out of your worktree, and "
        f"recorded a violation. They are saved as {ref}, and cannot be merged.\n{advice}\n"
        "Go on with your task within these rules. Then give your whole answer again."
    )


def results(ended: Sequence[Task], still_open: Sequence[Task]) -> str:
    room = min(_RESULT, _ALL_RESULTS // len(ended))
    parts = [_result(task, room) for task in ended]
    waiting = listing([task.id for task in still_open])
    closing = f"Still open: {waiting}. Their results will follow." if waiting else "None is open."
    return "\n\n".join(
        ["Results of tasks that you sent. For more: cockpit show ID", *parts, closing]
    )


def _result(task: Task, room: int) -> str:
    facts = ", ".join(filter(None, [task.state, task.verdict, task.note]))
    lines = [f"Task {task.id} on {task.place} ({headline(task.text, 60)}): {facts}"]
    if task.branch and not task.landed:
        lines.append(f"Its work is on a branch: cockpit diff {task.id}, cockpit merge {task.id}")
    if task.state is TaskState.INTERRUPTED:
        lines.append(f"Its outcome is not known. {task.how_to_retry}")
    if said := task.error or task.answer:
        lines.append(quoted("Error" if task.error else "Its answer", clipped(said, room)))
    return "\n".join(lines)


def said_to(panes: Iterable[PanePlan], text: str) -> str:
    """A program that might run what it is given gets cockpit's words as comments."""
    text = printable(text)
    if any(adapter_of(pane).obeys_text for pane in panes):
        return "\n".join(f"# {line}" for line in text.split("\n"))
    return text
