"""What is done in a pane between its agent's turns: before one, and after it."""

import asyncio
from collections.abc import Callable, Coroutine

from cockpit.agents import adapter_of
from cockpit.agents.signals import Condition
from cockpit.core.claim import read_claim
from cockpit.core.errors import BadInput, CockpitError, StorageError
from cockpit.core.plan import PanePlan
from cockpit.core.records import Task, Turn
from cockpit.core.states import CheckResult, PaneState, TaskState, Verdict
from cockpit.core.text import listing, quoted
from cockpit.dispatch import prompts
from cockpit.dispatch.judge import Examined, Judge
from cockpit.ledger import Ledger
from cockpit.work.branches import Branches
from cockpit.work.threads import in_thread
from cockpit.work.workshop import SetupFailed, Workshop


class Steward:
    """Slow work is a job beside the pane's loop. After a crash, each job can be done again."""

    def __init__(
        self, plan: PanePlan, ledger: Ledger, judge: Judge, workshop: Workshop, branches: Branches
    ) -> None:
        self.judge = judge
        self.keeper = branches.keepers.get(plan.name)
        self.targets: list[str] = []
        """The pane itself, and each pool that it is in."""
        self.wake: Callable[[], None] = lambda: None
        self._plan, self._ledger, self._workshop, self._branches = plan, ledger, workshop, branches
        self._space = branches.workspaces.get(plan.name)
        self._job: asyncio.Task[None] | None = None
        self._doing = ""
        self._about: str | None = None
        self._claimed: Turn | None = None
        self._is_ready = self._is_open = False
        self._has_ended_turns = True
        self._cannot_open: str | None = None
        self.return_claims()

    @property
    def task(self) -> str | None:
        """The one that it is busy with."""
        return self._about if self._job else None

    def return_claims(self) -> None:
        """After a crash or a failed write: queue again what it has claimed and lost track of."""
        if not self._job:
            self._claimed = None
            for turn in self._ledger.turns_in_hand(self._plan.name):
                if not turn.started:
                    self._ledger.unassign(turn)

    def starts_afresh(self, turn: Turn, conversation: str | None) -> bool:
        """Whether the turn wants an empty conversation, and not the one about that task."""
        fresh, continues = self._ledger.facts(turn.task, "fresh", "continues")
        wanted = fresh or (self._space and not self._plan.role.delegates)
        goes_on = not turn.kind.opens or (conversation and conversation == continues)
        return bool(wanted and not goes_on)

    def condition(self) -> Condition | None:
        """Call while the agent has no turn. Starts the work that is due, and says what it is."""
        if self._job and self._job.done():
            job, self._job = self._job, None
            if not job.cancelled():
                job.result()
        if self._claimed and self._ledger.task(self._claimed.task).state.final:
            self.give_way()
        if not self._job and self._has_ended_turns:
            ended = [turn for turn in self._ledger.turns_in_hand(self._plan.name) if turn.ended]
            self._has_ended_turns = bool(ended)
            if ended:
                self._start(self._settle(ended), "saves its work", ended[0].task)
        return Condition(PaneState.BUSY, self._doing) if self._job else None

    def open(self) -> Condition | None:
        """Call before the agent is started, until it returns None. Raises `BadInput`."""
        if not self.condition() and self._space and not self._is_open:
            if problem := self._cannot_open:
                self._cannot_open = None
                raise BadInput(problem)
            self._start(self._open(), "prepares its worktree", None)
        if self._job:
            return Condition(PaneState.STARTING, self._doing)
        self._is_open = False
        return None

    async def environment(self, env: dict[str, str]) -> dict[str, str]:
        """The agent's, so that what it runs is its own worktree's code."""
        if not self._space:
            return env
        return await in_thread(self._workshop.environment, self._plan, self._space.tree)

    def next_turn(self) -> Turn | None:
        """The turn to deliver now. If the next one needs preparing, that is started instead."""
        if self._claimed:
            return self._claimed if self._is_ready else None
        if not (turn := self._ledger.next_turn(self.targets)) or not self._examines(turn):
            return turn
        self._ledger.claim(turn, self._plan.name)
        self._claimed, self._is_ready = turn, False
        self._start(self._prepare(turn), "prepares for a task", turn.task)
        return None

    def worded(self, turn: Turn, conversation: str | None) -> Turn | None:
        """With its text. None if there is nothing left to say."""
        self._claimed = None
        return self.judge.worded(turn, self._plan, conversation)

    def began(self, turn: Turn) -> None:
        """A turn has been assigned to the pane, be it a prompt that the human typed."""
        if not turn.attempt:
            self.give_way()
            if self._space:
                self._space.adopt(self._ledger.task(turn.task))
        if self.keeper:
            self.keeper.attend(turn.task)

    def ended(self, turn: Turn) -> None:
        if self._examines(turn):
            self._has_ended_turns = True
        else:
            self.judge.decide(turn, Examined())

    def give_way(self) -> None:
        """Let go of the turn that is being prepared, and put off a check."""
        if self._job and self._about:
            self._job.cancel()
        self.let_go()

    def let_go(self) -> None:
        """The pane cannot take the turn that it has claimed, so another may."""
        if claimed := self._claimed:
            self._claimed = None
            if self._job:
                self._job.cancel()
            if not self._ledger.task(claimed.task).state.final:
                self._ledger.unassign(claimed)

    async def stop(self) -> None:
        if self._job:
            self._job.cancel()
            await asyncio.wait([self._job])

    def _start(self, work: Coroutine[None, None, None], doing: str, task: str | None) -> None:
        self._job, self._doing, self._about = asyncio.create_task(work), doing, task
        self._job.add_done_callback(lambda _: self.wake())

    def _say(self, doing: str) -> None:
        self._doing = doing
        self.wake()

    def _examines(self, turn: Turn) -> bool:
        always = self._space or self._plan.recipe.check
        return bool(always or self._ledger.facts(turn.task, "check")[0])

    async def _open(self) -> None:
        assert self._space
        try:
            await self._space.open()
            await self._set_up()
            self._is_open = True
        except CockpitError as error:
            self._cannot_open = str(error)

    async def _set_up(self) -> None:
        assert self._space
        try:
            await self._workshop.set_up(self._plan, self._space.tree, self._say)
        except SetupFailed as failed:
            if self._space.branch not in self._ledger.branches():
                raise
            # The work on the branch may be the cause, and only the agent can mend that.
            self._ledger.record("setup.failed", self._plan.name, self._about, str(failed))

    async def _prepare(self, turn: Turn) -> None:
        task = self._ledger.task(turn.task)
        try:
            if self._space:
                await self._branches.hand_to(self._space, task.id)
                await self._set_up()
            elif not task.base and self._workshop.has_repository:
                self._ledger.amend(task.id, base=await self._base_for(task))
            self._is_ready = True
        except StorageError:
            raise
        except CockpitError as error:
            if not (task := self._ledger.task(task.id)).state.final:
                self.judge.finish(task, TaskState.FAILED, error=str(error))
        finally:
            if self._space and self._ledger.task(task.id).state.final:
                await self._branches.follow_if_possible(self._space)

    async def _base_for(self, task: Task) -> str:
        if (command := self._plan.recipe.check) and not task.check:
            return await self._branches.baselines.take(command, self._plan, self._say)
        return await self._workshop.snapshot()

    async def _settle(self, turns: list[Turn]) -> None:
        """Gate, commit, check and verdict, in that order."""
        try:
            violations = [None if turn.saved else await self._save(turn) for turn in turns]
            if self._space and turns[-1].saved:  # a check was cut short
                await self._workshop.sweep(self._space.tree)
            for turn, violation in zip(turns, violations, strict=True):
                self.judge.decide(turn, await self._examine(turn, violation))
        except StorageError:
            raise
        except CockpitError as error:
            for turn in self._ledger.turns_in_hand(self._plan.name):
                if turn.ended:
                    self.judge.give_up(turn, f"its work could not be saved or checked: {error}")
        if self._space:
            await self._branches.follow_if_possible(self._space)

    async def _save(self, turn: Turn) -> str | None:
        """Returns what the agent must be told of the gate."""
        task, told = self._ledger.task(turn.task), None
        if self._space:
            if violation := await self._space.save(task):
                told = prompts.set_aside(violation.paths, violation.ref, violation.advice)
            is_gated = self.keeper and self.keeper.rules(task.id)
            if is_gated and not adapter_of(self._plan).has_tool_hooks:
                await self._look_outside(turn)
        elif task.base:
            now = await self._workshop.snapshot()
            self._ledger.amend(task.id, commit=now if now != task.base else None, check_result=None)
        self._ledger.mark_saved(turn)
        return told

    async def _look_outside(self, turn: Turn) -> None:
        """Without hooks, the whole turn is as near as cockpit gets to a tool call."""
        shop = self._workshop
        if paths := await in_thread(shop.repository.changed_since, turn.started or 0, shop.caches):
            self._ledger.record("gate.outside", self._plan.name, turn.task, listing(paths))

    async def _examine(self, turn: Turn, violation: str | None) -> Examined:
        task = self._ledger.exact(self._ledger.task(turn.task))
        command = self._plan.recipe.check if task.check is None else task.check
        if not (command and self._is_due(task, turn)):
            return Examined(violation)
        if violation and self.judge.can_be_told(task, self._plan):
            return Examined(violation)
        if self._ledger.stopping(task.id):
            return Examined(unchecked=True)
        self._say(f"runs the check: {command}")
        outcome = await self._workshop.check(
            command, self._plan, self._space.tree if self._space else None
        )
        result = CheckResult.PASSED if outcome.passed else CheckResult.FAILED
        baselines = self._branches.baselines
        if not self._space and task.commit:
            baselines.note(task.commit, command, self._plan, outcome.passed)
        # A check that came with the task is its goal, and may well fail at first.
        if not outcome.passed and not task.check and task.base:
            self._say("looks whether the check failed before")
            failed_at = baselines.failed_in_copy if self._space else baselines.failed_in_checkout
            if await failed_at(task.base, command, self._plan):
                result = CheckResult.FAILED_BEFORE
        self._ledger.amend(task.id, check_result=result)
        kind = "check.passed" if outcome.passed else "check.failed"
        self._ledger.record(kind, self._plan.name, task.id, f"{command} {outcome.summary}")
        failure = quoted(f"the check `{command}` {outcome.summary}", outcome.output)
        return Examined(failure=failure if result is CheckResult.FAILED else None)

    def _is_due(self, task: Task, turn: Turn) -> bool:
        answered = turn.state is TaskState.DONE and not task.state.final
        if not answered or read_claim(turn.answer).verdict is Verdict.BLOCKED:
            return False
        cannot_tell = turn.attempt and not self._workshop.has_repository
        changed = task.commit or task.check or cannot_tell
        return bool(changed) and task.check_result in (None, CheckResult.FAILED)
