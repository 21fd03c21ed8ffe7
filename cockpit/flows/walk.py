"""Goes through a flow's graph. Each step starts the moment that its needs are met."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import partial

from cockpit.core.errors import BadInput
from cockpit.core.states import StepState
from cockpit.core.text import headline
from cockpit.flows.casting import Part
from cockpit.flows.crew import Brief, Crew
from cockpit.flows.expect import READERS
from cockpit.flows.progress import EXHAUSTED, StepFailed
from cockpit.flows.schema import MAX_ROUNDS, MAX_STEPS, Step
from cockpit.flows.stories import Builder
from cockpit.flows.templates import Scope, evaluate, render


class Skipped(StepFailed):
    """A step that it needs has failed."""


class Walk:
    def __init__(self, crew: Crew, parts: Mapping[str, Part]) -> None:
        self._crew, self._parts, self._progress = crew, parts, crew.progress

    async def group(
        self, steps: Mapping[str, Step], scope: Scope, prefix: str = ""
    ) -> dict[str, object]:
        """Their results by name. What does not need a step that has failed goes on."""

        async def after_its_needs(name: str, step: Step) -> object:
            try:
                given = {need: await jobs[need] for need in step.needs}
            except StepFailed:
                self._progress.note(prefix + name, StepState.SKIPPED)
                raise Skipped("") from None
            return await self._step(prefix + name, step, {**scope, **given})

        jobs = {name: asyncio.create_task(after_its_needs(name, s)) for name, s in steps.items()}
        return await _all(jobs, prefix)

    async def _step(self, name: str, step: Step, scope: Scope) -> object:
        def contained(work: Callable[[str, Step, Scope], Awaitable[object]]) -> Awaitable[object]:
            return self._progress.step(name, partial(work, name, step, scope), role=step.role)

        try:
            if step.when and not evaluate(step.when, scope):
                self._progress.note(name, StepState.SKIPPED)
                return None
            if step.each is not None:
                return await contained(self._each)
            if step.repeat:
                return await contained(self._repeat)
        except BadInput as error:
            self._progress.note(name, StepState.FAILED, error=str(error))
            raise StepFailed(str(error)) from None
        return await self._once(name, step, scope)

    async def _each(self, name: str, step: Step, scope: Scope) -> object:
        items = evaluate(step.each, scope) if isinstance(step.each, str) else step.each
        if isinstance(items, str):
            items = [line for line in items.split("\n") if line.strip()]
        if not isinstance(items, list | tuple | range):
            raise BadInput(f"`each` is no list, but {headline(repr(items))}")
        if len(items) > MAX_STEPS:
            raise BadInput(f"`each` has {len(items)} items, over the limit of {MAX_STEPS}")
        jobs = {
            f"{name}[{number}]": self._once(f"{name}[{number}]", step, {**scope, "item": item})
            for number, item in enumerate(items, start=1)
        }
        return list((await _all(jobs)).values())

    async def _repeat(self, name: str, step: Step, scope: Scope) -> object:
        most, earlier = evaluate(step.repeat or "", scope), list[object]()
        if not isinstance(most, int) or not 1 <= most <= MAX_ROUNDS:
            raise BadInput(f"`repeat` must be from 1 to {MAX_ROUNDS}, not {headline(repr(most))}")
        for number in range(1, most + 1):
            now = {**scope, "round": number, "earlier": list(earlier)}
            earlier.append(result := await self._once(f"{name}[{number}]", step, now))
            inner = result if step.steps and isinstance(result, dict) else {}
            if step.until and evaluate(step.until, {**now, **inner, "result": result}):
                break
        return earlier

    async def _once(self, name: str, step: Step, scope: Scope) -> object:
        if step.everyone:
            return await self._progress.step(
                name, partial(self._everyone, name, step, scope), role=step.role
            )
        return await self._excused(name, step, scope, ())

    async def _everyone(self, name: str, step: Step, scope: Scope) -> object:
        players = self._parts[step.role or ""].players
        answers = await _all({p: self._excused(f"{name}[{p}]", step, scope, [p]) for p in players})
        if all(answer is None for answer in answers.values()):
            raise StepFailed(f"no {step.role} answered")
        return answers

    async def _excused(self, name: str, step: Step, scope: Scope, players: Iterable[str]) -> object:
        try:
            try:
                return await self._do(name, step, scope, list(players))
            except BadInput as error:  # from a template, before the step began
                self._progress.note(name, StepState.FAILED, error=str(error))
                raise StepFailed(str(error)) from None
        except StepFailed:
            if step.optional:
                return None
            raise

    async def _do(self, name: str, step: Step, scope: Scope, players: list[str]) -> object:
        crew, read = self._crew, READERS.get(step.expect or "")
        if step.role:
            text = render(step.text or "", scope)
            images = [crew.image(source, evaluate(source, scope)) for source in step.images]
            brief = Brief(self._parts[step.role], text, players, images, step.fresh)
            return await crew.ask(name, brief, read)
        if step.steps:
            return await self._progress.step(
                name, partial(self.group, step.steps, scope, f"{name}.")
            )
        if step.stories:
            return await self._progress.step(
                name, Builder(name, step.stories, scope, crew, self._parts).build
            )
        if step.approve:
            said = await crew.approval(name, render(step.approve, scope), step.expect)
        else:
            env = {variable: render(value, scope) for variable, value in step.env.items()}
            line, stdin = render(step.run or "", scope), render(step.stdin, scope)
            said = await crew.command(name, line, stdin, env, step.timeout)
        try:
            return read(str(said)) if read else said
        except ValueError as error:
            raise BadInput(f"its output cannot be used: {error}") from None


async def _all(jobs: Mapping[str, Awaitable[object]], prefix: str = "") -> dict[str, object]:
    """Waits for each of them, also when one has failed."""
    ends = dict(
        zip(jobs, await asyncio.gather(*jobs.values(), return_exceptions=True), strict=True)
    )
    for end in ends.values():
        if isinstance(end, BaseException) and not isinstance(end, StepFailed):
            raise end
    results = {name: _salvaged(end) for name, end in ends.items()}
    for name, end in ends.items():
        if isinstance(end, StepFailed) and not isinstance(end, Skipped):
            raise StepFailed(
                str(end) if str(end).startswith(name) else f"{prefix}{name}: {end}", results
            )
    return results


def _salvaged(end: object) -> object:
    if not isinstance(end, StepFailed):
        return end
    return None if end.result == EXHAUSTED else end.result
