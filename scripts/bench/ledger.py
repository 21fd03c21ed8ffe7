"""Commands on a ledger of 100,000 tasks, beside the same on an empty one."""

import sqlite3
from collections.abc import Callable
from contextlib import closing

from cockpit.core.paths import write_private
from cockpit.observer.log import MARK
from scripts.bench.timing import command, medians, row
from tests.harness import Project, lines_pane
from tests.harness.shifts import many_tasks

TASKS, _WRITTEN = 100_000, 1000
_NOISE = 1.1


def ledger(rounds: int) -> None:
    """The tasks are in the open shift."""
    _compare(rounds, "in this shift", is_open=True)


def old_ledger(rounds: int) -> None:
    _compare(rounds, "in an earlier shift", is_open=False)


def fill(project: Project, count: int, *, is_open: bool = False) -> None:
    """One shift. Its first tasks are recorded as usual, and the rest are copies of them."""
    many_tasks(project.paths, _WRITTEN)
    with closing(sqlite3.connect(project.paths.ledger)) as file, file:
        for table, key in {
            "tasks": "id",
            "turns": "task",
            "events": "task",
            "usage": "task",
        }.items():
            names = [c[1] for c in file.execute(f"PRAGMA table_info({table})") if c[1] != "number"]
            columns = ", ".join(f'"{name}"' for name in names)
            copied = columns.replace(f'"{key}"', f"? || {key}")
            insert = (
                f"INSERT INTO {table} ({columns}) SELECT {copied} FROM {table} WHERE rowid <= ?"
            )
            (last,) = file.execute(f"SELECT max(rowid) FROM {table}").fetchone()
            file.executemany(insert, [(str(n), last) for n in range(1, count // _WRITTEN)])
        if is_open:
            file.execute("UPDATE shifts SET ended = NULL")
            (logged,) = file.execute("SELECT max(number) FROM events").fetchone()
            write_private(project.paths.shift_files(1) / MARK, f"{logged} 0")


def _compare(rounds: int, where: str, *, is_open: bool) -> None:
    with Project() as empty, Project() as full:
        fill(full, TASKS, is_open=is_open)
        small, large = _works(empty), _works(full)
        for name in small:
            is_a_list = name.startswith(("`tasks", "`shifts"))
            ms = medians(1 if is_a_list else min(rounds, 9), small=small[name], large=large[name])
            most = _NOISE * ms["small"] if name in ("`status`", "`send lines hi`") else None
            row(f"{name}, {TASKS:,} tasks {where}", ms["large"], ms["small"], "none", at_most=most)


def _works(project: Project) -> dict[str, Callable[[], object]]:
    def restart() -> None:
        project.kill_supervisor()
        project.client.status()

    project.up(lines_pane())
    task = project.ask("lines", "hello").id
    lines = ["status", "send lines hi", "wait ID", "show ID", "tasks --all part_77.py", "shifts"]
    return {
        f"`{line}`": command(project, "cockpit", *line.replace("ID", task).split())
        for line in lines
    } | {"The supervisor's restart": restart}
