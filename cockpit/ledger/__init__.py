"""The event log and the current task and pane rows. No other package knows SQL."""

from cockpit.ledger.reader import LedgerReader
from cockpit.ledger.rows import Bill, Event, Shift, Tally, Usage
from cockpit.ledger.tasks import Assignment
from cockpit.ledger.writer import Ledger

__all__ = ["Assignment", "Bill", "Event", "Ledger", "LedgerReader", "Shift", "Tally", "Usage"]
