"""What cockpit's branches and other refs are called."""

from datetime import date

from cockpit.core.records import new_id

REFS = "refs/cockpit"


def leftovers_ref() -> str:
    """With the day, by which the user can tell the old ones."""
    return f"{REFS}/leftovers/{date.today()}-{new_id()}"


def discarded_ref(branch: str, tip: str) -> str:
    return f"{REFS}/discarded/{label_of(branch)}-{tip[:7]}"


def branch_of(name: str) -> str:
    """Of a task, a run or a pane."""
    return f"cockpit/{name}"


def spare_for(branch: str) -> str:
    """For when that name is taken, as by another cockpit in the same repository."""
    return f"{branch.partition('+')[0]}+{new_id()[:4]}"


def label_of(branch: str) -> str:
    """What tells it from cockpit's other branches."""
    return branch.removeprefix(branch_of(""))


def owner_of(branch: str) -> str:
    """The task, run or pane that it is named after."""
    return label_of(branch).partition("+")[0]


def is_own(branch: str, pane: str) -> bool:
    """Whether it is for that pane's work outside any sent task."""
    return owner_of(branch) == pane
