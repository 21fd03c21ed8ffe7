"""Changes to the runs of flows, and to their steps."""

import json
import time
from collections.abc import Iterable
from dataclasses import replace

from cockpit.core.records import Json, Run, StepRecord
from cockpit.core.states import StepState, TaskState
from cockpit.ledger.tasks import TaskBook
from cockpit.ledger.texts import NAMES


class RunBook(TaskBook):
    def add_run(self, run_id: str, flow: str, goal: str, script: Json) -> None:
        """`script` is all that it needs to go on, whatever becomes of the flow's file."""
        with self.transaction():
            self._sql(
                "INSERT INTO runs (id, shift, flow, state, created, goal, script) "
                "VALUES (?, ?, ?, 'running', ?, ?, ?)",
                *(run_id, self.shift_id, flow, time.time()),
                self.texts.put_aside(f"{run_id}.goal", goal),
                self.texts.put_data_aside(f"{run_id}.script", script),
            )
            self.record("run.started", None, None, f"{run_id} {flow}")

    def script(self, run_id: str) -> tuple[str, Json]:
        """With its goal."""
        goal, script = self._sql("SELECT goal, script FROM runs WHERE id = ?", run_id)[0]
        exact = self.texts.exact(f"{run_id}.script", script) or ""
        return self.texts.exact(f"{run_id}.goal", goal) or "", json.loads(exact)

    def exact_run(self, run_id: str) -> Run:
        run = self.run(run_id)
        return replace(run, result=self.texts.exact(f"{run_id}.result", run.result))

    def end_run(
        self, run_id: str, state: TaskState, result: str | None = None, error: str | None = None
    ) -> None:
        with self.transaction():
            self._sql(
                "UPDATE runs SET state = ?, ended = ?, result = ?, error = ? WHERE id = ?",
                *(state, time.time(), result and self.texts.put_aside(f"{run_id}.result", result)),
                *(error and self.redact(error), run_id),
            )
            self._sql(
                "UPDATE steps SET state = iif(started, 'cancelled', 'skipped'), "
                "ended = iif(started, ?, NULL) WHERE run = ? AND ended IS NULL",
                *(time.time(), run_id),
            )
            self.record(f"run.{state}", None, None, f"{run_id} {error or ''}".strip())

    def reopen_run(self, run_id: str, again: Iterable[str], script: Json) -> None:
        """Those steps are to be done anew. What they said stays on record, under another name."""
        with self.transaction():
            self._sql(
                "UPDATE runs SET state = 'running', shift = ?, ended = NULL, result = NULL, "
                "error = NULL, script = ? WHERE id = ?",
                *(self.shift_id, self.texts.put_data_aside(f"{run_id}.script", script), run_id),
            )
            for name in again:
                self._sql(
                    "DELETE FROM steps WHERE run = ? AND name = ? AND target IS NULL", run_id, name
                )
                self._sql(
                    "UPDATE steps SET state = 'replaced', name = name || ' (try ' || number || ')' "
                    "WHERE run = ? AND name = ?",
                    *(run_id, name),
                )
            self.record("run.started", None, None, f"{run_id} again")

    def step(self, run_id: str, name: str) -> StepRecord | None:
        """With its text and result as they really were."""
        for step in self._steps("WHERE run = ? AND name = ?", run_id, name):
            result = self.texts.exact(f"step{step.number}.result", json.dumps(step.result))
            text = self.texts.exact(f"step{step.number}.text", step.text)
            return replace(step, text=text, result=json.loads(result or ""))
        return None

    def save_step(self, run_id: str, name: str, state: StepState | None, **fields: object) -> None:
        with self.transaction(durable=bool(state and state.final)):
            number, was = self._sql(
                "INSERT INTO steps (run, name, state) VALUES (?, ?, '') "
                "ON CONFLICT DO UPDATE SET name = name RETURNING number, state",
                *(run_id, name),
            )[0]
            for key, value in fields.items():
                if key == "result":
                    fields[key] = self.texts.put_data_aside(f"step{number}.result", value)
                elif isinstance(value, str) and key not in NAMES:
                    fields[key] = self.texts.put_aside(f"step{number}.{key}", value)
            if state and state != was:
                fields["state"] = state
                if state is StepState.RUNNING or state.final:
                    fields["ended" if state.final else "started"] = time.time()
                self.record(f"step.{state}", None, None, f"{run_id} {name}")
            if columns := ", ".join(f"{key} = ?" for key in fields):
                self._sql(f"UPDATE steps SET {columns} WHERE number = ?", *fields.values(), number)
