"""Transactions, and the events that each one announces once it is committed."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cockpit.core.paths import Paths
from cockpit.core.text import headline
from cockpit.ledger.reader import LedgerReader
from cockpit.ledger.rows import Event
from cockpit.ledger.texts import Texts


class Journal(LedgerReader):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self.texts = Texts(paths)
        self.subscribers: list[Callable[[Event], None]] = []
        self._unannounced: list[Event] = []
        self._is_durable: bool | None = None
        self._sql("PRAGMA temp_store = MEMORY")  # for savepoints
        latest = self.latest_shift()
        self.shift_id = latest.id if latest and latest.ended is None else None

    def redact(self, text: str) -> str:
        return self.texts.redact(text)

    def gist(self, text: str) -> str:
        """Redacted before it is cut: half a secret would not be recognised."""
        return headline(self.redact(text), 240)

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing. What is not `durable` survives a crash, but not a power cut.

        One inside another is a part of that, and as durable as that is.
        """
        if self.in_transaction:
            yield
            return
        if durable != self._is_durable:
            self._sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            self._is_durable = durable
        self._sql("BEGIN IMMEDIATE")
        try:
            yield
            self._sql("COMMIT")
        finally:
            events, self._unannounced = self._unannounced, []
            self._database.rollback()
        for event in events:
            for subscriber in list(self.subscribers):
                subscriber(event)

    @contextmanager
    def savepoint(self) -> Iterator[None]:
        """A part of a transaction that can fail by itself."""
        announced = len(self._unannounced)
        self._sql("SAVEPOINT part")
        try:
            yield
        except BaseException:
            del self._unannounced[announced:]
            if self.in_transaction:  # on a full disk, SQLite may have undone all of it
                self._sql("ROLLBACK TO part")
            raise
        self._sql("RELEASE part")

    @property
    def in_transaction(self) -> bool:
        return self._database.in_transaction

    async def until(self, is_news: Callable[[Event], bool]) -> None:
        """Returns after the next event that is news."""
        import asyncio  # commands that only read the ledger do without it

        heard = asyncio.Event()

        def hear(event: Event) -> None:
            if is_news(event):
                heard.set()

        self.subscribers.append(hear)
        try:
            await heard.wait()
        finally:
            self.subscribers.remove(hear)

    def record(
        self,
        kind: str,
        pane: str | None = None,
        task: str | None = None,
        detail: str | None = None,
        at: float | None = None,
    ) -> None:
        """Between shifts, an event goes to the last one."""
        fields = at or time.time(), kind, pane, task, detail and self.redact(detail)
        with self.transaction(durable=False):
            (number,) = self._sql(
                "INSERT INTO events (shift, at, kind, pane, task, detail) "
                "VALUES (?, ?, ?, ?, ?, ?) RETURNING number",
                self.shift_id or self.shift().id,
                *fields,
            )[0]
            self._unannounced.append(Event(*fields, number))
