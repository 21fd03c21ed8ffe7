"""What each reviewing role cost, and how often it sent work back."""

import re
from collections import Counter
from collections.abc import Sequence

from cockpit.core.records import Json, Pane, Task
from cockpit.core.states import TaskState
from cockpit.ledger import Bill
from cockpit.observer.costs import spent
from cockpit.observer.summary import HOUSEKEEPING

_FINDING = re.compile(
    r"^[ *_#`-]{0,8}review[ *_]{0,4}:[ *_`]{0,8}(approve|changes needed)", re.I | re.MULTILINE
)


def reviews(panes: Sequence[Pane], tasks: Sequence[Task], bills: Sequence[Bill]) -> list[Json]:
    rows = []
    for role in dict.fromkeys(pane.role for pane in panes if pane.duty == "reviews"):
        names = [pane.name for pane in panes if pane.role == role]
        findings = Counter(
            _finding(task.answer or "")
            for task in tasks
            if task.pane in names and task.state is TaskState.DONE
            if task.sender not in HOUSEKEEPING
        )
        rows.append(
            {
                "role": role,
                "panes": names,
                "reviews": findings.total(),
                "approved": findings["approve"],
                "sent_back": findings["changes needed"],
                **spent([bill for bill in bills if bill.pane in names]),
            }
        )
    return rows


def _finding(answer: str) -> str | None:
    """The last one counts: an answer may quote an earlier review."""
    return next((found.lower() for found in reversed(_FINDING.findall(answer))), None)
