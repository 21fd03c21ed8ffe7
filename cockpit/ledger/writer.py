"""Changes to the ledger. The supervisor is the only process that makes them."""

import json
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from cockpit.core.records import Branch, Json, Pane, Waiver
from cockpit.ledger.rows import Usage
from cockpit.ledger.runs import RunBook

if TYPE_CHECKING:
    from cockpit.ledger.group import GroupCommit


class Ledger(RunBook):
    @cached_property
    def group(self) -> "GroupCommit":
        from cockpit.ledger.group import GroupCommit  # readers do without asyncio

        return GroupCommit(self)

    def open_shift(self, panes: list[Pane]) -> None:
        """Begin a shift, or go on with the one that was never closed."""
        with self.transaction():
            if self.shift_id is None:
                new = "INSERT INTO shifts (started) VALUES (?) RETURNING id"
                self.shift_id = self._sql(new, time.time())[0][0]
                self.record("shift.opened")
            for pane in panes:
                self._sql(
                    "INSERT INTO panes (shift, name, agent, tab, pool, route, cwd, role, duty, "
                    "state) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
                    "memory = iif(agent IS ?3 AND cwd = ?7, memory, '{}'), "
                    "agent = ?3, tab = ?4, pool = ?5, route = ?6, cwd = ?7, role = ?8, duty = ?9",
                    *(self.shift_id, pane.name, pane.agent, pane.tab, pane.pool),
                    *(pane.route, pane.cwd, pane.role, pane.duty, pane.state),
                )

    def lose_shift(self) -> None:
        """The open shift has been found with nothing running. Its clock stopped with it."""
        shift = self.shift()
        if shift.lost is None:
            with self.transaction():
                last = self.totals.last_sign_of_life(shift.id)
                self._sql("UPDATE shifts SET lost = ? WHERE id = ?", last, shift.id)
                self.record("shift.lost", at=last)

    def resume_shift(self) -> None:
        if (lost := self.shift().lost) is not None:
            with self.transaction():
                update = "UPDATE shifts SET lost = NULL, outage = outage + ? WHERE id = ?"
                self._sql(update, time.time() - lost, self.shift_id)
                self.record("shift.resumed")

    def close_shift(self) -> None:
        with self.transaction():
            self.record("shift.closed")
            self._sql("UPDATE shifts SET ended = ? WHERE id = ?", time.time(), self.shift_id)
            self._sql("UPDATE panes SET memory = '{}' WHERE shift = ?", self.shift_id)
        self.shift_id = None
        self.texts.delete()

    def save_pane(self, pane: Pane) -> None:
        with self.transaction(durable=False):
            self._sql(
                "UPDATE panes SET state = ?, reason = ?, exit_code = ? "
                "WHERE shift = ? AND name = ?",
                *(pane.state, pane.reason and self.redact(pane.reason), pane.exit_code),
                *(self.shift_id, pane.name),
            )
            self.record(f"pane.{pane.state}", pane.name, pane.task, pane.reason)

    def memory(self, pane: str) -> Json:
        """What a pane needs to carry on after the supervisor has been restarted."""
        query = "SELECT memory FROM panes WHERE shift = ? AND name = ?"
        return dict(json.loads(self._sql(query, self.shift_id, pane)[0][0]))

    def remember(self, pane: str, memory: Mapping[str, object]) -> None:
        with self.transaction(durable=False):
            update = "UPDATE panes SET memory = ? WHERE shift = ? AND name = ?"
            self._sql(update, json.dumps(memory), self.shift_id, pane)

    def usage_offset(self) -> int:
        return int(self._sql("SELECT usage_offset FROM shifts WHERE id = ?", self.shift_id)[0][0])

    def add_usage(self, requests: Iterable[Usage], offset: int | None = None) -> None:
        """Bill each request to the task that its pane had in hand when the request began."""
        with self.transaction(durable=False):
            for usage in requests:
                self._sql(
                    "INSERT INTO usage (shift, at, pane, model, tokens_in, tokens_out, cost_usd, "
                    "source, task) VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, "
                    "(SELECT iif(ended < ?2, NULL, task) FROM turns "
                    "WHERE pane = ?3 AND started <= ?2 ORDER BY started DESC LIMIT 1))",
                    self.shift_id,
                    *(usage.at, usage.pane, usage.model, usage.tokens_in, usage.tokens_out),
                    *(usage.cost_usd, usage.source),
                )
            if offset is not None:
                self._sql("UPDATE shifts SET usage_offset = ? WHERE id = ?", offset, self.shift_id)

    def save_prices(self, prices: dict[str, tuple[float, float]]) -> None:
        with self.transaction(durable=False):
            for model, price in prices.items():
                self._sql("REPLACE INTO prices VALUES (?, ?, ?, ?)", self.shift_id, model, *price)

    def save_narrative(self, shift: int, author: str, text: str) -> None:
        with self.transaction():
            insert = "REPLACE INTO narratives VALUES (?, ?, ?, ?)"
            self._sql(insert, shift, time.time(), author, self.redact(text))
            self.record("observer.narrated", detail=f"{author}, on shift {shift}")

    def add_waiver(self, waiver: Waiver) -> None:
        with self.transaction():
            self._sql(
                "INSERT INTO waivers VALUES (?, ?, ?, ?, ?, ?)",
                *(self.shift_id, waiver.pane, waiver.task, self.redact(waiver.reason)),
                *(json.dumps([*map(self.redact, waiver.paths)]), self.redact(waiver.note)),
            )
            detail = f"{waiver.reason}: {', '.join(waiver.paths)}: {waiver.note}"
            self.record("gate.waived", waiver.pane, waiver.task, detail)

    def bind_waivers(self, pane: str, task_id: str) -> None:
        """Those that were given while the pane had no task."""
        update = "UPDATE waivers SET task = ? WHERE shift = ? AND pane = ? AND task IS NULL"
        with self.transaction(durable=False):
            self._sql(update, task_id, self.shift_id, pane)

    def save_branch(self, branch: Branch) -> None:
        with self.transaction():
            self._sql(
                "INSERT INTO branches VALUES (?1, ?2, ?3, ?4) "
                "ON CONFLICT DO UPDATE SET pane = ?2, head = ?4",
                *_columns(branch),
            )

    def land(self, branch: Branch, how: str) -> None:
        """`how` is `merged` or `discarded`."""
        with self.transaction():
            self._sql("DELETE FROM branches WHERE name = ?", branch.name)
            tasks = self.tasks_on(branch.name)
            for task in tasks:
                self.amend(task.id, landed=how)
            last = tasks[-1].id if tasks else None
            self.record(f"branch.{how}", branch.pane, last, branch.name)

    def position(self, pane: str) -> Branch | None:
        """Where the pane's worktree is. That branch need not hold any work, or exist."""
        rows = self._sql("SELECT name, pane, onto, head FROM positions WHERE pane = ?", pane)
        return Branch(*rows[0]) if rows else None

    def set_position(self, pane: str, position: Branch | None) -> None:
        with self.transaction(durable=position is None):
            self._sql("DELETE FROM positions WHERE pane = ?", pane)
            if position:
                self._sql("INSERT INTO positions VALUES (?, ?, ?, ?)", *_columns(position))


def _columns(branch: Branch) -> tuple[str | None, ...]:
    return branch.name, branch.pane, branch.onto, branch.head
