"""What became of a branch, in the words that every face uses."""

from cockpit.core.records import Json


def merged(outcome: Json) -> str:
    if not outcome["merged"]:
        return "That has been merged already."
    checked = "The check passed." if outcome["checks"] else "No check ran."
    return (
        f"Merged {', '.join(outcome['merged'])} into {outcome['into']}, "
        f"which is now at {outcome['commit'][:8]}. {checked}"
    )


def discarded(outcome: Json) -> str:
    branch, ref = outcome["discarded"], outcome["saved_as"]
    return f"Discarded {branch}. To get it back: git branch {branch} {ref}"
