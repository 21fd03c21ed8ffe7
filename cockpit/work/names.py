"""What cockpit's branches and other refs are called."""

from datetime import date

from cockpit.core.records import new_id

REFS = "refs/cockpit"
LEFTOVERS = f"{REFS}/leftovers/"


def leftovers_ref() -> str:
    """With the day, by which it is pruned: what it keeps may be much older."""
    return f"{LEFTOVERS}{date.today()}-{new_id()}"


def branch_of(name: str) -> str:
    """Of a task, a run or a pane."""
    return f"cockpit/{name}"


def spare_for(branch: str) -> str:
    """For when that name is taken, as by another cockpit in the same repository."""
    return f"{branch.partition('+')[0]}+{new_id()[:4]}"


def is_own(branch: str, pane: str) -> bool:
    """Whether it is for that pane's work outside any sent task."""
    return branch.partition("+")[0] == branch_of(pane)
