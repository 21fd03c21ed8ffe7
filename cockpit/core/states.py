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


_ENDINGS = {TaskState.FAILED, TaskState.CANCELLED, TaskState.INTERRUPTED}

# A task returns to the queue only when its provider refused to serve it.
NEXT_STATES = {
    TaskState.QUEUED: {TaskState.SENT, *_ENDINGS},
    TaskState.SENT: {TaskState.RUNNING, *_ENDINGS},
    TaskState.RUNNING: {TaskState.DONE, TaskState.QUEUED, *_ENDINGS},
}
