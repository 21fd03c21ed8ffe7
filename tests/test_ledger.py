import asyncio
import sqlite3
from contextlib import closing
from functools import partial

import psutil
import pytest

from cockpit.core.errors import CockpitError, StorageError
from cockpit.core.paths import Paths
from cockpit.core.states import TaskState
from cockpit.ledger import Ledger, LedgerReader, database
from tests.harness import lines_pane, wait_for
from tests.harness.team import Latch, script_pane

needs_prlimit = pytest.mark.skipif(not hasattr(psutil.Process, "rlimit"), reason="needs Linux")


@pytest.fixture
def paths(tmp_path):
    paths = Paths(tmp_path, tmp_path)
    paths.state.mkdir()
    return paths


@pytest.fixture
def ledger(paths):
    with Ledger(paths) as ledger:
        ledger.open_shift([])
        yield ledger


def test_an_illegal_change_is_refused_and_leaves_no_event(ledger):
    task = ledger.add_task("one", "pane", "pane", "human", "text")
    with pytest.raises(CockpitError, match="queued, and cannot become done"):
        ledger.move(task, TaskState.DONE)
    ledger.move(task, TaskState.CANCELLED)
    with pytest.raises(CockpitError):
        ledger.move(task, TaskState.SENT)
    assert [e.kind for e in ledger.events(1)] == ["shift.opened", "task.queued", "task.cancelled"]


def test_subscribers_hear_only_of_what_was_committed(ledger):
    ledger.subscribers.append((heard := []).append)
    with pytest.raises(ZeroDivisionError), ledger.transaction():
        ledger.add_task("lost", "pane", "pane", "human", "text")
        raise ZeroDivisionError
    ledger.add_task("kept", "pane", "pane", "human", "text")
    assert [event.task for event in heard] == [task.id for task in ledger.tasks(1)] == ["kept"]


def test_a_migration_keeps_what_was_stored_and_is_all_or_nothing(ledger, paths, monkeypatch):
    ledger.add_task("old", "pane", "pane", "human", "text")
    known, added = database.MIGRATIONS, "ALTER TABLE tasks ADD COLUMN later TEXT"
    monkeypatch.setattr(database, "MIGRATIONS", [*known, f"{added}; NONSENSE"])
    with pytest.raises(StorageError):
        LedgerReader(paths)
    monkeypatch.setattr(database, "MIGRATIONS", [*known, added])
    with LedgerReader(paths) as migrated:
        assert migrated.task("old").text == "text"
        assert migrated._sql("PRAGMA user_version")[0][0] == len(known) + 1


def from_the_future(path):
    with closing(sqlite3.connect(path)) as file:
        file.execute("PRAGMA user_version = 999")


def scribbled_on(path):
    path.write_bytes(b"not a database" * 500)


def cut_short(path):
    path.write_bytes(path.read_bytes()[:5000])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(from_the_future, "newer cockpit"), (scribbled_on, "damaged"), (cut_short, "damaged")],
)
def test_a_ledger_that_cannot_be_used_is_named_and_left_alone(project, spoil, message):
    project.up(lines_pane())
    project.run("down")
    with closing(sqlite3.connect(project.paths.ledger)) as file:
        file.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    spoil(project.paths.ledger)
    before = project.paths.ledger.read_bytes()
    for command in (["up", "-d"], ["report"], ["tasks"]):
        assert message in project.run(*command, code=1).stderr
    assert project.paths.ledger.read_bytes() == before


@needs_prlimit
def test_with_no_room_nothing_is_acknowledged_and_nothing_is_lost(project):
    project.up(lines_pane(record="received"))
    running = project.client.send("lines", "say input('go on? ')")
    project.wait_for_task(running, "running")
    supervisor = psutil.Process(project.client.status().supervisor_pid)
    room = supervisor.rlimit(psutil.RLIMIT_FSIZE)
    supervisor.rlimit(psutil.RLIMIT_FSIZE, (0, room[1]))

    assert "not saved" in project.run("send", "lines", "refused", code=1).stderr
    project.client.keys("lines", "yes", "Enter")
    project.wait_for_state("lines", "unknown", "cannot be written")
    supervisor.rlimit(psutil.RLIMIT_FSIZE, room)
    assert project.wait(running).answer == "go on? yes\nyes"
    assert project.ask("lines", "after").state == "done"
    assert "refused" not in (project.root / "received").read_text()


def test_down_ends_the_agents_though_the_ledger_is_damaged(project):
    project.up(lines_pane())
    project.kill_supervisor()
    for file in project.paths.state.glob("ledger.db*"):
        scribbled_on(file)
    assert "damaged" in project.run("down", code=1).stderr
    wait_for(lambda: not project.processes(), "the last process to end")


def together(ledger, *changes):
    async def run():
        return await asyncio.gather(*map(ledger.group.run, changes), return_exceptions=True)

    return asyncio.run(run())


def test_changes_share_a_commit_and_one_that_fails_takes_no_other_along(ledger, paths):
    def add(name):
        ledger.add_task(name, "pane", "pane", "human", "text")
        with LedgerReader(paths) as outside:
            return outside.tasks(1)

    ledger.subscribers.append((heard := []).append)
    first, failed, last = together(
        ledger, lambda: add("a"), lambda: (add("b"), ledger.task("b"), 1 / 0), lambda: add("c")
    )
    assert first == last == [] and isinstance(failed, ZeroDivisionError)
    assert [event.task for event in heard] == [task.id for task in ledger.tasks(1)] == ["a", "c"]
    assert not ledger.find_task("b")


def test_a_full_disk_acknowledges_only_what_was_kept(ledger):
    ledger._sql("PRAGMA max_page_count = 100")
    texts = {"a": "small", "b": "large " * 100_000, "c": "small"}
    changes = (partial(ledger.add_task, n, "pane", "pane", "human", texts[n]) for n in texts)
    outcomes = together(ledger, *changes)
    assert isinstance(outcomes[1], StorageError)
    assert [each for each in outcomes if not isinstance(each, StorageError)] == ledger.tasks(1)


@needs_prlimit
def test_a_task_that_was_being_prepared_on_a_full_disk_runs_once_there_is_room(project):
    project.write(".gitignore", ".venv\n")
    project.write(".venv/python", "")  # so the check runs before the task
    project.up(script_pane(project, "worker"), check=(latch := Latch(project)).line)
    task = project.client.send("worker", "echo done")
    latch.wait_until_reached()
    supervisor = psutil.Process(project.client.status().supervisor_pid)
    room = supervisor.rlimit(psutil.RLIMIT_FSIZE)
    supervisor.rlimit(psutil.RLIMIT_FSIZE, (0, room[1]))
    latch.open()
    project.wait_for_state("worker", "unknown")
    supervisor.rlimit(psutil.RLIMIT_FSIZE, room)
    assert project.wait(task).answer == "done"
