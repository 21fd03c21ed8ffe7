"""Changes to tasks, and the queue of their turns."""

import json
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths
from cockpit.core.records import COCKPIT, HUMAN, Json, Task, Turn, is_run
from cockpit.core.states import NEXT_STATES, TaskState, TurnKind
from cockpit.ledger.journal import Journal
from cockpit.ledger.texts import NAMES

Record = TypeVar("Record", Task, Turn)

_OPEN = "INDEXED BY open_turns WHERE NOT settled"


@dataclass(frozen=True)
class Assignment:
    """The turn that a pane has in hand."""

    task: Task
    """With the turn's prompt as its text."""
    turn: Turn
    stopping: TaskState | None = None
    """The state that it will end in, once its agent has been interrupted."""
    spent: float = 0
    """The seconds of the task's earlier turns in this pane."""


class TaskBook(Journal):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self._reserved: set[int] = set()

    def add_task(
        self,
        task_id: str,
        target: str,
        pane: str | None,
        sender: str,
        text: str,
        images: Sequence[str] = (),
        **more: object,
    ) -> Task:
        """`more` are further fields of the task."""
        assert self.shift_id
        stored = self.texts.put_aside(f"{task_id}.text", text)
        self.texts.keep_images(task_id, images)
        private = stored != text or bool(images)
        with self.transaction():
            self._sql(
                "INSERT INTO tasks (id, shift, target, pane, sender, state, text, private, "
                "created, collected) VALUES (?, ?, ?, ?, ?, 'queued', ?, ?, ?, ?)",
                *(task_id, self.shift_id, target, pane, sender, stored, private, time.time()),
                sender in (HUMAN, COCKPIT) or is_run(sender),
            )
            self.amend(task_id, **{key: value for key, value in more.items() if value is not None})
            self._queue(task_id, TurnKind.TASK, pane or target, None)
            self.record("task.queued", pane, task_id)
        return _with(self.task(task_id), {"text": text})

    def amend(self, task_id: str, **fields: object) -> None:
        """Change anything of a task but its state."""

        def stored(key: str, value: object) -> object:
            if isinstance(value, str) and key not in NAMES:
                return self.texts.put_aside(f"{task_id}.{key}", value)
            return json.dumps(value) if isinstance(value, list) else value

        values = [stored(key, value) for key, value in fields.items()]
        if columns := ", ".join(f'"{key}" = ?' for key in fields):
            with self.transaction(durable=False):
                self._sql(f"UPDATE tasks SET {columns} WHERE id = ?", *values, task_id)

    def move(
        self, task: Task, state: TaskState, *, error: str | None = None, **fields: str | None
    ) -> Task:
        """The one way that a task's state changes."""
        now = time.time()
        with self.transaction(durable=state.final):
            was = TaskState(self.facts(task.id, "state")[0])
            if state not in NEXT_STATES.get(was, ()):
                raise CockpitError(f"Task {task.id} is {was}, and cannot become {state}.")
            ended = now if state.final else None
            self._sql("UPDATE tasks SET state = ?, ended = ? WHERE id = ?", state, ended, task.id)
            if state.final:
                self.amend(task.id, error=error, **fields)
                # A turn that was under way is left to be settled: it may have edits to save.
                self._sql(
                    "UPDATE turns SET state = ?, ended = iif(started, ?, NULL), "
                    "settled = started IS NULL WHERE task = ? AND ended IS NULL AND NOT settled",
                    *(state, now, task.id),
                )
            self.record(f"task.{state}", task.pane, task.id, error)
        return replace(task, state=state)

    def ask_to_stop(self, task: Task, ending: TaskState) -> None:
        with self.transaction():
            self.amend(task.id, stopping=ending)
            self.record("task.stopping", task.pane, task.id, ending)

    def stopping(self, task_id: str) -> TaskState | None:
        (ending,) = self.facts(task_id, "stopping")
        return TaskState(ending) if ending else None

    def uncollected(self, pane: str) -> list[Task]:
        """The tasks that it has sent, ended or not, and whose results it has not had."""
        clauses = "INDEXED BY uncollected WHERE sender = ? AND NOT collected AND shift = ?"
        return self._tasks(f"{clauses} ORDER BY number", pane, self.shift_id)

    def exact(self, task: Task) -> Task:
        """With its texts as they really were, for as long as those are kept."""
        kept: Json = {
            key: self.texts.exact(f"{task.id}.{key}", getattr(task, key))
            for key in ("text", "answer", "check")
        }
        return _with(task, kept | {"images": tuple(self.texts.images(task.id))})

    def is_incomplete(self, task: Task) -> bool:
        """Whether it had secrets or images, which went with its shift."""
        (private,) = self.facts(task.id, "private")
        return bool(private) and task.shift != self.shift_id

    def add_turn(self, task: Task, kind: TurnKind, target: str, text: str | None) -> None:
        with self.transaction():
            self._queue(task.id, kind, target, text)
            self.record("turn.queued", task.pane, task.id, kind)

    def reword(self, turn: Turn, text: str) -> None:
        stored = self.texts.put_aside(f"{turn.number}.prompt", text)
        with self.transaction():
            self._sql("UPDATE turns SET text = ? WHERE number = ?", stored, turn.number)

    def open_turn(self, task_id: str) -> Turn | None:
        return next(iter(self._exact_turns("WHERE task = ? AND NOT settled", task_id)), None)

    def last_answer(self, task_id: str) -> str | None:
        return self._exact_turns("WHERE task = ? ORDER BY number DESC LIMIT 1", task_id)[0].answer

    def turns_in_hand(self, pane: str) -> list[Turn]:
        """Claimed, under way, or ended and not yet settled; the oldest first."""
        return self._exact_turns(f"{_OPEN} AND pane = ? ORDER BY number", pane)

    def next_turn(self, targets: Iterable[str]) -> Turn | None:
        """Of those that wait for any of these panes and pools."""
        heads = [head for target in targets if (head := self.first_in_queue(target))]
        return self._exact_turns("WHERE number = ?", min(heads)[1])[0] if heads else None

    def first_in_queue(self, target: str) -> tuple[int, int] | None:
        rows = self._sql(
            f"SELECT rank, number FROM turns {_OPEN} AND pane IS NULL AND target = ? "
            "ORDER BY rank, number LIMIT ?",
            *(target, len(self._reserved) + 1),
        )
        return next(((rank, number) for rank, number in rows if number not in self._reserved), None)

    @contextmanager
    def reserved(self, turn: Turn) -> Iterator[None]:
        """Keep it from the rest of its pool until its assignment has been written."""
        self._reserved.add(turn.number)
        try:
            yield
        finally:
            self._reserved.remove(turn.number)

    def queue_lengths(self) -> dict[str, int]:
        rows = self._sql(f"SELECT target, count(*) FROM turns {_OPEN} AND pane IS NULL GROUP BY 1")
        return {row[0]: row[1] for row in rows}

    def claim(self, turn: Turn, pane: str) -> None:
        """Keep it from the rest of its pool while this pane prepares for it."""
        with self.transaction(durable=False):
            self._sql("UPDATE turns SET pane = ? WHERE number = ?", pane, turn.number)

    def assign(self, turn: Turn, pane: str, attempt: str | None) -> Assignment:
        now = time.time()
        with self.transaction():
            self._sql(
                "UPDATE turns SET pane = ?, attempt = ?, started = ? WHERE number = ?",
                *(pane, attempt, now, turn.number),
            )
            self._sql(
                "UPDATE tasks SET pane = ?, started = coalesce(started, ?) WHERE id = ?",
                *(pane, now, turn.task),
            )
            if attempt is None:  # a typed prompt may be answered before cockpit hears of it
                self._sql(
                    "UPDATE usage SET task = ?1 WHERE task IS NULL AND pane = ?2 AND shift = ?3 "
                    "AND at > (SELECT coalesce(max(ended), 0) FROM turns "
                    "WHERE pane = ?2 AND started IS NOT NULL)",
                    *(turn.task, pane, self.shift_id),
                )
        return self.assignment(replace(turn, pane=pane, attempt=attempt, started=now))

    def assignment(self, turn: Turn) -> Assignment:
        task = self.exact(self.task(turn.task))
        images = task.images if turn.kind.opens else ()
        (spent,) = self._sql(
            "SELECT total(ended - started) FROM turns WHERE task = ? AND +pane = ? AND NOT again",
            *(task.id, turn.pane),
        )[0]
        prompted = _with(task, {"text": turn.text or task.text, "images": images})
        return Assignment(prompted, turn, self.stopping(task.id), spent)

    def unassign(self, turn: Turn) -> None:
        """Put a turn that was never delivered back where any pane of its target can take it."""
        with self.transaction():
            self._sql(
                "UPDATE turns SET pane = NULL, attempt = NULL, started = NULL WHERE number = ?",
                turn.number,
            )
            self.unbind(turn.task)
            self.record("task.returned", turn.pane, turn.task)

    def unbind(self, task_id: str) -> None:
        """A task that is `queued` has not started, and has a pane only if it was sent to one."""
        self._sql(
            "UPDATE tasks SET pane = iif(pane = target, pane, NULL), started = NULL "
            "WHERE id = ? AND state = 'queued'",
            task_id,
        )

    def move_turn(self, held: Assignment, state: TaskState) -> Assignment:
        """To `sent` or `running`, where a task follows its first turn."""
        task = held.task
        with self.transaction(durable=False):
            self._sql("UPDATE turns SET state = ? WHERE number = ?", state, held.turn.number)
            if task.state is not TaskState.RUNNING:
                task = self.move(task, state)
        return replace(held, task=task, turn=replace(held.turn, state=state))

    def end_turn(
        self, turn: Turn, state: TaskState, answer: str | None, error: str | None, *, again: bool
    ) -> Turn:
        now = time.time()
        with self.transaction():
            self._sql(
                "UPDATE turns SET state = ?, ended = ?, answer = ?, error = ?, again = ? "
                "WHERE number = ?",
                *(state, now, answer and self.texts.put_aside(f"{turn.number}.reply", answer)),
                *(error and self.redact(error), again, turn.number),
            )
        return replace(turn, state=state, ended=now, answer=answer, error=error, again=again)

    def mark_saved(self, turn: Turn) -> None:
        with self.transaction(durable=False):
            self._sql("UPDATE turns SET saved = 1 WHERE number = ?", turn.number)

    def withdraw(self, turn: Turn) -> None:
        with self.transaction():
            self._sql("DELETE FROM turns WHERE number = ?", turn.number)

    def settle(self, turn: Turn) -> None:
        with self.transaction():
            self._sql("UPDATE turns SET settled = 1 WHERE number = ?", turn.number)

    def _queue(self, task_id: str, kind: TurnKind, target: str, text: str | None) -> None:
        # What goes on with a conversation comes before what would replace it.
        number = self._sql(
            "INSERT INTO turns (task, kind, target, state, rank) VALUES "
            "(?1, ?2, ?3, 'queued', iif(?4, (SELECT number FROM tasks WHERE id = ?1), 0)) "
            "RETURNING number",
            *(task_id, kind, target, kind.opens),
        )[0][0]
        if text:
            self.reword(self._turns("WHERE number = ?", number)[0], text)

    def _exact_turns(self, clauses: str, *values: object) -> list[Turn]:
        def exact(turn: Turn) -> Turn:
            text = self.texts.exact(f"{turn.number}.prompt", turn.text)
            answer = self.texts.exact(f"{turn.number}.reply", turn.answer)
            return _with(turn, {"text": text, "answer": answer})

        return [*map(exact, self._turns(clauses, *values))]


def _with(record: Record, fields: Json) -> Record:
    """Mostly they are the same, and a copy takes longer than reading the row did."""
    return record if fields.items() <= vars(record).items() else replace(record, **fields)
