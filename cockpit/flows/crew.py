"""Carries out the single steps of a run: a task, a model's answer, a command, an approval."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial

from cockpit.core.errors import CockpitError
from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN, Json, Task, new_id
from cockpit.core.states import StepState, TaskState
from cockpit.core.text import clean_task, clipped, printable, quoted
from cockpit.dispatch.dispatcher import Dispatcher, Order
from cockpit.dispatch.prompts import said_to
from cockpit.flows.casting import Part
from cockpit.flows.commands import Command, Commands
from cockpit.flows.expect import Reader
from cockpit.flows.progress import Progress, StepFailed
from cockpit.gate.rights import Caller
from cockpit.ledger import Event
from cockpit.work.merging import Merger, NotMerged
from cockpit.work.workshop import Workshop

_TRIES = 3
"""For an answer that can be used."""
_LONGEST_QUOTE = 100_000


@dataclass(frozen=True)
class Stage:
    """The parts of the shift that a run works with."""

    plan: Plan
    dispatcher: Dispatcher
    workshop: Workshop
    merger: Merger
    complete: Callable[[str, str, str, Sequence[str]], Awaitable[tuple[str, float | None]]] | None
    """Puts a text, a role and images to a plain model, and gives its answer and cost."""
    count_everything: Callable[[], Awaitable[None]]
    """Brings the ledger's costs up to date."""
    delay: Callable[[Task], str | None]
    """Why a task is held up, if it is."""


@dataclass(frozen=True)
class Brief:
    """One thing to ask of a role."""

    part: Part
    text: str
    players: Sequence[str] = ()
    """In place of the part's own."""
    more: str = ""
    """Cockpit's own words after the text."""
    images: Sequence[str] = ()
    fresh: bool = False
    title: str | None = None
    """By default, the step's name."""
    continues: str | None = None
    onto: str | None = None
    lands: bool = False
    """Whether what it changes is merged into `onto`."""
    writes: list[str] | None = None
    check: str | None = None
    """In place of the layout's. Empty for none."""


