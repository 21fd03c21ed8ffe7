"""Whether the orchestrators orchestrated."""

from collections import Counter

from cockpit.core.records import COCKPIT, OBSERVER, Json, Pane, Task, Waiver
from cockpit.ledger import Event


def delegation(
    panes: list[Pane], tasks: list[Task], waivers: list[Waiver], events: list[Event]
) -> Json:
    leads = {pane.name for pane in panes if pane.duty == "delegates"}
    requests = [task for task in tasks if task.sender not in (COCKPIT, OBSERVER)]
    kinds = Counter(event.kind for event in events)
    return {
        "received": sum((task.pane or task.target) in leads for task in requests),
        "delegated": sum(task.sender in leads for task in requests),
        "waived": len(waivers),
        "denied": kinds["gate.denied"],
        "refused_waivers": kinds["gate.refused"],
        "violations": kinds["gate.violation"],
    }
