"""The figures of one shift."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from cockpit.core.records import Json, Pane, Task
from cockpit.core.states import PaneState, TaskState
from cockpit.ledger import Event, LedgerReader, Usage
from cockpit.observer.delegation import delegation


def shift_report(ledger: LedgerReader, number: int | None = None) -> Json:
    shift = ledger.shift(number)
    tasks, usage, events = ledger.tasks(shift.id), ledger.usage(shift.id), ledger.events(shift.id)
    seconds = _seconds_in_each_state(events, shift.ended or time.time())
    return {
        "shift": shift.id,
        "started": shift.started,
        "ended": shift.ended,
        "counts": dict(Counter(task.state for task in tasks)),
        "tasks": [task.to_json() for task in tasks],
        "panes": [_pane(pane, tasks, usage, seconds[pane.name]) for pane in ledger.panes(shift.id)],
        "delegation": delegation(ledger.panes(shift.id), tasks, ledger.waivers(shift.id), events),
        **_spent(usage),
    }


def _pane(pane: Pane, tasks: list[Task], usage: list[Usage], seconds: dict[str, float]) -> Json:
    own = [task for task in tasks if task.pane == pane.name]
    return {
        "name": pane.name,
        "agent": pane.agent,
        "route": pane.route,
        "tasks": len(own),
        "done": sum(task.state is TaskState.DONE for task in own),
        "seconds": {state: round(seconds.get(state, 0), 3) for state in PaneState},
        **_spent([request for request in usage if request.pane == pane.name]),
    }


def _spent(usage: Sequence[Usage]) -> Json:
    """The cost is of what went through the proxy, and unknown if any one price is."""
    costs = [request.cost_usd for request in usage if request.source == "proxy"]
    known = [cost for cost in costs if cost is not None]
    is_known = len(known) == len(costs) and (costs or not usage)
    return {
        "tokens_in": sum(request.tokens_in for request in usage),
        "tokens_out": sum(request.tokens_out for request in usage),
        "tokens_from": " and ".join(sorted({request.source for request in usage})) or None,
        "cost_usd": round(sum(known), 9) if is_known else None,
    }


def _seconds_in_each_state(events: list[Event], end: float) -> dict[str, dict[str, float]]:
    seconds: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    until: dict[str, float] = {}
    for event in reversed(events):
        subject, _, state = event.kind.partition(".")
        if subject == "pane" and event.pane:
            seconds[event.pane][state] += until.get(event.pane, end) - event.at
            until[event.pane] = event.at
    return seconds
