"""Starts, resumes, stops and approves the runs of one shift."""

import asyncio
import logging
from collections.abc import Callable
from dataclasses import asdict

from cockpit.core.errors import BadInput, StorageError, WaitTimeout
from cockpit.core.records import Json, Run, Step
from cockpit.core.states import StepState, TaskState
from cockpit.core.text import headline
from cockpit.dispatch.judge import Judge
from cockpit.flows.casting import Part, cast
from cockpit.flows.crew import Crew, Stage
from cockpit.flows.expect import READERS
from cockpit.flows.graph import describe
from cockpit.flows.progress import EXHAUSTED, Progress, StepFailed
from cockpit.flows.schema import Flow
from cockpit.flows.templates import as_text, render
from cockpit.flows.walk import Walk
from cockpit.ledger import Event, Ledger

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
        parts = cast(flow, self._stage.plan, self._stage.workshop.paths.root, wishes["with"])
        cast_list = [asdict(part) for part in parts.values()]
        with self._ledger.transaction():
            kept = {"flow": script, "parts": cast_list, "parallel": wishes["parallel"]}
            self._ledger.add_run(run_id, name, goal, kept)
            for step_name, step in flow.steps.items():
                self._ledger.save_step(run_id, step_name, StepState.QUEUED, role=step.role)
        self._play(run_id)

    def describe(self, script: Json, wishes: Json) -> Json:
        return describe(script, self._stage.plan, self._stage.workshop.paths.root, wishes["with"])

    def retry(self, run: Run) -> None:
        """What is done stays done."""
        if run.state is TaskState.DONE:
            raise BadInput(f"{run.id} is done. Start another: cockpit run {run.flow} GOAL")
        if run.state.final:
            self._ledger.reopen_run(run.id, _to_do_again(run.steps))
            self._play(run.id)

    async def cancel(self, run: Run) -> None:
        if run.state.final:
            return
        with self._ledger.transaction():
            self._ledger.end_run(run.id, TaskState.CANCELLED)
            for task in self._ledger.open_tasks():
                if task.sender == run.id:
                    self._judge.cancel(task)
        await self._stop(run.id)
        progress = Progress(self._ledger, run.id)
        while any(task.sender == run.id for task in self._ledger.open_tasks()):
            await progress.until(lambda event: event.kind.startswith("task."))
        await self._stage.merger.branches.reconcile()

    def waiting(self, run: Run, name: str | None) -> Step:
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
        approved = (step.text or "") if text is None else text
        try:
            READERS.get(step.expect or "", str)(approved)
        except ValueError as error:
            raise BadInput(
                f"That cannot be used: {error}. Correct it, and approve again."
            ) from None
        self._ledger.save_step(run.id, step.name, StepState.DONE, result=approved)

    async def wait(self, run_id: str, timeout: float | None, tell: Callable[[str], None]) -> None:
        def hear(event: Event) -> bool:
            run, _, name = (event.detail or "").partition(" ")
            is_news = (
                run == run_id and event.kind.startswith("step.") and event.kind != "step.queued"
            )
            if is_news and (step := self._ledger.step(run_id, name)):
                tell(_line(run_id, step))
            return run == run_id and event.kind.startswith("run.")

        for step in self._ledger.steps(run_id):
            if step.state in (StepState.RUNNING, StepState.WAITING):
                tell(_line(run_id, step))
        try:
            async with asyncio.timeout(timeout):
                while not self._ledger.run(run_id).state.final:
                    await Progress(self._ledger, run_id).until(hear)
        except TimeoutError:
            raise WaitTimeout(f"{run_id} goes on.\nWait again: cockpit wait {run_id}") from None

    async def stop(self) -> None:
        for run_id in list(self._jobs):
            await self._stop(run_id)

    async def _stop(self, run_id: str) -> None:
        if job := self._jobs.pop(run_id, None):
            job.cancel()
            await asyncio.wait([job])

    def _play(self, run_id: str) -> None:
        self._jobs[run_id] = asyncio.create_task(self._play_to_the_end(run_id))

    async def _play_to_the_end(self, run_id: str) -> None:
        while True:
            try:
                return await self._play_once(run_id)
            except StorageError:  # a full disk: it carries on from the record once there is room
                await asyncio.sleep(_RETRY_SECONDS)
            except Exception as error:
                log.exception("%s failed", run_id)
                return self._ledger.end_run(
                    run_id, TaskState.FAILED, error=f"cockpit failed: {error!r}"
                )

    async def _play_once(self, run_id: str) -> None:
        goal, script = self._ledger.script(run_id)
        flow = Flow.model_validate(script["flow"])
        parts = {part["role"]: Part(**part) for part in script["parts"]}
        crew = Crew(self._stage, Progress(self._ledger, run_id), script["parallel"])
        scope: Json = {"goal": goal, "run": {"id": run_id, "cost_usd": None}, **flow.options}
        error = None
        try:
            results = await Walk(crew, parts).group(flow.steps, scope)
        except StepFailed as failed:
            results, error = (
                dict(failed.result) if isinstance(failed.result, dict) else {},
                str(failed),
            )
        await self._stage.count_everything()
        scope["run"] = {"id": run_id, "cost_usd": self._ledger.run(run_id).cost_usd}
        result = None
        try:
            last = results.get(list(flow.steps)[-1])
            result = render(flow.result, {**scope, **results}) if flow.result else as_text(last)
        except BadInput as wrong:
            error = error or f"result: {wrong}"
        state = TaskState.FAILED if error else TaskState.DONE
        self._ledger.end_run(run_id, state, result=result or None, error=error)
        await self._stage.merger.branches.reconcile()


def _to_do_again(steps: list[Step]) -> list[str]:
    def is_under(step: Step, others: list[Step]) -> bool:
        return step.name.startswith(tuple(other.name + sign for other in others for sign in ".#["))

    kept = [step for step in steps if step.state in (StepState.DONE, StepState.REPLACED)]
    spent = [step for step in steps if step.state is StepState.FAILED and step.result == EXHAUSTED]
    return [
        step.name
        for step in steps
        if is_under(step, spent) or not (step in kept or is_under(step, kept))
    ]


def _line(run_id: str, step: Step) -> str:
    line = f"{step.state:8} {step.name}"
    if step.state is StepState.WAITING:
        return f"{line}: read it with `cockpit show {run_id}`, then: cockpit approve {run_id}"
    return f"{line}: {headline(step.error, 200)}" if step.error else line
