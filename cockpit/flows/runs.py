"""Starts, resumes, stops and approves the runs of one shift."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import asdict

from cockpit.core.errors import BadInput, CockpitError, StorageError, WaitTimeout
from cockpit.core.records import REPLY, Json, Run, StepRecord, Task
from cockpit.core.states import StepState, TaskState
from cockpit.dispatch.judge import Judge
from cockpit.flows.casting import Part, cast
from cockpit.flows.commentary import Commentary
from cockpit.flows.crew import Crew, Stage
from cockpit.flows.expect import READERS
from cockpit.flows.graph import describe
from cockpit.flows.progress import Progress, StepFailed
from cockpit.flows.retry import steps_to_redo
from cockpit.flows.schema import Flow
from cockpit.flows.walk import play
from cockpit.ledger import Ledger
from cockpit.worktrees import GitError

_RETRY_SECONDS = 5

log = logging.getLogger(__name__)


class Runs:
    def __init__(self, ledger: Ledger, judge: Judge, stage: Stage) -> None:
        self._ledger, self._judge, self._stage = ledger, judge, stage
        self._jobs: dict[str, asyncio.Task[None]] = {}
        for run_id in ledger.open_runs():
            self._play(run_id)

    def start(self, run_id: str, name: str, goal: str, script: Json, wishes: Json) -> None:
        """`wishes` are `with` and `parallel`. Asked twice with one id, it makes one run."""
        if self._ledger.find_run(run_id):
            return
        flow = Flow.model_validate(script)
        kept = self._cast({"flow": script, **wishes})
        with self._ledger.transaction():
            self._ledger.add_run(run_id, name, goal, kept)
            for step_name, step in flow.steps.items():
                self._ledger.save_step(run_id, step_name, StepState.QUEUED, role=step.role)
        self._play(run_id)

    def describe(self, script: Json, wishes: Json) -> Json:
        return describe(script, self._stage.plan, self._stage.workshop.paths.root, wishes["with"])

    def retry(self, run: Run, roles: dict[str, str]) -> None:
        """What is done stays done."""
        if not run.state.final:
            return
        again, (_, script) = steps_to_redo(run, self._ledger), self._ledger.script(run.id)
        script = self._cast(script | {"with": script["with"] | roles})
        self._ledger.reopen_run(run.id, again, script)
        self._play(run.id)

    async def cancel(self, run: Run) -> None:
        if run.state.final:
            return
        self._end(run.id, TaskState.CANCELLED)
        await self._stop(run.id)
        while self._tasks_of(run.id):
            await self._ledger.until(lambda event: event.kind.startswith("task."))
        if run.id not in self._jobs:  # else it has been retried meanwhile
            self._jobs[run.id] = asyncio.create_task(self._drop_empty_branch())

    def waiting(self, run: Run, name: str | None) -> StepRecord:
        waiting = [s for s in run.steps if s.state is StepState.WAITING and name in (None, s.name)]
        if len(waiting) != 1:
            names = ", ".join(step.name for step in waiting)
            raise BadInput(
                f"Several steps wait: {names}. Name one with --step."
                if waiting
                else f"No such step of {run.id} waits for you. See: cockpit show {run.id}"
            )
        step = self._ledger.step(run.id, waiting[0].name)
        assert step
        return step

    def approve(self, run: Run, name: str | None, text: str | None) -> None:
        step = self.waiting(run, name)
        offered = step.text or ""
        approved = offered if text is None else text.rstrip()  # editors end a file with a newline
        if step.expect == REPLY and approved.strip() in ("", offered.strip()):
            raise BadInput(
                f'{step.name} asks you something. Answer: cockpit approve {run.id} "TEXT"'
            )
        try:
            READERS.get(step.expect or "", str)(approved)
        except ValueError as error:
            raise BadInput(
                f"That cannot be used: {error}. Correct it, and approve again."
            ) from None
        self._ledger.save_step(run.id, step.name, StepState.DONE, result=approved)

    async def wait(self, run_id: str, timeout: float | None, tell: Callable[[str], None]) -> None:
        commentary = Commentary(self._ledger, run_id, self._stage.delay, tell)
        commentary.begin()
        try:
            async with asyncio.timeout(timeout):
                while not self._ledger.run(run_id).state.final:
                    await self._ledger.until(commentary.hear)
        except TimeoutError:
            raise WaitTimeout(f"{run_id} goes on.\nWait again: cockpit wait {run_id}") from None

    async def stop(self) -> None:
        for run_id in list(self._jobs):
            await self._stop(run_id)

    async def _stop(self, run_id: str) -> None:
        if job := self._jobs.pop(run_id, None):
            job.cancel()
            await asyncio.wait([job])

    def _cast(self, script: Json) -> Json:
        flow, root = Flow.model_validate(script["flow"]), self._stage.workshop.paths.root
        parts = cast(flow, self._stage.plan, root, script["with"])
        return script | {"parts": [asdict(part) for part in parts.values()]}

    def _tasks_of(self, run_id: str) -> list[Task]:
        return [task for task in self._ledger.open_tasks() if task.sender == run_id]

    def _end(
        self, run_id: str, state: TaskState, result: str | None = None, error: str | None = None
    ) -> None:
        with self._ledger.transaction():
            self._ledger.end_run(run_id, state, result, error)
            for task in self._tasks_of(run_id):
                self._judge.cancel(task)

    def _play(self, run_id: str) -> None:
        self._jobs[run_id] = asyncio.create_task(self._play_to_the_end(run_id))

    async def _play_to_the_end(self, run_id: str) -> None:
        while True:
            try:
                return await self._play_once(run_id)
            except StorageError:  # a full disk: it carries on from the record once there is room
                await asyncio.sleep(_RETRY_SECONDS)
            except Exception as error:  # a fault of cockpit's must not leave the run open for ever
                log.exception("%s failed", run_id)
                return self._end(run_id, TaskState.FAILED, error=f"cockpit failed: {error!r}")

    async def _play_once(self, run_id: str) -> None:
        goal, script = self._ledger.script(run_id)
        flow = Flow.model_validate(script["flow"])
        parts = {part["role"]: Part(**part) for part in script["parts"]}
        crew = Crew(self._stage, Progress(self._ledger, run_id), script["parallel"])
        try:
            outcome = await play(flow, goal, crew, parts, None, "")
        except StepFailed as failed:
            outcome = failed.results | {"failure": str(failed)}
        except GitError as error:
            outcome = {"failure": str(error)}
        state = TaskState.FAILED if outcome["failure"] else TaskState.DONE
        self._end(run_id, state, outcome.get("result") or None, outcome["failure"] or None)
        await self._drop_empty_branch()

    async def _drop_empty_branch(self) -> None:
        try:
            await self._stage.merger.upkeep.reconcile()
        except CockpitError as error:  # the run has ended, and must not end a second time
            log.warning("clearing a run's branch away: %s", error)
