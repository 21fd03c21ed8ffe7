"""One pane's worktree: which branch it is on, and how what was done there becomes a commit.

Its work outside any sent task goes to the pane's own branch, as does all of an orchestrator's.
Between turns HEAD is detached, so that the user is free to check any of these branches out.
"""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial, wraps
from typing import Concatenate, ParamSpec, TypeVar

from cockpit.core.plan import PanePlan
from cockpit.core.records import Branch, Task, new_id
from cockpit.core.text import headline, listing
from cockpit.gate.keeper import Keeper
from cockpit.ledger import Ledger
from cockpit.work.names import REFS, branch_of, is_own, spare_for
from cockpit.work.threads import in_thread, to_the_end
from cockpit.work.workshop import Workshop
from cockpit.worktrees import GitError

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


@dataclass(frozen=True)
class Violation:
    paths: list[str]
    ref: str
    advice: str


def _alone(
    method: Callable[Concatenate["Workspace", Arguments], Awaitable[Result]],
) -> Callable[Concatenate["Workspace", Arguments], Awaitable[Result]]:
    """One at a time, and whole: the ledger must follow each step of git's."""

    @wraps(method)
    async def run(
        self: "Workspace", /, *given: Arguments.args, **named: Arguments.kwargs
    ) -> Result:
        async with self.lock:
            with self.tree.looking_once():
                return await to_the_end(method(self, *given, **named))

    return run


