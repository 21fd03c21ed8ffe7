"""A shift in a few figures. They are sums, so a long list of shifts costs little."""

import time
from collections import Counter

from cockpit.core.paths import Paths
from cockpit.core.records import COCKPIT, OBSERVER, Json
from cockpit.ledger import LedgerReader, Shift
from cockpit.observer.costs import spent

HOUSEKEEPING = (COCKPIT, OBSERVER)
"""The senders of tasks that are no requests."""


def summary(ledger: LedgerReader, paths: Paths, shift: Shift) -> Json:
    requests = [
        tally for tally in ledger.totals.tallies(shift.id) if tally.sender not in HOUSEKEEPING
    ]
    states, verdicts = Counter[str](), Counter[str]()
    for tally in requests:
        states[tally.state] += tally.tasks
        if tally.verdict:
            verdicts[tally.verdict] += tally.tasks
    leads = {pane.name for pane in ledger.panes(shift.id) if pane.duty == "delegates"}
    kinds = Counter(ledger.totals.event_counts(shift.id))
    return {
        "shift": shift.id,
        **_life(ledger, paths, shift),
        "files": str(paths.shift_files(shift.id)),
        "counts": dict(states),
        "verdicts": dict(verdicts),
        "repairs": kinds["task.repair"],
        "escalations": kinds["task.escalated"],
        "delegation": {
            "received": sum(tally.tasks for tally in requests if tally.place in leads),
            "delegated": sum(tally.tasks for tally in requests if tally.sender in leads),
            "waived": kinds["gate.waived"],
            "denied": kinds["gate.denied"],
            "refused_waivers": kinds["gate.refused"],
            "violations": kinds["gate.violation"],
        },
        **spent(ledger.totals.bills(shift.id)),
    }


def _life(ledger: LedgerReader, paths: Paths, shift: Shift) -> Json:
    """`until` is where its clock stands: at its end, at its last sign of life, or now."""
    lost = shift.lost
    if not (lost or shift.ended or paths.shift.exists()):  # no supervisor has seen it since
        lost = ledger.totals.last_sign_of_life(shift.id)
    until = lost or shift.ended or time.time()
    return {
        "state": "crashed" if lost else "ended" if shift.ended else "running",
        "started": shift.started,
        "ended": shift.ended,
        "until": until,
        "seconds": round(until - shift.started - shift.outage, 3),
    }
