"""What an adapter reports: signals about the turn, and the condition of the pane."""

from dataclasses import dataclass

from cockpit.core.states import PaneState


@dataclass(frozen=True)
class Accepted:
    """The receipt: a turn began with this prompt."""

    prompt: str
    task: str | None
    """The id that the prompt carries; None if the human typed it."""


@dataclass(frozen=True)
class Finished:
    answer: str


@dataclass(frozen=True)
class Failed:
    error: str
    needs_human: bool = False
    """Further tasks would fail as well: there is no credit, or the login has expired."""


@dataclass(frozen=True)
class Limited:
    error: str
    resets_at: float | None = None


@dataclass(frozen=True)
class Interrupted:
    reason: str = "it was interrupted in the pane"


Ending = Finished | Failed | Limited | Interrupted
Signal = Accepted | Ending


@dataclass(frozen=True)
class Condition:
    state: PaneState
    reason: str | None = None

    @property
    def at_rest(self) -> bool:
        """At the input box, whether or not something is typed in it."""
        return self in (IDLE, DRAFT)


STARTING = Condition(PaneState.STARTING)
IDLE = Condition(PaneState.IDLE)
BUSY = Condition(PaneState.BUSY)
DRAFT = Condition(PaneState.BLOCKED, "a draft is in the input box: send it or clear it")
UNRECOGNISED = Condition(PaneState.UNKNOWN, "cockpit does not recognise the screen")


def blocked(reason: str) -> Condition:
    return Condition(PaneState.BLOCKED, reason)
