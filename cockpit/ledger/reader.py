"""Questions to the ledger. Any process may ask them, whether or not a supervisor runs."""

import json
import sqlite3
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from cockpit.core.errors import BadInput, NotRunning
from cockpit.core.paths import Paths
from cockpit.core.records import Branch, Json, Pane, Run, StepRecord, Task, Turn, Waiver
from cockpit.core.states import PaneState, TaskState, TurnKind
from cockpit.ledger import database
from cockpit.ledger.rows import Event, Shift, Usage
from cockpit.ledger.totals import Totals

# A sum of costs is unknown if any one of them is.
_TASKS = """
    SELECT id, shift, target, pane, sender, state, text, created, started, ended, answer, error,
        verdict, note, evidence, open_points, parent, continues, branch, base, "commit", landed,
        "check", check_result, repairs, escalations, found, read, fresh, onto, writes, conflicts,
        title, lesson, confined, redacts,
        (SELECT sum(tokens_in) FROM usage WHERE task = id) AS tokens_in,
        (SELECT sum(tokens_out) FROM usage WHERE task = id) AS tokens_out,
        (SELECT iif(count(*) = count(cost_usd), sum(cost_usd), NULL) FROM usage WHERE task = id)
            AS cost_usd,
        (SELECT min(source) FROM usage WHERE task = id) AS tokens_from
    FROM tasks
"""
_RUNS = """
    SELECT id, shift, flow, state, created, ended, goal, result, error, (
        SELECT iif(count(*) = count(cost_usd), total(cost_usd), NULL) FROM (
            SELECT usage.cost_usd FROM steps LEFT JOIN usage USING (task)
            WHERE run = id AND steps.task IS NOT NULL
            UNION ALL SELECT cost_usd FROM steps
            WHERE run = id AND role IS NOT NULL AND text IS NOT NULL AND state = 'done'
        )
    ) AS cost_usd
    FROM runs
"""
_STEPS = """
    SELECT number, name, state, role, target, task, started, ended, expect, cost_usd, text, result,
        error, exhausted
    FROM steps
"""
_TURNS = """
    SELECT number, task, kind, target, pane, state, attempt, started, ended, text, answer, error,
        again, saved
    FROM turns
"""


