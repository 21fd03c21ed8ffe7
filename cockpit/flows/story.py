"""One story's way: built, checked, reviewed and merged, and sent back as often as is allowed."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count, takewhile

from cockpit.core.errors import BadInput
from cockpit.core.records import Json, Task
from cockpit.core.states import CheckResult, TurnKind, Verdict
from cockpit.core.text import clipped, headline, listing, quoted
from cockpit.dispatch.judge import REPAIRS
from cockpit.flows import schema
from cockpit.flows.casting import Part
from cockpit.flows.crew import Brief, Crew
from cockpit.flows.expect import read_review
from cockpit.flows.plan import Story
from cockpit.flows.progress import StepFailed
from cockpit.flows.templates import Scope, render
from cockpit.work.names import branch_of

_ONE_FINDING, _ALL_FINDINGS = 400, 2000
_LARGEST_DIFF = 200_000


@dataclass
class Findings:
    """What builders have found out about the code, by story."""

    lines: dict[str, str] = field(default_factory=dict)

    def note(self, story: str, tasks: list[Task]) -> None:
        found = [task.found for task in tasks if task.found]
        read = list(dict.fromkeys(name for task in tasks for name in task.read or []))
        if parts := [*found[-1:], *([f"(It read {listing(read, 8)}.)"] if read else [])]:
            self.lines[story] = headline(f"- {story}: {' '.join(parts)}", _ONE_FINDING)

    def for_story(self, story: str) -> str:
        """The newest that fit."""
        lines = [line for name, line in self.lines.items() if name != story]
        while sum(map(len, lines)) > _ALL_FINDINGS:
            del lines[0]
        return "\n".join(lines)


@dataclass(frozen=True)
class Team:
    spec: schema.Stories
    scope: Scope
    crew: Crew
    parts: Mapping[str, Part]
    tiers: Mapping[str, list[str]]
    findings: Findings

    def part_for(self, story: Story) -> Part:
        """A builder, who is also told of the story's speciality."""
        builder, special = self.parts[self.spec.builder], story.speciality
        if not (special and special in builder.specialities):
            return builder
        return replace(
            builder, role=special, text=f"{builder.text}\n\n{builder.specialities[special]}"
        )


class StoryWork:
    def __init__(self, name: str, story: Story, team: Team) -> None:
        self._name, self._story, self._team = name, story, team
        self._crew, self._stage = team.crew, team.crew.stage
        self._ledger = team.crew.progress.ledger
        self._branch = branch_of(team.crew.progress.run_id)

    async def deliver(self, free_builder: Callable[[], None]) -> object:
        players, objection, task, send_backs = self._team.tiers[self._story.tier], "", None, 0
        for number in count(1):
            try:
                task = await self._build(number, players, task, objection)
            finally:
                self.share_findings()
                free_builder()
            if not (objection := await self._objection(number, task)):
                return task.id
            players, send_backs = [task.pane or ""], send_backs + 1
            if send_backs > REPAIRS:
                above = self._stage.dispatcher.runner(players[0]).plan.escalate_to
                if not above:
                    break
                players = [m.plan.name for m in self._stage.dispatcher.members(above)]
                send_backs = 0
        raise StepFailed(f"it was sent back {REPAIRS} times, and then: {objection}", exhausted=True)

    def share_findings(self) -> None:
        self._team.findings.note(self._story.id, self._builds())

    async def discard(self) -> None:
        for task in self._builds()[-1:]:
            with suppress(BadInput):  # it has no branch, or no longer
                await self._stage.merger.branches.discard(task.id)

    def facts(self, since: float) -> Json:
        """Its `seconds` are those since then: an earlier try of the run had its own wall time."""
        builds = self._builds()
        steps = self._ledger.steps(self._crew.progress.run_id, under=f"{self._name}.")
        turns = [turn for step in steps if step.task for turn in self._ledger.turns(step.task)]
        asked = [step for step in steps if step.target and not step.task]
        times = [(turn.started, turn.ended) for turn in turns]
        times += [(step.started, step.ended) for step in asked]
        return {
            "builders": list(dict.fromkeys(task.pane for task in builds)),
            "evidence": builds[-1].evidence if builds else None,
            "verdict": builds[-1].verdict if builds else None,
            "open_points": builds[-1].open_points if builds else None,
            "sent_back": sum(task.repairs for task in builds) + max(len(builds) - 1, 0),
            "seconds": sum(end - start for start, end in times if start and end and start >= since),
        }

    def _builds(self) -> list[Task]:
        tasks = (self._crew.task_of(f"{self._name}.build{number}") for number in count(1))
        return list(filter(None, takewhile(bool, tasks)))

    def _render(self, template: str, **more: object) -> str:
        return render(template, {**self._team.scope, "story": self._story.model_dump(), **more})

    async def _build(
        self, number: int, players: list[str], earlier: Task | None, objection: str
    ) -> Task:
        name, team = f"{self._name}.build{number}", self._team
        text = self._render(team.spec.build, findings=team.findings.for_story(self._story.id))
        brief = Brief(team.part_for(self._story), text, players, onto=self._branch)
        barred = [f"!{pattern}" for pattern in team.spec.never]
        brief = replace(brief, title=self._story.title, writes=[*self._story.writes, *barred])
        if earlier:
            sent_back = f"Work on this story is in place, but {objection}"
            brief = replace(brief, more=sent_back, continues=earlier.id)
        try:
            await self._crew.ask(name, brief)
        except StepFailed as failed:
            task = self._crew.task_of(name)
            if task and (
                task.verdict == Verdict.BLOCKED or task.check_result == CheckResult.FAILED
            ):
                raise StepFailed(str(failed), exhausted=True) from None
            raise
        task = self._crew.task_of(name)
        assert task
        return task

    async def _objection(self, number: int, task: Task) -> str:
        """Why it goes back to its author; nothing once it has been merged."""
        told = sum(turn.kind is TurnKind.GATE for turn in self._ledger.turns(task.id))
        if self._ledger.violations(task.id) > told:
            return f"your changes outside {listing(self._story.files)} were taken out."
        if not task.commit:
            return "it changes no file."
        review = await self._review(f"{self._name}.review{number}", task)
        if not review["approves"]:
            return quoted("the reviewer wants changes", review["text"])
        # A check that fails without it is not its fault. The branch as a whole must still pass.
        check = task.check_result != CheckResult.FAILED_BEFORE
        return await self._crew.merge(f"{self._name}.merge{number}", task, check=check)

    async def _review(self, name: str, task: Task) -> Json:
        team = self._team
        part = team.parts[team.spec.reviewer]
        authors = {turn.pane for built in self._builds() for turn in self._ledger.turns(built.id)}
        others = (
            [player for player in players if player not in authors]
            for players in (part.players, team.parts[team.spec.builder].players)
        )
        if not (players := next(filter(None, others), None)):
            raise StepFailed(
                f"each pane that could review it has worked on it: {listing(part.players)}"
            )
        diff = clipped(await self._stage.merger.branches.diff(task.id), _LARGEST_DIFF)
        text = self._render(team.spec.review, diff=diff, open_points=task.open_points)
        brief = Brief(part, text, players, fresh=True, onto=task.branch, writes=[])
        brief = replace(brief, title=f"Review: {self._story.title}")
        try:
            review = await self._crew.ask(name, brief, read_review)
        except StepFailed as failed:  # no fault of the story's, so its work is not dropped
            raise StepFailed(f"its review failed: {failed}") from None
        assert isinstance(review, dict)
        return review
