"""Carries out the single steps of a run: a task, a model's answer, a command, an approval."""

import asyncio
import shlex
import tempfile
import threading
from collections.abc import Awaitable, Callable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from pathlib import Path

from cockpit.core.errors import BadInput
from cockpit.core.files import image_suffix, read_text
from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN, Json, Task, new_id
from cockpit.core.states import StepState, TaskState
from cockpit.core.text import clean_task, printable, quoted
from cockpit.dispatch.dispatcher import Dispatcher, Order
from cockpit.dispatch.prompts import said_to
from cockpit.flows.casting import Part
from cockpit.flows.expect import Reader
from cockpit.flows.progress import EXHAUSTED, Progress, StepFailed
from cockpit.gate.rights import Caller
from cockpit.ledger import Event
from cockpit.models.catalog import Catalog
from cockpit.work.merging import Merger
from cockpit.work.threads import in_own_thread
from cockpit.work.workshop import Workshop

_ASKS = 3
"""For an answer that can be read."""


@dataclass(frozen=True)
class Stage:
    """What runs are played on."""

    plan: Plan
    dispatcher: Dispatcher
    workshop: Workshop
    merger: Merger
    access: Callable[[str, bool], Awaitable[Json]]
    """The proxy's address and key for a model, which may have to see images."""
    count_everything: Callable[[], Awaitable[None]]


@dataclass(frozen=True)
class Brief:
    """One thing to ask of a role."""

    part: Part
    text: str
    players: Sequence[str] = ()
    """In place of the part's own."""
    images: Sequence[str] = ()
    fresh: bool = False
    title: str | None = None
    """By default, the step's name."""
    continues: str | None = None
    onto: str | None = None
    writes: list[str] | None = None


