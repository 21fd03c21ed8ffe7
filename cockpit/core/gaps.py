"""Something that is missing from a set-up."""

from collections.abc import Iterable
from dataclasses import dataclass

from cockpit.core.errors import BadInput


@dataclass(frozen=True)
class Gap:
    problem: str
    fix: str
    """One exact command, or the lines to paste."""
    fatal: bool = False
    """Whether a shift must not start like this."""

    def __str__(self) -> str:
        return "\n  ".join([self.problem, *self.fix.split("\n")])


def refuse_if_fatal(gaps: Iterable[Gap]) -> None:
    if fatal := [str(gap) for gap in gaps if gap.fatal]:
        raise BadInput("\n".join(fatal))
