"""Goes through a flow's graph. Each step starts the moment that its needs are met."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial

from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.core.states import StepState
from cockpit.flows.casting import Part
from cockpit.flows.crew import Crew
from cockpit.flows.doing import Doer
from cockpit.flows.progress import StepFailed
from cockpit.flows.schema import MAX_STEPS, Flow, Step
from cockpit.flows.templates import Scope, as_text, evaluate, render

_MOST_COPIES = 25_000
_copies = ContextVar("copies", default=1)
"""How many of the current step there are, through each `each` around it."""


class Skipped(StepFailed):
    """A step that it needs has failed."""


async def play(
    flow: Flow, goal: str, crew: Crew, parts: Mapping[str, Part], branch: str | None, prefix: str
) -> Json:
    """Its steps' results, with its own as `result` and its `failure`, which may be empty."""
    stage, run_id = crew.stage, crew.progress.run_id
    if flow.branch and not branch:
        branch = await stage.merger.branches.open_for(run_id)
    layout = {"check": stage.plan.recipe.check, "test_targets": stage.plan.test_targets or []}
    run: Json = {"id": run_id, "cost_usd": None, "error": None}
    scope = {"goal": goal, "run": run, "layout": layout, **flow.constants}
    try:
        results = await _Walk(crew, parts, branch).group(flow.steps, scope, prefix)
    except StepFailed as failed:
        results, run["error"] = failed.results, str(failed)
    await stage.count_everything()
    run["cost_usd"] = crew.progress.ledger.run(run_id).cost_usd
    try:
        last = as_text(results[list(flow.steps)[-1]])
        result = render(flow.result, scope | results) if flow.result else last
        outcome = {**results, "result": result, "failure": render(flow.fails_with, scope | results)}
    except BadInput as wrong:
        raise StepFailed(run["error"] or f"{prefix}result: {wrong}") from None
    if run["error"]:
        raise StepFailed(run["error"], outcome)
    return outcome


class _Walk:
    def __init__(self, crew: Crew, parts: Mapping[str, Part], branch: str | None) -> None:
        self._crew, self._parts, self._branch = crew, parts, branch
        self._progress, self._doer = crew.progress, Doer(crew, parts, branch)

    async def group(self, steps: Mapping[str, Step], scope: Scope, prefix: str) -> Json:
        """Their results by name. What does not need a step that has failed goes on."""

        async def after_its_needs(name: str, step: Step) -> object:
            try:
                given = {need: await jobs[prefix + need] for need in step.needs}
            except StepFailed:
                self._progress.note(name, StepState.SKIPPED)
                raise Skipped("") from None
            with self._failure_recorded(name):
                return await self._step(name, step, {**scope, **given})

        jobs = {
            prefix + name: asyncio.create_task(after_its_needs(prefix + name, step))
            for name, step in steps.items()
        }
        return await _all(jobs, prefix)

    @contextmanager
    def _failure_recorded(self, name: str) -> Iterator[None]:
        """For what goes wrong with a step's templates or result, outside its own record."""
        try:
            yield
        except BadInput as error:
            self._progress.note(name, StepState.FAILED, error=str(error))
            raise StepFailed(str(error)) from None

    async def _recorded(
        self,
        work: Callable[[str, Step, Scope], Awaitable[object]],
        name: str,
        step: Step,
        scope: Scope,
    ) -> object:
        """For a step that only holds others. The crew records the rest."""
        return await self._progress.step(name, partial(work, name, step, scope), role=step.role)

    async def _step(self, name: str, step: Step, scope: Scope) -> object:
        if step.when and not evaluate(step.when, scope):
            self._progress.note(name, StepState.SKIPPED)
            return None
        if step.each is not None or step.repeat:
            loop = self._repeat if step.repeat else self._each
            return await self._recorded(loop, name, step, scope)
        return await self._once(name, step, scope)

    async def _each(self, name: str, step: Step, scope: Scope) -> object:
        items = step.items(scope)
        if len(items) > (most := step.most or MAX_STEPS):
            raise BadInput(f"`each` has {len(items)} items, over the limit of {most}")
        if (copies := _copies.get() * len(items)) > _MOST_COPIES:
            raise BadInput(
                f"its items times those of the `each` around it are {copies:,}, "
                f"over the limit of {_MOST_COPIES:,}"
            )
        _copies.set(copies)
        jobs = {
            f"{name}[{number}]": self._once(f"{name}[{number}]", step, {**scope, "item": item})
            for number, item in enumerate(items, start=1)
        }
        return list((await _all(jobs, "")).values())

    async def _repeat(self, name: str, step: Step, scope: Scope) -> object:
        earlier: list[object] = []
        for number in range(1, step.rounds(scope) + 1):
            now = {**scope, "round": number, "earlier": list(earlier)}
            earlier.append(result := await self._once(f"{name}[{number}]", step, now))
            inner = result if step.steps and isinstance(result, dict) else {}
            if step.until and evaluate(step.until, {**now, **inner, "result": result}):
                break
        return earlier

    async def _once(self, name: str, step: Step, scope: Scope) -> object:
        if step.everyone:
            return await self._recorded(self._everyone, name, step, scope)
        return await self._unless_optional(name, step, scope, [])

    async def _everyone(self, name: str, step: Step, scope: Scope) -> object:
        players = self._parts[step.role or ""].players
        jobs = {
            f"{name}[{p}]": self._unless_optional(f"{name}[{p}]", step, scope, [p]) for p in players
        }
        answers = list((await _all(jobs, "")).values())
        if all(answer is None for answer in answers):
            raise StepFailed(f"no {step.role} answered", exhausted=True)
        return dict(zip(players, answers, strict=True))

    async def _unless_optional(
        self, name: str, step: Step, scope: Scope, players: list[str]
    ) -> object:
        try:
            with self._failure_recorded(name):
                if step.steps or step.flow:
                    return await self._recorded(self._inner, name, step, scope)
                return await self._doer.do(name, step, scope, players)
        except StepFailed:
            if step.optional:
                return None
            raise

    async def _inner(self, name: str, step: Step, scope: Scope) -> object:
        if not isinstance(step.flow, Flow):
            return await self.group(step.steps, scope, f"{name}.")
        goal = render(step.goal, scope)  # all that it gets to know of this flow
        return await play(step.flow, goal, self._crew, self._parts, self._branch, f"{name}.")


async def _all(jobs: Mapping[str, Awaitable[object]], prefix: str) -> Json:
    """Waits for each of them, also when one has failed. Results go by name, without the prefix."""
    outcomes = await asyncio.gather(*jobs.values(), return_exceptions=True)
    ends = dict(zip(jobs, outcomes, strict=True))
    for end in outcomes:
        if isinstance(end, BaseException) and not isinstance(end, StepFailed):
            raise end
    results = {name.removeprefix(prefix): _result_of(end) for name, end in ends.items()}
    for name, end in ends.items():
        if isinstance(end, StepFailed) and not isinstance(end, Skipped):
            raise StepFailed(str(end) if str(end).startswith(name) else f"{name}: {end}", results)
    return results


def _result_of(end: object) -> object:
    return end.result if isinstance(end, StepFailed) else end