class Crew:
    def __init__(self, stage: Stage, progress: Progress, parallel: int | None) -> None:
        self.stage, self.progress = stage, progress
        self._ledger = progress.ledger
        self.commands = Commands(progress.ledger, stage.workshop, stage.merger)
        self._slots = asyncio.Semaphore(parallel) if parallel else nullcontext()

    async def ask(self, name: str, brief: Brief, read: Reader | None = None) -> object:
        """The answer, or what `read` makes of it. What cannot be read or merged is sent back."""
        if not (read or brief.lands):
            return await self._in_a_slot(name, partial(self._answer, name, brief), brief.part.role)
        asking = partial(self._ask_until_usable, name, brief, read or str)
        return await self.progress.step(name, asking, role=brief.part.role)

    def task_of(self, name: str) -> Task | None:
        step = self.progress.find(name)
        return self._ledger.find_task(step.task) if step and step.task else None

    async def command(self, name: str, command: Command) -> object:
        async def run() -> object:
            self.progress.note(name, target="sh", text=command.line)
            return await self.commands.run(name, command)

        return await self._in_a_slot(name, run, None)

    async def merge(self, name: str, task: Task, *, check: bool) -> str:
        """Into the branch that it started from. Returns why not, if its author can mend that."""

        async def merge() -> object:
            try:
                await self.stage.merger.merge([task.id], Caller(), lambda note: None, check=check)
            except NotMerged as refused:
                return f"it cannot be merged: {refused.cause}"
            return ""

        return str(await self.progress.step(name, merge))

    async def approval(self, name: str, text: str, expect: str | None) -> object:
        """The text as the human has approved it."""

        async def wait() -> object:
            step = self.progress.find(name)
            if step and step.state is StepState.RUNNING:
                self.progress.note(name, StepState.WAITING, target=HUMAN, text=text, expect=expect)
                self._ledger.record("run.waiting", None, None, f"{self.progress.run_id} {name}")
            while (step := self.progress.find(name)) and step.state is StepState.WAITING:
                await self._ledger.until(lambda event: event.kind.startswith("step."))
            return step and step.result

        return await self.progress.step(name, wait)

    async def _in_a_slot(
        self, name: str, work: Callable[[], Awaitable[object]], role: str | None
    ) -> object:
        """Keeps to `--parallel`. A step that has ended before only gives its result."""
        has_ended = (known := self.progress.find(name)) and known.ended
        async with nullcontext() if has_ended else self._slots:
            return await self.progress.step(name, work, role=role)

    async def _ask_until_usable(self, name: str, brief: Brief, read: Reader) -> object:
        asked = replace(brief, lands=False)
        for number in range(1, _TRIES + 1):
            answer = str(await self.ask(attempt := f"{name}#{number}", asked))
            task = self.task_of(attempt)
            work = task if brief.lands and task and task.branch else None
            try:
                result = read(answer)
                problem = work and await self.merge(
                    f"{attempt}.merge", work, check=brief.check is None
                )
            except ValueError as error:
                problem = str(error)
            if not problem:
                return result
            said = quoted("You answered", clipped(answer, _LONGEST_QUOTE))
            again = (
                f"{said}\nThat cannot be used: {problem}\nPut it right, and answer again in full."
            )
            asked = replace(asked, more=again, continues=work.id if work else None)
        raise StepFailed(
            f"after {_TRIES} tries its answer cannot be used: {problem}", exhausted=True
        )

    async def _answer(self, name: str, brief: Brief) -> str:
        players = brief.players or brief.part.players
        if panes := [player for player in players if player in self.stage.dispatcher.runners]:
            return await self._task(name, brief, panes)
        return await self._completion(name, brief, players[0])

    async def _task(self, name: str, brief: Brief, panes: list[str]) -> str:
        if not (task := self.task_of(name)):
            with self._ledger.transaction():
                order = self._order(name, brief, panes)
                task = self.stage.dispatcher.send(order, Caller(run=self.progress.run_id))
                self.progress.note(name, task=task.id, target=order.target)
        while not (task := self._ledger.task(task.id)).state.final:
            await self._ledger.until(partial(_is_about, task.id))
        if task.state is not TaskState.DONE:
            cause = f": {task.error}" if task.error else ""
            raise StepFailed(f"task {task.id} on {task.place} {task.state}{cause}")
        return self._ledger.exact(task).answer or ""

    def _order(self, name: str, brief: Brief, panes: list[str]) -> Order:
        part, runners = brief.part, self.stage.dispatcher.runners
        plans = [runners[pane].plan for pane in panes]
        has_role = all(part.role in plan.role.names for plan in plans)
        role = "" if has_role or not part.text else said_to(plans, part.text)
        pool = [pane for pane, runner in runners.items() if runner.plan.pool == plans[0].pool]
        target = plans[0].pool if plans[0].pool and pool == panes else ",".join(panes)
        writes = part.writes if brief.writes is None else brief.writes
        text = printable(
            "\n\n".join(filter(None, [role, brief.text, brief.more and said_to(plans, brief.more)]))
        )
        title = brief.title or f"{name}, of {self.progress.run_id}"
        terms: Json = {"title": title, "onto": brief.onto, "writes": writes, "fresh": brief.fresh}
        terms |= {"confined": part.confined, "redacts": part.redacts or None}
        return Order(new_id(), target, text, brief.images, brief.check, brief.continues, terms)

    async def _completion(self, name: str, brief: Brief, model: str) -> str:
        if not (complete := self.stage.complete):
            raise CockpitError(f"This cockpit has no proxy, and so no model {model}.")
        text = clean_task(printable(f"{brief.text}\n\n{brief.more}".strip()))
        self.progress.note(name, target=model, text=text)
        answer, cost = await complete(model, text, brief.part.text, brief.images)
        self.progress.note(name, cost_usd=cost)
        return answer


def _is_about(task_id: str, event: Event) -> bool:
    return event.task == task_id
