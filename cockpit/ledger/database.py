"""Opens the ledger's file, brings its format up to date, and explains what is wrong with it."""

import sqlite3
from pathlib import Path

from cockpit.core.errors import StorageError

# The format's version is the number of these that have been applied. Only ever append.
MIGRATIONS = [
    """
    CREATE TABLE shifts (
        id INTEGER PRIMARY KEY, started REAL NOT NULL, ended REAL,
        usage_offset INTEGER NOT NULL DEFAULT 0, lost REAL, outage REAL NOT NULL DEFAULT 0
    );
    CREATE TABLE narratives (
        shift INTEGER PRIMARY KEY, at REAL NOT NULL, author TEXT NOT NULL, text TEXT NOT NULL
    );
    CREATE TABLE prices (
        shift INTEGER NOT NULL, model TEXT NOT NULL, token_in REAL NOT NULL,
        token_out REAL NOT NULL, UNIQUE (shift, model)
    );
    CREATE TABLE panes (
        shift INTEGER NOT NULL, name TEXT NOT NULL, agent TEXT, tab TEXT NOT NULL, pool TEXT,
        route TEXT, cwd TEXT NOT NULL, role TEXT, duty TEXT,
        state TEXT NOT NULL, reason TEXT, exit_code INTEGER, memory TEXT NOT NULL DEFAULT '{}',
        UNIQUE (shift, name)
    );
    CREATE TABLE tasks (
        number INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, shift INTEGER NOT NULL,
        target TEXT NOT NULL, pane TEXT, sender TEXT NOT NULL, state TEXT NOT NULL,
        stopping TEXT, private INTEGER NOT NULL, collected INTEGER NOT NULL,
        created REAL NOT NULL, started REAL, ended REAL,
        parent TEXT, continues TEXT, branch TEXT, base TEXT, "commit" TEXT, landed TEXT,
        "check" TEXT, check_result TEXT,
        repairs INTEGER NOT NULL DEFAULT 0, escalations INTEGER NOT NULL DEFAULT 0,
        title TEXT, fresh INTEGER NOT NULL DEFAULT 0, onto TEXT, writes TEXT,
        confined INTEGER NOT NULL DEFAULT 0, redacts TEXT, conflicts TEXT, read TEXT,
        verdict TEXT, note TEXT, evidence TEXT, open_points TEXT, found TEXT, lesson TEXT,
        error TEXT, answer TEXT, text TEXT NOT NULL
    );
    CREATE INDEX tasks_of_shift ON tasks (shift);
    CREATE INDEX open_tasks ON tasks (number) WHERE ended IS NULL;
    CREATE INDEX uncollected ON tasks (sender) WHERE NOT collected;
    CREATE INDEX children ON tasks (parent) WHERE parent IS NOT NULL;
    CREATE INDEX tasks_of_branch ON tasks (branch) WHERE branch IS NOT NULL;
    CREATE TABLE turns (
        number INTEGER PRIMARY KEY AUTOINCREMENT, task TEXT NOT NULL, kind TEXT NOT NULL,
        rank INTEGER NOT NULL, target TEXT NOT NULL, pane TEXT, state TEXT NOT NULL, attempt TEXT,
        started REAL, ended REAL, again INTEGER NOT NULL DEFAULT 0,
        saved INTEGER NOT NULL DEFAULT 0, settled INTEGER NOT NULL DEFAULT 0,
        error TEXT, answer TEXT, text TEXT
    );
    CREATE INDEX turns_of_task ON turns (task);
    CREATE INDEX turns_of_pane ON turns (pane, started) WHERE started IS NOT NULL;
    CREATE INDEX open_turns ON turns (pane, target, rank, number) WHERE NOT settled;
    CREATE TABLE branches (
        name TEXT PRIMARY KEY, pane TEXT NOT NULL, onto TEXT, head TEXT NOT NULL
    );
    CREATE TABLE positions (
        name TEXT NOT NULL, pane TEXT PRIMARY KEY, onto TEXT, head TEXT NOT NULL
    );
    CREATE TABLE waivers (
        shift INTEGER NOT NULL, pane TEXT NOT NULL, task TEXT,
        reason TEXT NOT NULL, paths TEXT NOT NULL, note TEXT NOT NULL
    );
    CREATE TABLE runs (
        id TEXT PRIMARY KEY, shift INTEGER NOT NULL, flow TEXT NOT NULL, state TEXT NOT NULL,
        created REAL NOT NULL, ended REAL, error TEXT, result TEXT,
        goal TEXT NOT NULL, script TEXT NOT NULL
    );
    CREATE TABLE steps (
        number INTEGER PRIMARY KEY AUTOINCREMENT, run TEXT NOT NULL, name TEXT NOT NULL,
        state TEXT NOT NULL, role TEXT, target TEXT, task TEXT, started REAL, ended REAL,
        expect TEXT, cost_usd REAL, error TEXT, text TEXT, result TEXT,
        exhausted INTEGER NOT NULL DEFAULT 0, UNIQUE (run, name)
    );
    CREATE TABLE events (
        number INTEGER PRIMARY KEY, shift INTEGER NOT NULL, at REAL NOT NULL, kind TEXT NOT NULL,
        pane TEXT, task TEXT, detail TEXT
    );
    CREATE INDEX events_of_shift ON events (shift);
    CREATE INDEX violations ON events (task) WHERE kind = 'gate.violation';
    CREATE TABLE usage (
        shift INTEGER NOT NULL, at REAL NOT NULL, pane TEXT NOT NULL, task TEXT,
        model TEXT NOT NULL, tokens_in INTEGER NOT NULL, tokens_out INTEGER NOT NULL, cost_usd REAL,
        source TEXT NOT NULL
    );
    CREATE INDEX usage_of_task ON usage (task);
    CREATE INDEX usage_of_shift ON usage (shift);
    """,
]


def connect(path: Path) -> sqlite3.Connection:
    try:
        database = sqlite3.connect(path, isolation_level=None)
        database.row_factory = sqlite3.Row
        database.create_function("says", -1, _says)
        if _version(database, path) < len(MIGRATIONS):
            _migrate(database, path)
        return database
    except sqlite3.Error as error:
        raise explain(error, path) from error


def explain(error: sqlite3.Error | OSError, path: Path) -> StorageError:
    if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
        return StorageError(
            f"The ledger {path} is damaged ({error}). It has been left as it is.\n"
            "Restore it from a backup, or move it away to start an empty one."
        )
    return StorageError(
        f"The ledger {path} cannot be written ({error}), so this was not saved.\n"
        "Free some space on that disk, check its permissions, and try again."
    )


def _says(word: str, *texts: str | None) -> bool:
    """SQLite knows the case of ASCII letters only."""
    return word.casefold() in "\n".join(filter(None, texts)).casefold()


def _version(database: sqlite3.Connection, path: Path) -> int:
    version: int = database.execute("PRAGMA user_version").fetchone()[0]
    if version > len(MIGRATIONS):
        database.close()
        raise StorageError(
            f"The ledger {path} has format {version}, from a newer cockpit; this one knows "
            f"format {len(MIGRATIONS)}. It has been left as it is. Upgrade cockpit."
        )
    return version


def _migrate(database: sqlite3.Connection, path: Path) -> None:
    database.execute("PRAGMA journal_mode = WAL").fetchall()
    with database:
        database.execute("BEGIN IMMEDIATE")
        # Asked again under the lock: another process may have been first.
        for migration in MIGRATIONS[_version(database, path) :]:
            for statement in migration.split(";"):
                database.execute(statement)
        database.execute(f"PRAGMA user_version = {len(MIGRATIONS)}")
