"""Something that is missing from a set-up."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Gap:
    problem: str
    fix: str
    """One exact command, or the lines to paste."""
    fatal: bool = False
    """Whether a shift must not start like this."""
