"""The event log and the current task and pane rows. No other package knows SQL."""

from cockpit.ledger.reader import Event, LedgerReader, Shift, Usage
from cockpit.ledger.tasks import Assignment
from cockpit.ledger.writer import Ledger

__all__ = ["Assignment", "Event", "Ledger", "LedgerReader", "Shift", "Usage"]
