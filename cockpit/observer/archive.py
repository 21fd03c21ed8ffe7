"""The reports that `down` leaves beside the shift's log."""

import shutil

from cockpit.core.paths import Paths, write_private
from cockpit.ledger import LedgerReader
from cockpit.observer.markdown import as_markdown
from cockpit.observer.page import as_page
from cockpit.observer.report import shift_report

KEPT_SHIFTS = 30


def file_reports(paths: Paths, shift: int) -> None:
    """Older shifts lose their files. Their reports can still be made from the ledger."""
    with LedgerReader(paths) as ledger:
        figures, folder = shift_report(ledger, paths, shift), paths.shift_files(shift)
    write_private(folder / "report.md", as_markdown(figures))
    write_private(folder / "report.html", as_page(figures))
    for old in folder.parent.iterdir():
        if old.name.isdigit() and int(old.name) <= shift - KEPT_SHIFTS:
            shutil.rmtree(old, ignore_errors=True)
