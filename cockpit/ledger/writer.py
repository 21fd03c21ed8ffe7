"""Changes to the ledger. The supervisor is the only process that makes them."""

import json
import shutil
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths, write_private
from cockpit.core.records import Json, Pane, Task
from cockpit.core.secrets import Redactor
from cockpit.core.states import NEXT_STATES, TaskState
from cockpit.ledger import database
from cockpit.ledger.reader import Event, LedgerReader, Usage


@dataclass(frozen=True)
class Assignment:
    """The task that a pane has in hand."""

    task: Task
    attempt: str | None
    """Names the delivery. None if the human typed the task."""
    stopping: TaskState | None = None
    """The state that it will end in, once its agent has been interrupted."""


class Ledger(LedgerReader):
    """Rows hold redacted text. Where that differs, the exact text is a private file."""

    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self.redact = Redactor()
        self.subscribers: list[Callable[[Event], None]] = []
        self._texts = paths.state / "texts"
        self._unannounced: list[Event] = []
        latest = self.latest_shift()
        self.shift_id = latest.id if latest and latest.ended is None else None

    @contextmanager
    def transaction(self, *, durable: bool = True) -> Iterator[None]:
        """All or nothing. What is not `durable` survives a crash, but not a power cut."""
        if self._database.in_transaction:
            yield
            return
        self._sql(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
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

    def open_shift(self, panes: list[Pane]) -> None:
        """Begin a shift, or go on with the one that was never closed."""
        with self.transaction():
            if self.shift_id is None:
                new = "INSERT INTO shifts (started) VALUES (?) RETURNING id"
                self.shift_id = self._sql(new, time.time())[0][0]
                self.record("shift.opened")
            for pane in panes:
                self._sql(
                    "INSERT INTO panes (shift, name, agent, tab, pool, route, cwd, state) "
                    "VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET "
                    "memory = iif(agent IS ?3 AND cwd = ?7, memory, '{}'), "
                    "agent = ?3, tab = ?4, pool = ?5, route = ?6, cwd = ?7",
                    *(self.shift_id, pane.name, pane.agent, pane.tab, pane.pool),
                    *(pane.route, pane.cwd, pane.state),
                )

    def close_shift(self) -> None:
        with self.transaction():
            self.record("shift.closed")
            self._sql("UPDATE shifts SET ended = ? WHERE id = ?", time.time(), self.shift_id)
            self._sql("UPDATE panes SET memory = '{}' WHERE shift = ?", self.shift_id)
        self.shift_id = None
        shutil.rmtree(self._texts, ignore_errors=True)

    def record(
        self, kind: str, pane: str | None = None, task: str | None = None, detail: str | None = None
    ) -> None:
        event = Event(time.time(), kind, pane, task, detail and self.redact(detail))
        with self.transaction(durable=False):
            self._sql(
                "INSERT INTO events (shift, at, kind, pane, task, detail) "
                "VALUES (?, ?, ?, ?, ?, ?)",
                self.shift_id,
                *vars(event).values(),
            )
            self._unannounced.append(event)

    def add_task(
        self,
        task_id: str,
        target: str,
        pane: str | None,
        sender: str,
        text: str,
        images: Sequence[str] = (),
    ) -> Task:
        assert self.shift_id
        stored = self._put_aside(f"{task_id}.text", text)
        for number, image in enumerate(map(Path, images), start=1):
            self._keep(f"{task_id}.images/{number:02}{image.suffix.lower()}", image.read_bytes())
        private = stored != text or bool(images)
        now = time.time()
        with self.transaction():
            self._sql(
                "INSERT INTO tasks (id, shift, target, pane, sender, state, text, private, "
                "created) VALUES (?, ?, ?, ?, ?, 'queued', ?, ?, ?)",
                *(task_id, self.shift_id, target, pane, sender, stored, private, now),
            )
            self.record("task.queued", pane, task_id)
        return Task(task_id, self.shift_id, target, pane, sender, TaskState.QUEUED, text, now)

    def move(
        self, task: Task, state: TaskState, *, answer: str | None = None, error: str | None = None
    ) -> Task:
        """The one way that a task's state changes."""
        now = time.time()
        with self.transaction(durable=state.final):
            was = TaskState(self._sql("SELECT state FROM tasks WHERE id = ?", task.id)[0][0])
            if state not in NEXT_STATES.get(was, ()):
                raise CockpitError(f"Task {task.id} is {was}, and cannot become {state}.")
            verdict = "unverified" if state is TaskState.DONE else None
            self._sql(
                "UPDATE tasks SET state = ?, answer = ?, error = ?, verdict = ?, ended = ? "
                "WHERE id = ?",
                state,
                answer and self._put_aside(f"{task.id}.answer", answer),
                (error and state.final and self.redact(error)) or None,
                *(verdict, now if state.final else None, task.id),
            )
            self.record(f"task.{state}", task.pane, task.id, error)
        return replace(task, state=state)

    def assign(self, task: Task, pane: str, attempt: str | None) -> Assignment:
        now = time.time()
        with self.transaction():
            self._sql(
                "UPDATE tasks SET pane = ?, attempt = ?, started = ? WHERE id = ?",
                *(pane, attempt, now, task.id),
            )
            if attempt is None:  # a typed prompt may be answered before cockpit hears of it
                self._sql(
                    "UPDATE usage SET task = ?1 WHERE task IS NULL AND pane = ?2 AND shift = ?3 "
                    "AND at > (SELECT coalesce(max(ended), 0) FROM tasks WHERE pane = ?2)",
                    *(task.id, pane, self.shift_id),
                )
        return Assignment(replace(task, pane=pane, started=now), attempt)

    def unassign(self, task: Task) -> None:
        """Put a task that is `queued` back where any pane of its target can take it."""
        with self.transaction():
            self._sql(
                "UPDATE tasks SET pane = iif(pane = target, pane, NULL), attempt = NULL, "
                "started = NULL WHERE id = ?",
                task.id,
            )
            self.record("task.returned", task.pane, task.id)

    def ask_to_stop(self, task: Task, ending: TaskState) -> None:
        with self.transaction():
            self._sql("UPDATE tasks SET stopping = ? WHERE id = ?", ending, task.id)
            self.record("task.stopping", task.pane, task.id, ending)

    def assignment(self, pane: str) -> Assignment | None:
        for task_id, attempt, stopping in self._sql(
            "SELECT id, attempt, stopping FROM tasks INDEXED BY open_tasks "
            "WHERE ended IS NULL AND started IS NOT NULL AND pane = ?",
            pane,
        ):
            task = self.exact(self.task(task_id))
            return Assignment(task, attempt, stopping and TaskState(stopping))
        return None

    def next_task(self, targets: Iterable[str]) -> Task | None:
        """The oldest task that waits for any of these panes and pools."""
        heads = [head for target in targets if (head := self.first_in_queue(target))]
        return self.exact(self.task(min(heads)[1])) if heads else None

    def first_in_queue(self, target: str) -> tuple[int, str] | None:
        rows = self._sql(
            "SELECT number, id FROM tasks WHERE target = ? AND ended IS NULL AND started IS NULL "
            "ORDER BY number LIMIT 1",
            target,
        )
        return (rows[0][0], rows[0][1]) if rows else None

    def queue_lengths(self) -> dict[str, int]:
        rows = self._sql(
            "SELECT target, count(*) FROM tasks WHERE ended IS NULL AND started IS NULL GROUP BY 1"
        )
        return {row[0]: row[1] for row in rows}

    def exact(self, task: Task) -> Task:
        """With the text and answer as they really were, for as long as those are kept."""
        if not self._texts.exists():
            return task
        for field in ("text", "answer"):
            with suppress(FileNotFoundError):
                kept: Json = {field: (self._texts / f"{task.id}.{field}").read_bytes().decode()}
                task = replace(task, **kept)
        return replace(task, images=sorted(map(str, self._texts.glob(f"{task.id}.images/[0-9]*"))))

    def is_incomplete(self, task: Task) -> bool:
        """Whether it had secrets or images, which went with its shift."""
        private = self._sql("SELECT private FROM tasks WHERE id = ?", task.id)[0][0]
        return bool(private) and task.shift != self.shift_id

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

    def remember(self, pane: str, memory: Json) -> None:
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
                    "(SELECT iif(ended < ?2, NULL, id) FROM tasks "
                    "WHERE pane = ?3 AND started <= ?2 ORDER BY started DESC LIMIT 1))",
                    self.shift_id,
                    *vars(usage).values(),
                )
            if offset is not None:
                self._sql("UPDATE shifts SET usage_offset = ? WHERE id = ?", offset, self.shift_id)

    def _put_aside(self, name: str, text: str) -> str:
        """Return the text redacted, and keep it whole in a private file if that changed it."""
        redacted = self.redact(text)
        if redacted != text:
            self._keep(name, text.encode())
        return redacted

    def _keep(self, name: str, content: bytes) -> None:
        try:
            write_private(self._texts / name, content, durable=True)
        except OSError as error:
            raise database.explain(error, self._path) from error