class LedgerReader:
    def __init__(self, paths: Paths) -> None:
        self._path = paths.ledger
        self._database = database.connect(paths.ledger)
        self.totals = Totals(self._sql)

    @classmethod
    def existing(cls, paths: Paths) -> Self:
        if not paths.ledger.exists():
            raise NotRunning(f"No cockpit has run in {paths.root}. Start one: cockpit up")
        return cls(paths)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._database.close()

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """Several questions, all answered as of one moment."""
        self._sql("BEGIN")
        try:
            yield
        finally:
            self._database.rollback()

    def latest_shift(self) -> Shift | None:
        return next(iter(self._shifts("ORDER BY id DESC LIMIT 1")), None)

    def shifts(self) -> list[Shift]:
        return self._shifts("ORDER BY id")

    def shift(self, number: int | None = None) -> Shift:
        """The shift of that number, or the latest."""
        if (latest := self.latest_shift()) is None:
            raise NotRunning("No shift has run here. Start one: cockpit up")
        if number is None:
            return latest
        if not 1 <= number <= latest.id:
            raise BadInput(f"There is no shift {number}. Choose from 1 to {latest.id}.")
        return self._shifts("WHERE id = ?", number)[0]

    def find_task(self, task_id: str) -> Task | None:
        return next(iter(self._tasks("WHERE id = ?", task_id)), None)

    def task(self, start_of_id: str) -> Task:
        found = self._tasks("WHERE id BETWEEN ?1 AND ?1 || '~' ORDER BY id LIMIT 2", start_of_id)
        if not found or not start_of_id:
            raise BadInput(f"There is no task {start_of_id}. List them: cockpit tasks")
        if len(found) > 1 and found[0].id != start_of_id:
            raise BadInput(f"Several tasks start with {start_of_id!r}. Give more of the id.")
        return found[0]

    def facts(self, task_id: str, *fields: str) -> sqlite3.Row:
        """A few fields as they are stored. A whole task takes many times as long to read."""
        columns = ", ".join(f'"{field}"' for field in fields)
        return self._sql(f"SELECT {columns} FROM tasks WHERE id = ?", task_id)[0]

    def tasks(
        self, shift: int, words: Sequence[str] = (), last: int = -1, **among: Sequence[str]
    ) -> list[Task]:
        """The `last` of those that say all the `words`, and have one of the values in `among`."""
        tests, values = ["shift = ?"], list[object]([shift])
        for field, wanted in among.items():
            if wanted:
                tests.append(f"{field} IN (SELECT value FROM json_each(?))")
                values.append(json.dumps(wanted))
        tests += ["says(?, id, title, text, answer, error)"] * len(words)
        clauses = f"WHERE {' AND '.join(tests)} ORDER BY number DESC LIMIT ?"
        return self._tasks(clauses, *values, *words, last)[::-1]

    def latest_tasks(self, start_of_id: str) -> list[Task]:
        """Of any shift, the newest first."""
        return self._tasks("WHERE instr(id, ?) = 1 ORDER BY number DESC LIMIT 30", start_of_id)

    def open_tasks(self, first: int = -1) -> list[Task]:
        clauses = "INDEXED BY open_tasks WHERE ended IS NULL ORDER BY number LIMIT ?"
        return self._tasks(clauses, first)

    def children(self, task_id: str) -> list[Task]:
        return self._tasks("WHERE parent = ? ORDER BY number", task_id)

    def tasks_on(self, branch: str) -> list[Task]:
        """Those whose work is on it, and has been neither merged nor discarded."""
        clauses = 'WHERE branch = ? AND "commit" IS NOT NULL AND landed IS NULL ORDER BY number'
        return self._tasks(clauses, branch)

    def turns(self, task_id: str) -> list[Turn]:
        return self._turns("WHERE task = ? ORDER BY number", task_id)

    def turns_of_shift(self, shift: int) -> list[Json]:
        """Where and when each turn ran that has begun. Their texts may be large."""
        rows = self._sql(
            "SELECT task, kind, pane, started, ended FROM turns WHERE started IS NOT NULL "
            "AND task IN (SELECT id FROM tasks WHERE shift = ?) ORDER BY number",
            shift,
        )
        return list(_named(rows))

    def violations(self, task_id: str) -> int:
        query = "SELECT count(*) FROM events WHERE kind = 'gate.violation' AND task = ?"
        return int(self._sql(query, task_id)[0][0])

    def find_run(self, run_id: str) -> Run | None:
        return next(iter(self._runs("WHERE id = ?", run_id)), None)

    def run(self, start_of_id: str) -> Run:
        found = self._runs("WHERE id BETWEEN ?1 AND ?1 || '~' LIMIT 2", start_of_id)
        if len(found) != 1:
            problem = "Several runs start with" if found else "There is no run"
            raise BadInput(f"{problem} {start_of_id}. List them: cockpit runs")
        return found[0]

    def runs(self, shift: int) -> list[Run]:
        return self._runs("WHERE shift = ? ORDER BY created", shift)

    def latest_runs(self) -> list[Run]:
        return self._runs("ORDER BY created DESC LIMIT 20")[::-1]

    def was_discarded(self, branch: str) -> bool:
        query = "SELECT 1 FROM events WHERE kind = 'branch.discarded' AND detail = ?"
        return bool(self._sql(query, branch))

    def open_runs(self) -> list[str]:
        return [row[0] for row in self._sql("SELECT id FROM runs WHERE ended IS NULL")]

    def steps(self, run_id: str, under: str = "") -> list[StepRecord]:
        """Those whose names start with `under`."""
        clauses = "WHERE run = ?1 AND name BETWEEN ?2 AND ?2 || char(1114111) ORDER BY number"
        return self._steps(clauses, run_id, under)

    def branches(self) -> dict[str, Branch]:
        """By name. They outlast shifts."""
        rows = self._sql("SELECT name, pane, onto, head FROM branches ORDER BY rowid")
        return {row["name"]: Branch(*row) for row in rows}

    def waivers(self, shift: int) -> list[Waiver]:
        rows = self._sql(
            "SELECT pane, task, reason, paths, note FROM waivers WHERE shift = ?", shift
        )
        return [Waiver(**{**dict(row), "paths": json.loads(row["paths"])}) for row in rows]

    def panes(self, shift: int) -> list[Pane]:
        rows = self._sql(
            "SELECT name, agent, tab, pool, route, cwd, role, duty, state, reason, exit_code "
            "FROM panes WHERE shift = ? ORDER BY rowid",
            shift,
        )
        return [Pane(**{**dict(row), "state": PaneState(row["state"])}) for row in rows]

    def events(self, shift: int, after: int = 0, but: str = "") -> list[Event]:
        """`but` is a glob for kinds to leave out."""
        rows = self._sql(
            "SELECT at, kind, pane, task, detail, number FROM events "
            "WHERE shift = ? AND number > ? AND kind NOT GLOB ? ORDER BY number",
            *(shift, after, but),
        )
        return [Event(*row) for row in rows]

    def last_event(self, shift: int) -> int:
        return int(self._sql("SELECT max(number) FROM events WHERE shift = ?", shift)[0][0] or 0)

    def usage(self, shift: int) -> list[Usage]:
        columns = "at, pane, model, tokens_in, tokens_out, cost_usd, source"
        rows = self._sql(f"SELECT {columns} FROM usage WHERE shift = ?", shift)
        return [Usage(*row) for row in rows]

    def _shifts(self, clauses: str, *values: object) -> list[Shift]:
        rows = self._sql(f"SELECT id, started, ended, lost, outage FROM shifts {clauses}", *values)
        return [Shift(*row) for row in rows]

    def _tasks(self, clauses: str, *values: object) -> list[Task]:
        rows = self._sql(_TASKS + clauses, *values)
        return [_task(row) for row in _named(rows)]

    def _runs(self, clauses: str, *values: object) -> list[Run]:
        return [
            Run(**{**dict(row), "state": TaskState(row["state"])}, steps=self.steps(row["id"]))
            for row in self._sql(_RUNS + clauses, *values)
        ]

    def _steps(self, clauses: str, *values: object) -> list[StepRecord]:
        return [
            StepRecord.from_json({**dict(row), "result": json.loads(row["result"] or "null")})
            for row in self._sql(_STEPS + clauses, *values)
        ]

    def _turns(self, clauses: str, *values: object) -> list[Turn]:
        return [
            Turn(**{**row, "kind": TurnKind(row["kind"]), "state": TaskState(row["state"])})
            for row in _named(self._sql(_TURNS + clauses, *values))
        ]

    def _sql(self, statement: str, *values: object) -> list[sqlite3.Row]:
        try:
            return self._database.execute(statement, values).fetchall()
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise database.explain(error, self._path) from error


def _task(row: Json) -> Task:
    for key in ("read", "writes", "redacts", "conflicts"):
        row[key] = row[key] and json.loads(row[key])
    for key in ("fresh", "confined"):
        row[key] = bool(row[key])
    row["state"] = TaskState(row["state"])
    return Task(**row)


def _named(rows: list[sqlite3.Row]) -> Iterator[Json]:
    """Faster than `dict(row)`, which searches the columns for each name."""
    # Keyword arguments that are not interned are compared letter by letter with each parameter.
    names = [*map(sys.intern, rows[0].keys())] if rows else []
    return (dict(zip(names, row, strict=True)) for row in rows)
