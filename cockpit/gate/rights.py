"""What an agent may ask of cockpit. The human may ask for everything."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto

from cockpit.core.errors import Refused
from cockpit.core.plan import PanePlan
from cockpit.core.records import HUMAN, Task


class Right(Enum):
    """Who may ask for an operation."""

    ANYONE = auto()
    ORCHESTRATOR = auto()
    HUMAN = auto()


@dataclass(frozen=True)
class Caller:
    pane: PanePlan | None = None
    """None for the human, and for a run that they have started."""
    run: str | None = None

    @property
    def name(self) -> str:
        return self.pane.name if self.pane else self.run or HUMAN

    def must_have(self, right: Right, operation: str) -> None:
        if right is Right.HUMAN:
            self.must_be_human(f"`{operation}`")
        if right is Right.ORCHESTRATOR and self.pane and not self.pane.role.delegates:
            raise Refused(
                f"Refused: `{operation}` is for the human and orchestrators, and {self.name} is "
                "neither. Do the task yourself, or end with `Verdict: blocked` and say why."
            )

    def must_be_human(self, what: str) -> None:
        if self.pane:
            raise Refused(f"Refused: {what} is the human's alone. Ask them for it in your answer.")

    def must_reach(self, members: Sequence[PanePlan]) -> None:
        if all(member == self.pane for member in members):
            raise Refused(f"Refused: {self.name} cannot send a task to itself. Name a worker.")
        for member in members:
            if not member.delegable:
                self.must_be_human(f"sending to {member.name}, unless it has `delegable: true`,")

    def must_own(self, task: Task) -> None:
        if task.sender != self.name:
            self.must_be_human(f"task {task.id}, which {task.sender} sent,")