class Workspace:
    def __init__(self, plan: PanePlan, ledger: Ledger, workshop: Workshop, keeper: Keeper) -> None:
        self.plan = plan
        self.tree = workshop.worktree(plan.name)
        self.lock = asyncio.Lock()
        self._ledger, self._repository, self._keeper = ledger, workshop.repository, keeper

    @property
    def home(self) -> str:
        """The pane's own branch."""
        name = self.plan.name
        known = filter(None, [*self._ledger.branches().values(), self._ledger.position(name)])
        return next((each.name for each in known if is_own(each.name, name)), branch_of(name))

    @property
    def branch(self) -> str:
        position = self._ledger.position(self.plan.name)
        return position.name if position else self.home

    @property
    def in_use(self) -> bool:
        return bool(self._ledger.turns_in_hand(self.plan.name))

    @_alone
    async def open(self) -> None:
        if not self.tree.path.exists():
            self._ledger.set_position(self.plan.name, None)
        await in_thread(self.tree.ensure)
        await self._save_strays()
        await self._follow()

    def branch_for(self, task: Task) -> str:
        if self.plan.role.delegates and not task.branch:
            return self.home
        earlier = self._ledger.task(task.continues).branch if task.continues else None
        unmerged = earlier if earlier in self._ledger.branches() else None
        return task.branch or unmerged or branch_of(task.id)

    @_alone
    async def enter(self, task: Task) -> None:
        """Go to the task's branch, for a turn that cockpit is about to deliver."""
        await self._save_strays()
        if (branch := self.branch_for(task)) == self.home:
            await self._go_home()
            branch = self.home
        at = await self._start_of(branch, task.onto)
        await self._move(at, attached=True)
        self._ledger.amend(task.id, branch=at.name, base=task.base if task.commit else at.head)
        if not task.commit and branch != self.home and branch in self._ledger.branches():
            await self._catch_up(task, at)

    def adopt(self, task: Task) -> None:
        """A prompt that the human typed goes on from whatever is in the worktree."""
        at = self._ledger.position(self.plan.name)
        branch = self.branch
        # A task whose check is put off shares its branch: the check will be of both.
        here = {turn.task for turn in self._ledger.turns_in_hand(self.plan.name)}
        is_taken = any(t.branch == branch and t.id not in here for t in self._ledger.open_tasks())
        if branch != self.home and (is_taken or branch not in self._ledger.branches()):
            branch = branch_of(task.id)
        self._ledger.amend(task.id, branch=branch, base=at.head if at else None)

    @_alone
    async def save(self, task: Task | None, *, turn_is_over: bool = True) -> Violation | None:
        """Commit what the pane may change, and set the rest aside."""
        violation = await (self._save(task) if task else self._save_strays())
        if turn_is_over:
            await in_thread(self.tree.release)
        return violation

    @_alone
    async def follow(self, *, mid_turn: bool = False) -> None:
        """Catch up with the user's branch, if that disturbs no work."""
        if (mid_turn or not self.in_use) and not await self._follow_in_place():
            await self._follow()

    @_alone
    async def leave(self, branch: str) -> None:
        """Another pane takes that branch over."""
        is_at_work = any(turn.started for turn in self._ledger.turns_in_hand(self.plan.name))
        if self.branch == branch and not is_at_work:
            await self._save_strays()
            await self._go_home()

    def _position(self) -> Branch:
        if position := self._ledger.position(self.plan.name):
            return position
        user, here = self._repository.head(), self.tree.head()
        return Branch(self.home, self.plan.name, user.branch, here.commit)

    async def _catch_up(self, task: Task, at: Branch) -> None:
        """A follow-up goes on from the latest work, and is left any conflict with that."""
        if not (tip := self._repository.tip(at.onto or "")):
            return
        conflicts = await in_thread(self.tree.take_in, tip)
        head = self.tree.head().commit
        with self._ledger.transaction():
            self._keep(replace(at, head=head))
            self._ledger.amend(task.id, base=tip, commit=head, conflicts=conflicts or None)

    async def _undo_catching_up(self) -> None:
        """A follow-up that ended before it began leaves no conflict on the branch."""
        at = self._position()
        for task in self._ledger.tasks_on(at.name)[-1:]:
            if not task.state.final or any(turn.started for turn in self._ledger.turns(task.id)):
                return
            if task.conflicts:
                tip = self._repository.tip(at.name)
                if not (task.commit == tip == at.head and await self._is_untouched(at)):
                    return
                before = replace(at, head=await in_thread(self._repository.parent, at.head))
                await self._move(before, attached=True)
                self._keep(before)
            self._ledger.amend(task.id, branch=None, base=None, commit=None, conflicts=None)
            await in_thread(self.tree.release)

    async def _is_vacant(self, branch: str, at: Branch | None) -> bool:
        """Whether no work or checkout of another's is on a branch, with the worktree at `at`."""
        if not (tip := self._repository.tip(branch)):
            return True
        is_ours = at is not None and (at.name, at.head) == (branch, tip)
        return is_ours and await self._is_unshared(branch)

    async def _is_unshared(self, branch: str) -> bool:
        holders = await in_thread(self._repository.holders, branch)
        return all(holder.top == self.tree.path.resolve() for holder in holders)

    async def _start_of(self, branch: str, onto: str | None = None) -> Branch:
        if work := self._ledger.branches().get(branch):
            head = self._repository.tip(branch) or work.head
            return replace(work, pane=self.plan.name, head=head)
        if not await self._is_vacant(branch, self._ledger.position(self.plan.name)):
            branch = spare_for(branch)
        if onto:
            if not (tip := self._repository.tip(onto)):
                raise GitError(f"The branch {onto}, which it was to start from, is gone.")
            return Branch(branch, self.plan.name, onto, tip)
        user = self._repository.head()
        return Branch(branch, self.plan.name, user.branch, user.commit)

    async def _move(self, to: Branch, *, attached: bool = False) -> None:
        left = self._ledger.position(self.plan.name)
        # Were a crash to come between the two, the old position would claim the new files.
        if not left or left.head != to.head:
            self._ledger.set_position(self.plan.name, None)
        try:
            await in_thread(self.tree.switch, to.head, to.name if attached else None)
        except GitError:
            self._ledger.set_position(self.plan.name, left)
            raise
        self._ledger.set_position(self.plan.name, to)
        if left and not (attached and left.name == to.name):
            await self._drop_if_empty(left)

    async def _drop_if_empty(self, left: Branch) -> None:
        has_work = left.name in self._ledger.branches()
        if not has_work and await self._is_vacant(left.name, left):
            await in_thread(self._repository.delete_branch, left.name)

    async def _is_untouched(self, at: Branch) -> bool:
        return self.tree.head().commit == at.head and await in_thread(self.tree.is_clean)

    async def _follow_in_place(self) -> bool:
        """If no file need change, none is looked at: any edits would be carried home anyway."""
        at, known = self._ledger.position(self.plan.name), self._ledger.branches()
        if not at or at.name in known or self.home in known:
            return False
        home = await self._start_of(self.home)
        is_there = at == home if at.name == home.name else at.head == home.head
        if not (is_there and self.tree.rests_at(home.head)):
            return False
        if at != home:
            self._ledger.set_position(self.plan.name, home)
            await self._drop_if_empty(at)
        return True

    async def _follow(self) -> None:
        await self._undo_catching_up()
        at = self._position()
        lingers = at.name != self.home and at.name in self._ledger.branches()
        if not lingers and await self._is_untouched(at):
            await self._go_home()

    async def _go_home(self) -> None:
        home = await self._start_of(self.home)
        if self.home not in self._ledger.branches():
            await self._move(home)
            return
        await self._move(home, attached=True)
        tip = self._repository.tip(home.onto) if home.onto else None
        if tip is not None and await in_thread(self.tree.follow, tip):
            self._keep(replace(home, head=self.tree.head().commit))
        await in_thread(self.tree.release)

    async def _save_strays(self) -> Violation | None:
        await self._undo_catching_up()
        at = self._position()
        if await self._is_untouched(at):
            return None
        if at.name != self.home and self.tree.head().commit == at.head:
            home = await self._start_of(self.home)
            if await in_thread(
                self.tree.carry, home.head
            ):  # else they are edits to that task's work
                self._ledger.set_position(self.plan.name, home)
                await self._drop_if_empty(at)
        return await self._save(None)

    async def _save(self, task: Task | None) -> Violation | None:
        name, at = self.plan.name, self._position()
        branch = (task and task.branch) or at.name
        if self.tree.head().branch == branch:
            may_commit = await self._is_unshared(branch)
        else:
            may_commit = await self._is_vacant(branch, replace(at, name=branch))
        if not may_commit:
            branch = spare_for(branch)  # someone else has moved or taken it meanwhile
        task_id = task.id if task else None
        permitted, advice = self._keeper.permitted(task_id), self._keeper.advice(task_id)
        ref = f"{REFS}/violations/{task.id if task else name}-{new_id()[:4]}"
        message = self._ledger.redact(_message(name, task))
        commit = partial(self.tree.commit, redaction=self._keeper.redaction(task_id))
        saved = await in_thread(commit, branch, at.head, message, permitted, ref)
        with self._ledger.transaction():
            if saved.commit != at.head:
                self._keep(replace(at, name=branch, head=saved.commit))
                self._ledger.record("branch.committed", name, task_id, saved.commit)
                if task:
                    work = {"branch": branch, "commit": saved.commit, "base": task.base or at.head}
                    self._ledger.amend(task.id, **work, landed=None, check_result=None)
            if saved.hook_error:
                self._ledger.record("branch.hook_failed", name, task_id, saved.hook_error)
            if saved.set_aside:
                detail = f"{listing(saved.set_aside)} (saved as {ref})"
                self._ledger.record("gate.violation", name, task_id, detail)
        return Violation(saved.set_aside, ref, advice) if saved.set_aside else None

    def _keep(self, work: Branch) -> None:
        with self._ledger.transaction():
            self._ledger.save_branch(work)
            self._ledger.set_position(self.plan.name, work)


def _message(pane: str, task: Task | None) -> str:
    if not task:
        return f"Save the work in {pane}'s worktree"
    subject = headline(task.subject.strip().partition("\n")[0])
    return f"{subject}\n\nCockpit-Task: {task.id}\nCockpit-Pane: {pane}\n"
