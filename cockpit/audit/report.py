"""The audit's report, in Markdown."""

from collections.abc import Iterator

from cockpit.audit.bugs import BugLedger
from cockpit.audit.records import Cell
from cockpit.core.text import headline

REPORT = "audit/REPORT.md"


def in_markdown(ledger: BugLedger, passing: int, gaps: list[str], cells: list[Cell]) -> str:
    return "\n".join(_lines(ledger, passing, gaps, cells)) + "\n"


def _lines(ledger: BugLedger, passing: int, gaps: list[str], cells: list[Cell]) -> Iterator[str]:
    still_open = sum(bug.state == "open" for bug in ledger.bugs)
    yield "# Audit report\n"
    yield f"Open bugs: {still_open}. Fixed: {len(ledger.bugs) - still_open}. "
    yield f"Findings rejected: {len(ledger.rejected)}. Baseline tests that pass: {passing}."
    if gaps:
        yield "\n## Gaps in the audit itself\n"
        yield from (f"- {headline(gap, 400)}" for gap in gaps)
    if ledger.bugs:
        yield "\n## Bugs\n"
    for bug in ledger.bugs:
        facts = f"{bug.severity}, {bug.state}"
        yield f"- {bug.id} ({facts}): {headline(bug.title, 200)}. See {', '.join(bug.findings)}"
    if cells:
        yield "\n## Coverage\n"
    for cell in cells:
        line = f"- {cell.surface}, {cell.area}: {cell.state} by {cell.by}. {cell.note}"
        yield headline(line, 300)