class Crew:
    def __init__(self, stage: Stage, progress: Progress, parallel: int | None) -> None:
        self.stage, self.progress = stage, progress
        self._ledger = progress.ledger
        self._slots = asyncio.Semaphore(parallel) if parallel else nullcontext()

    async def ask(self, name: str, brief: Brief, read: Reader | None = None) -> object:
        """The answer, or what `read` makes of it. One that it refuses is sent back."""
        if not read:
            return await self._one(name, partial(self._answer, name, brief), brief.part.role)
        asking = partial(self._ask_until_readable, name, brief, read)
        return await self.progress.step(name, asking, role=brief.part.role)

    def task_of(self, name: str) -> Task | None:
        step = self.progress.find(name)
        return self._ledger.find_task(step.task) if step and step.task else None

    def image(self, source: str, result: object) -> str:
        """Only what a command has printed counts: no answer can name a file to be sent."""
        kept = result.get("image") if isinstance(result, dict) else None
        if not (str(kept).isalnum() and (files := self._ledger.texts.images(str(kept)))):
            raise BadInput(f"{source} printed no PNG, JPEG, GIF or WebP image")
        return files[0]

    async def command(
        self, name: str, line: str, stdin: str, env: dict[str, str], seconds: float
    ) -> object:
        """Its output as text, or what `image` takes."""
        return await self._one(name, partial(self._run, name, line, stdin, env, seconds), None)

    async def approval(self, name: str, text: str, expect: str | None) -> object:
        """The text as the human has approved it."""

        async def wait() -> object:
            step = self.progress.find(name)
            if step and step.state is StepState.RUNNING:
                self.progress.note(name, StepState.WAITING, target=HUMAN, text=text, expect=expect)
                self._ledger.record("run.waiting", None, None, f"{self.progress.run_id} {name}")
            while (step := self.progress.find(name)) and step.state is StepState.WAITING:
                await self.progress.until(lambda event: event.kind.startswith("step."))
            return step and step.result

        return await self.progress.step(name, wait)

    async def _one(
        self, name: str, work: Callable[[], Awaitable[object]], role: str | None
    ) -> object:
        async with (
            nullcontext() if (known := self.progress.find(name)) and known.ended else self._slots
        ):
            return await self.progress.step(name, work, role=role)

    async def _ask_until_readable(self, name: str, brief: Brief, read: Reader) -> object:
        asked = brief
        for number in range(1, _ASKS + 1):
            answer = str(await self.ask(f"{name}#{number}", asked))
            try:
                return read(answer)
            except ValueError as error:
                problem = str(error)
            said = quoted("You answered", answer)
            again = (
                f"{brief.text}\n\n{said}\nThat cannot be used: {problem}.\nAnswer again, in full."
            )
            asked = replace(brief, text=again)
        raise StepFailed(f"after {_ASKS} tries its answer cannot be used: {problem}", EXHAUSTED)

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
            await self.progress.until(partial(_is_about, task.id))
        if task.state is not TaskState.DONE:
            cause = f": {task.error}" if task.error else ""
            raise StepFailed(f"task {task.id} on {task.pane or task.target} {task.state}{cause}")
        return self._ledger.exact(task).answer or ""

    def _order(self, name: str, brief: Brief, panes: list[str]) -> Order:
        part, runners = brief.part, self.stage.dispatcher.runners
        plans = [runners[pane].plan for pane in panes]
        has_role = all(part.role in plan.role.names for plan in plans)
        role = "" if has_role or not part.text else said_to(plans, part.text)
        pool = [pane for pane, runner in runners.items() if runner.plan.pool == plans[0].pool]
        target = plans[0].pool if plans[0].pool and pool == panes else ",".join(panes)
        writes = part.writes if brief.writes is None else brief.writes
        text = printable("\n\n".join(filter(None, [role, brief.text])))
        title = brief.title or f"{name}, of {self.progress.run_id}"
        terms = {"title": title, "onto": brief.onto, "writes": writes, "fresh": brief.fresh}
        return Order(new_id(), target, text, brief.images, None, brief.continues, terms)

    async def _completion(self, name: str, brief: Brief, model: str) -> str:
        from cockpit.models.completion import Completion, connect, user_message  # httpx is large

        text = clean_task(printable(brief.text))
        self.progress.note(name, target=model, text=text)
        role = [{"role": "system", "content": brief.part.text}] if brief.part.text else []
        access, given_up = await self.stage.access(model, bool(brief.images)), threading.Event()

        def complete() -> tuple[str, tuple[int, int] | None]:
            with connect(access["url"], access["key"]) as proxy:
                completion = Completion(proxy, model, [*role, user_message(text, brief.images)])
                pieces = takewhile(lambda _: not given_up.is_set(), completion)
                return "".join(pieces), completion.tokens

        try:
            answer, tokens = await in_own_thread(complete)
        finally:
            given_up.set()
        serving = Catalog(self.stage.plan).serving(model)
        if tokens and serving and (price := serving[0].price):
            self.progress.note(name, cost_usd=tokens[0] * price[0] + tokens[1] * price[1])
        return answer

    async def _run(
        self, name: str, line: str, stdin: str, env: dict[str, str], seconds: float
    ) -> object:
        self.progress.note(name, target="sh", text=line)
        with tempfile.TemporaryDirectory(dir=self.stage.workshop.paths.runtime) as folder:
            given, output = Path(folder, "in"), Path(folder, "out")
            given.write_text(stdin, errors="replace")
            redirected = f"exec <{shlex.quote(str(given))} >{shlex.quote(str(output))}\n{line}"
            outcome = await self.stage.workshop.run(redirected, env, seconds)
            if not outcome.passed:
                raise StepFailed(quoted(f"`{line}` {outcome.summary}", outcome.output))
            if suffix := image_suffix(output):
                self._ledger.texts.keep_images(
                    kept := new_id(), [str(output.rename(f"{output}{suffix}"))]
                )
                return {"image": kept}
            try:
                return read_text(output).removesuffix("\n")
            except BadInput:
                raise StepFailed(
                    f"`{line}` printed neither an image nor up to 1 MiB of UTF-8 text"
                ) from None


def _is_about(task_id: str, event: Event) -> bool:
    return event.task == task_id
