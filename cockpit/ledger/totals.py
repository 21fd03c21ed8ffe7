"""What the ledger has on a shift as a whole. Sums are left to SQLite."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable

from cockpit.core.records import Json
from cockpit.ledger.rows import Bill, Tally

_BILL = "pane, model, source, max(at), count(*), sum(tokens_in), sum(tokens_out), sum(cost_usd)"


class Totals:
    def __init__(self, sql: Callable[..., list[sqlite3.Row]]) -> None:
        self._sql = sql

    def last_sign_of_life(self, shift: int) -> float:
        rows = self._sql(
            "SELECT max(started, coalesce((SELECT max(at) FROM usage WHERE shift = ?1), 0), "
            "(SELECT at FROM events WHERE shift = ?1 ORDER BY number DESC LIMIT 1)) "
            "FROM shifts WHERE id = ?1",
            shift,
        )
        return float(rows[0][0])

    def tasks(self, shift: int) -> int:
        return int(self._sql("SELECT count(*) FROM tasks WHERE shift = ?", shift)[0][0])

    def tallies(self, shift: int) -> list[Tally]:
        rows = self._sql(
            "SELECT sender, coalesce(pane, target), state, verdict, count(*) FROM tasks "
            "WHERE shift = ? GROUP BY 1, 2, 3, 4",
            shift,
        )
        return [Tally(*row) for row in rows]

    def event_counts(self, shift: int) -> dict[str, int]:
        rows = self._sql("SELECT kind, count(*) FROM events WHERE shift = ? GROUP BY 1", shift)
        return {row[0]: row[1] for row in rows}

    def bills(self, shift: int, step: float | None = None) -> list[Bill]:
        """By pane and model, and with `step` also by periods of that many seconds."""
        rows = self._sql(
            f"SELECT {_BILL} FROM usage WHERE shift = ? "
            "GROUP BY 1, 2, 3, cost_usd IS NULL, CAST(at / ? AS INTEGER) ORDER BY 4",
            *(shift, step),
        )
        return [Bill(*row) for row in rows]

    def bills_by_task(self, shift: int) -> dict[str | None, list[Bill]]:
        """Under None is what was spent outside any task."""
        rows = self._sql(
            f"SELECT task, {_BILL} FROM usage WHERE shift = ? "
            "GROUP BY 1, 2, 3, 4, cost_usd IS NULL",
            shift,
        )
        bills: dict[str | None, list[Bill]] = defaultdict(list)
        for task, *sums in rows:
            bills[task].append(Bill(*sums))
        return bills

    def prices(self, shift: int) -> dict[str, tuple[float, float]]:
        """USD for a token in and for one out, of each model whose price that shift knew."""
        rows = self._sql("SELECT model, token_in, token_out FROM prices WHERE shift = ?", shift)
        return {row[0]: (row[1], row[2]) for row in rows}

    def narrative(self, shift: int) -> Json | None:
        rows = self._sql("SELECT at, author, text FROM narratives WHERE shift = ?", shift)
        return dict(rows[0]) if rows else None
