"""A shift's events as lines to read, and the file that has them."""

import asyncio
import logging
import os
from pathlib import Path

from cockpit.core.errors import StorageError
from cockpit.core.paths import Paths, write_private
from cockpit.core.text import headline, printable
from cockpit.ledger import Event, Ledger, LedgerReader
from cockpit.observer.wording import moment

LOG, MARK = "shift.log", ".logged"
LARGEST_LOG = 2 << 20
_GATHER_SECONDS = 0.2
_ROUTINE = {"pane.idle", "pane.busy", "task.sent", "turn.queued"}
_WIDE = 300

log = logging.getLogger(__name__)


def event_line(ledger: LedgerReader, event: Event) -> str:
    told = _TOLD.get(event.kind)
    detail = event.detail or (told(ledger, event.task) if told and event.task else "")
    when = moment(event.at, "%m-%d %H:%M:%S")
    columns = f"{when}  {event.kind:<18}  {event.pane or '':<12}  {event.task or '':<8}"
    return printable(f"{columns}  {headline(detail, _WIDE)}").rstrip()


def _asked(ledger: LedgerReader, task_id: str) -> str:
    sender, target, title, text = ledger.facts(task_id, "sender", "target", "title", "text")
    return f"{sender} to {target}: {headline(title or text, 200)}"


def _answered(ledger: LedgerReader, task_id: str) -> str:
    verdict, note, answer = ledger.facts(task_id, "verdict", "note", "answer")
    return f"{verdict} ({note}): {headline(answer or '', 200)}"


_TOLD = {"task.queued": _asked, "task.done": _answered}


class Logbook:
    """Follows the ledger a moment behind, outside the work of any task."""

    def __init__(self, paths: Paths, ledger: Ledger) -> None:
        self._paths, self._ledger = paths, ledger
        self._due: asyncio.TimerHandle | None = None
        self._has_failed = False
        ledger.subscribers.append(lambda event: self._soon())
        if ledger.shift_id:
            self._soon()

    def write(self) -> None:
        """All that is not yet in the file. What cannot be written is tried again with the next."""
        if not self._due:
            return
        self._due.cancel()
        self._due = None
        try:
            self._append(self._ledger.shift().id)
            self._has_failed = False
        except (OSError, StorageError) as error:
            if not self._has_failed:
                log.error("the shift's log cannot be written: %s", error)
            self._has_failed = True

    def _soon(self) -> None:
        self._due = self._due or asyncio.get_running_loop().call_later(_GATHER_SECONDS, self.write)

    def _append(self, shift: int) -> None:
        path = self._paths.shift_files(shift) / LOG
        last, size = _read_mark(mark := path.with_name(MARK))
        if not (events := self._ledger.events(shift, last)):
            return
        lines = (event_line(self._ledger, e) for e in events if e.kind not in _ROUTINE)
        text = "".join(f"{line}\n" for line in lines).encode(errors="replace")
        if len(text) > LARGEST_LOG:
            text = text[-LARGEST_LOG:].partition(b"\n")[2]
        if not path.exists() or size + len(text) > LARGEST_LOG:
            if path.exists():
                path.replace(path.with_name(f"{LOG}.1"))
            write_private(path, "")
        with path.open("ab") as file:
            # What lies past the mark was written just before a crash, and comes again now.
            size = file.truncate(min(size, os.fstat(file.fileno()).st_size)) + file.write(text)
        write_private(mark, f"{events[-1].number} {size}")


def _read_mark(path: Path) -> tuple[int, int]:
    """The last event that is in the log, and the log's size with it."""
    try:
        last, size = map(int, path.read_bytes().split())
    except (FileNotFoundError, ValueError):
        return 0, 0
    return last, size
