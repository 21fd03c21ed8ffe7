"""What became of a task or a branch, in the words that every face uses."""

from cockpit.core.records import Json, Task
from cockpit.core.states import CheckResult, TaskState, Verdict


def trouble(task: Task) -> tuple[str, str | None] | None:
    """What is wrong with it, and why."""
    if task.verdict == Verdict.BLOCKED:
        return "blocked", task.error
    if task.state.went_wrong:
        return str(task.state), task.error
    if task.state is not TaskState.DONE or task.landed == "discarded":
        return None
    if task.verdict == Verdict.PARTIAL:
        return "partial", task.open_points or task.note
    if task.check_result in (CheckResult.FAILED, CheckResult.FAILED_BEFORE):
        return "check failed", task.note
    return None


def merged(outcome: Json) -> str:
    if not outcome["merged"]:
        return "That has been merged already."
    checked = "The check passed." if outcome["checks"] else "No check ran."
    said = (
        f"Merged {', '.join(outcome['merged'])} into {outcome['into']}, "
        f"which is now at {outcome['commit'][:8]}. {checked}"
    )
    return "\n".join([said, *outcome["notes"]])


def discarded(outcome: Json) -> str:
    branch, ref = outcome["discarded"], outcome["saved_as"]
    said = f"Discarded {branch}. To get it back: git branch {branch} {ref}"
    return "\n".join([said, *outcome["notes"]])
