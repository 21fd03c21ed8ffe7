"""Turns one step of a flow's file into what the crew does."""

import json
import shlex
from collections.abc import Mapping
from functools import partial

from cockpit.core.errors import BadInput
from cockpit.core.records import REPLY
from cockpit.core.text import quoted
from cockpit.flows.casting import Part
from cockpit.flows.commands import Command
from cockpit.flows.crew import Brief, Crew
from cockpit.flows.expect import READERS, check_shape
from cockpit.flows.schema import Step
from cockpit.flows.stories import Schedule
from cockpit.flows.templates import Scope, evaluate, render


class Doer:
    def __init__(self, crew: Crew, parts: Mapping[str, Part], branch: str | None) -> None:
        """`branch` is where the flow works, if not in the user's checkout."""
        self._crew, self._parts, self._branch = crew, parts, branch

    async def do(self, name: str, step: Step, scope: Scope, players: list[str]) -> object:
        crew = self._crew
        read = partial(_read, step, scope) if step.expect or step.shape or step.objection else None
        if step.role:
            return await crew.ask(name, self._brief(step, scope, players), read)
        if step.stories:
            schedule = Schedule(name, step.stories, scope, crew, self._parts)
            return await crew.progress.step(name, schedule.build)
        said = await self._text_of(name, step, scope)
        try:
            return read(str(said)) if read else said
        except ValueError as error:
            raise BadInput(f"its output cannot be used: {error}") from None

    async def _text_of(self, name: str, step: Step, scope: Scope) -> object:
        async def value() -> str:
            return render(step.value or "", scope)

        if step.value:
            return await self._crew.progress.step(name, value)
        if text := step.approve or step.ask:
            expect = REPLY if step.ask else step.expect
            return await self._crew.approval(name, render(text, scope), expect)
        line, stdin = render(step.run or "", scope), render(step.stdin, scope)
        seconds = step.timeout or self._crew.stage.plan.recipe.check_timeout
        command = Command(
            line, stdin, _env(step, scope), seconds, self._branch, _writes(step, scope) or []
        )
        return await self._crew.command(name, command)

    def _brief(self, step: Step, scope: Scope, players: list[str]) -> Brief:
        text = render(step.text or "", scope)
        if step.shape:
            # Some agents take a fenced block for a file to write.
            request = "Answer with JSON on lines of its own, in no fence. It must fit this schema"
            text += "\n\n" + quoted(request, json.dumps(step.shape))
        return Brief(
            self._parts[step.role or ""],
            text,
            players,
            images=[
                self._crew.commands.image(source, evaluate(source, scope)) for source in step.images
            ],
            fresh=step.fresh or bool(self._branch),
            onto=self._branch,
            lands=bool(self._branch),
            writes=_writes(step, scope),
            check=_check(step, scope),
        )


def _check(step: Step, scope: Scope) -> str | None:
    """As `Brief.check` has it."""
    if isinstance(step.check, bool):
        return None if step.check else ""
    exports = (f"export {name}={shlex.quote(value)}; " for name, value in _env(step, scope).items())
    line = render(step.check, scope)
    return line and "".join(exports) + line


def _env(step: Step, scope: Scope) -> dict[str, str]:
    return {name: render(value, scope) for name, value in step.env.items()}


def _writes(step: Step, scope: Scope) -> list[str] | None:
    if step.writes is None:
        return None
    return [line for each in step.writes for line in render(each, scope).split("\n") if line]


def _read(step: Step, scope: Scope, answer: str) -> object:
    result = READERS.get(step.expect or ("json" if step.shape else ""), str)(answer)
    if step.shape:
        check_shape(result, step.shape)
    if objection := render(step.objection, {**scope, "result": result}):
        raise ValueError(objection)
    return result
