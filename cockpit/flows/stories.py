"""Builds a plan's stories in parallel, each reviewed and merged into the run's own branch."""

import asyncio
import math
import time
from collections.abc import Mapping
from functools import partial
from graphlib import TopologicalSorter

from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.core.states import StepState
from cockpit.core.text import headline
from cockpit.flows import schema
from cockpit.flows.admission import Admission
from cockpit.flows.casting import Part, tiers
from cockpit.flows.crew import Brief, Crew
from cockpit.flows.expect import read_json
from cockpit.flows.plan import Story, read_plan
from cockpit.flows.progress import StepFailed
from cockpit.flows.story import Findings, StoryWork, Team
from cockpit.flows.templates import Scope, evaluate, render


class Schedule:
    def __init__(
        self, name: str, spec: schema.Stories, scope: Scope, crew: Crew, parts: Mapping[str, Part]
    ) -> None:
        try:
            planned = read_plan(evaluate(spec.plan, scope))
            stagger = float(str(evaluate(spec.stagger, scope)))
        except ValueError as error:
            raise BadInput(f"its plan or stagger cannot be used: {error}") from None
        self._name, self._spec, self._scope, self._crew = name, spec, scope, crew
        self._progress, self._planner = crew.progress, parts[spec.planner]
        self._planned = {story["id"]: Story(**story) for story in planned}
        self._stories: dict[str, Story] = {}
        self._jobs: dict[str, asyncio.Task[bool]] = {}
        self._urgencies = _longest_chains_behind(self._planned)
        by_tier = tiers(parts[spec.builder].panes, crew.stage.plan)
        self._admission = Admission(by_tier, stagger)
        self._team = Team(spec, scope, crew, parts, by_tier, Findings())

    async def build(self) -> Json:
        merger, run_id = self._crew.stage.merger, self._progress.run_id
        branch = await merger.branches.open_for(run_id)
        try:
            all_merged = await self._all(list(self._planned.values()))
        finally:
            for job in self._jobs.values():
                job.cancel()
            await asyncio.wait(self._jobs.values())
        checks, failure = await merger.check_whole(branch, self._team.tiers["routine"])
        began = ((step := self._progress.find(self._name)) and step.started) or 0
        stories = [self._summary(story, began) for story in self._stories.values()]
        wall, summed = time.time() - began, sum(story["seconds"] for story in stories)
        result: Json = {
            "branch": branch,
            "stories": stories,
            "checks": checks,
            "check_failure": failure,
        }
        result |= {"story_seconds": summed, "wall_seconds": wall, "speed_up": summed / wall}
        if not all_merged:
            lost = [
                f"{s['id']} ({headline(s['error'], 200)})"
                for s in stories
                if s["state"] == "failed"
            ]
            raise StepFailed(f"these stories failed: {'; '.join(lost)}", result)
        if failure:
            raise StepFailed(failure, result)
        return result

    async def _all(self, stories: list[Story]) -> bool:
        for story in stories:
            self._stories[story.id] = story
            self._jobs[story.id] = asyncio.create_task(self._story(story))
        return all(await asyncio.gather(*(self._jobs[story.id] for story in stories)))

    async def _story(self, story: Story) -> bool:
        name = self._step_of(story)
        if not self._progress.find(name):
            self._progress.note(name, StepState.QUEUED)
        if not all([await self._jobs[need] for need in story.needs]):
            self._progress.note(name, StepState.SKIPPED)
            return False
        work = StoryWork(name, story, self._team)
        try:
            await self._when_admitted(story, work)
        except StepFailed as failed:
            can_replan = failed.exhausted and story.id in self._planned
            return can_replan and await self._replan(story, work, str(failed))
        finally:
            work.share_findings()
        return True

    async def _when_admitted(self, story: Story, work: StoryWork) -> None:
        known = self._progress.find(name := self._step_of(story))
        if known and known.ended:
            await self._progress.step(name, partial(work.deliver, lambda: None))
            return
        urgency = self._urgencies[story.id.partition("/")[0]]
        if known and known.started:  # before a crash: it already has its builder and its files
            urgency = math.inf
        async with self._admission.place(story, urgency) as free:
            await self._progress.step(
                name, partial(work.deliver, lambda: free(self._successor(story)))
            )

    def _successor(self, story: Story) -> float:
        """The urgency of the most urgent story that waits for nothing but this one."""

        def waits_only_for_it(other: Story) -> bool:
            return [need for need in other.needs if not self._jobs[need].done()] == [story.id]

        ready = filter(waits_only_for_it, self._planned.values())
        return max((self._urgencies[other.id] for other in ready), default=0)

    async def _replan(self, story: Story, work: StoryWork, failure: str) -> bool:
        # To wait for one that is not merged yet could close a circle with another new plan.
        steps = {id: self._progress.find(self._step_of(each)) for id, each in self._planned.items()}
        merged = [id for id, step in steps.items() if step and step.state is StepState.DONE]
        given: Json = {"story": story.model_dump(), "failure": failure}
        given["stories"] = [each.model_dump() for each in self._planned.values() if each != story]
        brief = Brief(self._planner, render(self._spec.replan, {**self._scope, **given}))

        def read(answer: str) -> object:
            return read_plan(read_json(answer), merged)

        try:
            planned = await self._crew.ask(f"{self._step_of(story)}.replan", brief, read)
        except StepFailed:
            return False
        await work.discard()
        self._progress.note(self._step_of(story), StepState.REPLACED)
        assert isinstance(planned, list)
        return await self._all(_as_parts_of(story, [Story(**new) for new in planned]))

    def _step_of(self, story: Story) -> str:
        return f"{self._name}[{story.id}]"

    def _summary(self, story: Story, since: float) -> Json:
        step = self._progress.find(name := self._step_of(story))
        assert step
        words = {StepState.DONE: "merged", StepState.REPLACED: "re-planned"}
        facts = {"id": story.id, "title": story.title, "error": step.error or ""}
        facts["state"] = words.get(step.state, step.state)
        return facts | StoryWork(name, story, self._team).facts(since)


def _as_parts_of(failed: Story, parts: list[Story]) -> list[Story]:
    """Named after the story that they replace, so that their ids meet no other's."""
    ids = {part.id: f"{failed.id}/{part.id}" for part in parts}
    return [
        part.model_copy(update={"id": ids[part.id], "needs": [ids.get(n, n) for n in part.needs]})
        for part in parts
    ]


def _longest_chains_behind(stories: Mapping[str, Story]) -> dict[str, float]:
    """For each story, the minutes from its start to the end of all that wait for it."""
    depths = {id: story.minutes for id, story in stories.items()}
    order = TopologicalSorter({id: story.needs for id, story in stories.items()}).static_order()
    for id in reversed(list(order)):
        for need in stories[id].needs:
            depths[need] = max(depths[need], depths[id] + stories[need].minutes)
    return depths
