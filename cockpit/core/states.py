"""Every state of a pane and of a task, and which changes are legal."""

from enum import StrEnum


class PaneState(StrEnum):
    STARTING = "starting"
    IDLE = "idle"
    BUSY = "busy"
    BLOCKED = "blocked"
    LIMITED = "limited"
    STOPPED = "stopped"
    DEAD = "dead"
    UNKNOWN = "unknown"


OVER_BUDGET = "is over its budget"
"""In the reason of a pane that is `limited` until the human raises a budget."""


def needs_human(state: PaneState, reason: str | None) -> bool:
    if state is PaneState.LIMITED:
        return OVER_BUDGET in (reason or "")
    return state in (PaneState.BLOCKED, PaneState.DEAD, PaneState.STOPPED, PaneState.UNKNOWN)


class TaskState(StrEnum):
    QUEUED = "queued"
    SENT = "sent"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    CANCELLED = "cancelled"
    INTERRUPTED = "interrupted"

    @property
    def final(self) -> bool:
        return self not in NEXT_STATES

    @property
    def went_wrong(self) -> bool:
        return self in (TaskState.FAILED, TaskState.INTERRUPTED)


class StepState(StrEnum):
    """Of a step of a flow. A run has the states of a task."""

    QUEUED = "queued"
    RUNNING = "running"
    WAITING = "waiting"
    DONE = "done"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELLED = "cancelled"
    REPLACED = "replaced"
    """By a new plan, or by a second try."""

    @property
    def final(self) -> bool:
        return self not in (StepState.QUEUED, StepState.RUNNING, StepState.WAITING)


class Verdict(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    UNVERIFIED = "unverified"
    BLOCKED = "blocked"


class CheckResult(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    FAILED_BEFORE = "failed before"
    """It fails without the task's changes too."""


class TurnKind(StrEnum):
    """Why a task is put to an agent."""

    TASK = "task"
    REPAIR = "repair"
    ESCALATION = "escalation"
    RESULTS = "results"
    GATE = "gate"

    @property
    def opens(self) -> bool:
        """Whether it is new to its pane, and does not go on with a conversation there."""
        return self in (TurnKind.TASK, TurnKind.ESCALATION)


_ENDINGS = {TaskState.FAILED, TaskState.CANCELLED, TaskState.INTERRUPTED}

# A task returns to the queue only when its provider refused to serve it.
NEXT_STATES = {
    TaskState.QUEUED: {TaskState.SENT, *_ENDINGS},
    TaskState.SENT: {TaskState.RUNNING, *_ENDINGS},
    TaskState.RUNNING: {TaskState.DONE, TaskState.QUEUED, *_ENDINGS},
}
