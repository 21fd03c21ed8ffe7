"""The work that waits on branches: finds it by a task's id or a pane's name, and clears it away."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from weakref import WeakValueDictionary

from cockpit.core.errors import BadInput, CockpitError, Refused
from cockpit.core.plan import PanePlan
from cockpit.core.records import COCKPIT, Branch, Json, Task, is_run
from cockpit.core.text import listing
from cockpit.gate.keeper import Keeper
from cockpit.gate.rights import Caller
from cockpit.gate.server import serve_hooks
from cockpit.ledger import Ledger
from cockpit.work.baselines import Baselines
from cockpit.work.names import REFS, branch_of, discarded_ref, is_own, label_of
from cockpit.work.threads import in_thread
from cockpit.work.workshop import Workshop
from cockpit.work.workspace import Workspace
from cockpit.worktrees import GitError

log = logging.getLogger(__name__)


class Branches:
    def __init__(self, ledger: Ledger, workshop: Workshop) -> None:
        self._ledger, self._workshop, self._repository = ledger, workshop, workshop.repository
        panes = workshop.plan.panes
        keepers = {pane.name: self.keeper_of(pane) for pane in panes if pane.agent}
        self.keepers = {name: keeper for name, keeper in keepers.items() if keeper.has_hook}
        """Of the panes whose tool calls are put to the gate."""
        self.workspaces = {
            pane.name: Workspace(pane, ledger, workshop, keepers[pane.name])
            for pane in panes
            if pane.worktree
        }
        self.baselines = Baselines(workshop)
        self.landing = asyncio.Lock()
        """Merges and discards are one at a time."""
        self._handing = WeakValueDictionary[str, asyncio.Lock]()

    def pane_of(self, work: Branch) -> PanePlan:
        """One that has left the layout is stood in for."""
        panes = (pane for pane in self._workshop.plan.panes if pane.name == work.pane)
        return next(panes, self._workshop.stand_in(work.pane))

    async def hand_to(self, space: Workspace, task_id: str) -> None:
        """Put a worktree on the task's branch. A pane that let it go may still be on its way."""
        async with self._handing.setdefault(task_id, asyncio.Lock()):
            task = self._ledger.task(task_id)
            for other in self.workspaces.values():
                if other is not space and other.branch == space.branch_for(task):
                    await other.leave(other.branch)
            await space.enter(task)

    async def open_for(self, run_id: str) -> str:
        """The branch in which a run gathers its work."""
        if (name := branch_of(run_id)) in self._ledger.branches():
            async with self.landing:  # an empty one may be being cleared away
                pass
        if name not in self._ledger.branches():
            user = self._repository.head()
            await in_thread(self._repository.create_branch, name, user.commit)
            self._ledger.save_branch(Branch(name, COCKPIT, user.branch, user.commit))
        return name

    async def diff(self, name: str) -> str:
        task, known = await self._save_and_find(name, Caller())
        if known:
            work = self.at_tip(known)
            tip = self._repository.tip(work.onto or "")
            start = tip or self._repository.head().commit
            return await in_thread(self._repository.diff, start, work.head)
        if task and task.base and task.commit:
            return await in_thread(self._repository.diff, task.base, task.commit)
        return ""

    async def path(self, name: str, tell: Callable[[str], None]) -> Path:
        if space := self.workspaces.get(name):
            return self._workshop.project_in(space.tree)
        if not (known := (await self._save_and_find(name, Caller()))[1]):
            raise self._nothing_in(name)
        work = self.at_tip(known)
        if rescued := await self._workshop.rescue(self._workshop.worktree(_trial(work))):
            tell(rescued)
        async with self._workshop.scratch(_trial(work), work.head) as tree:
            await self._workshop.set_up(self.pane_of(work), tree)
        return self._workshop.project_in(tree)

    async def discard(self, name: str) -> Json:
        """Asked again, as after a crash, it gives the same answer."""
        async with self.landing:
            task, work = await self._save_and_find(name, Caller())
            if not work:
                ref = discarded_ref(task.branch or "", task.commit or "") if task else ""
                if not (task and self._repository.checkout.resolve(ref)):
                    raise self._nothing_in(name)
                return {"discarded": task.branch, "saved_as": ref, "notes": []}
            self._refuse_if_in_use(work)
            if not (tip := self._repository.tip(work.name)):
                await in_thread(self._repository.create_branch, work.name, tip := work.head)
            ref = discarded_ref(work.name, tip)
            await in_thread(self._repository.delete_branch, work.name, ref)
            notes = await self.land(work, work.head, "discarded", Caller())
        return {"discarded": work.name, "saved_as": ref, "notes": notes}

    async def to_land(self, name: str, caller: Caller) -> Branch | None:
        """As the ledger has it. None if it has been merged already."""
        if name.startswith(f"{REFS}/violations/"):
            raise Refused(f"Refused: the gate set {name} aside, so cockpit does not merge it.")
        task, work = await self._save_and_find(name, caller)
        if work and not is_own(work.name, work.pane):
            self._refuse_if_in_use(work)
        if not work and not (task and task.landed == "merged"):
            raise self._nothing_in(name)
        return work

    def at_tip(self, work: Branch) -> Branch:
        """With any commits that the user has added."""
        tip = self._repository.tip(work.name)
        if (space := self._holder(work.name)) and space.in_use:
            return work  # mid-turn, the tip has not been past the gate
        return replace(work, head=tip or work.head)

    async def land(self, work: Branch, head: str, how: str, caller: Caller) -> list[str]:
        """`work` is as the ledger had it before `head` was merged. Returns notes for the user."""
        if self._ledger.branches().get(work.name) != work:
            return [f"{work.name} has had more work meanwhile. That is kept, and not {how}."]
        space, notes = self._holder(work.name), list[str]()
        self._ledger.land(work, how)
        with _noted(notes):
            if space:
                await space.follow(mid_turn=space.plan.name == caller.name)
            if not (space and space.in_use) and self._repository.tip(work.name) == head:
                await in_thread(self._repository.delete_branch, work.name)
        with _noted(notes):
            if (trial := self._workshop.worktree(_trial(work))).path.exists():
                notes += filter(None, [await self._workshop.rescue(trial)])
                await in_thread(trial.remove)
        for note in notes:
            self._ledger.record("branch.note", work.pane, None, note)
        return notes

    async def follow(self, caller: Caller) -> None:
        """A caller's pane waits for the answer, so its files may change under it."""
        for name, space in self.workspaces.items():
            if space.plan.role.delegates:
                with logged():
                    await space.follow(mid_turn=name == caller.name)

    async def left_behind(self, pane: str) -> str | None:
        """What to say if its own work keeps an orchestrator from the user's current branch."""
        space = self.workspaces.get(pane)
        work = space and space.plan.role.delegates and self._ledger.branches().get(space.home)
        if not work or work.onto == self._repository.head().branch:
            return None
        return (
            f"{pane} does not see your current branch: it has unmerged work for "
            f"{work.onto or 'a detached HEAD'}. First: cockpit merge {pane}, or discard it."
        )

    async def answer_hooks(self) -> None:
        if rules_files := [keeper.rules_file for keeper in self.keepers.values()]:
            await serve_hooks(self._workshop.paths.gate, rules_files, self._workshop.shared_env)

    async def follow_if_possible(self, space: Workspace) -> None:
        """Whatever is in the way is met again, and reported, when its next task starts."""
        with logged():
            await space.follow()

    def keeper_of(self, pane: PanePlan) -> Keeper:
        shop = self._workshop
        return Keeper(pane, shop.paths, self._ledger, shop.caches, shop.plan.test_targets)

    def existing(self) -> list[Workspace]:
        return [space for space in self.workspaces.values() if space.tree.path.exists()]

    def users_of(self, work: Branch) -> list[str]:
        runs = [run for run in self._ledger.open_runs() if branch_of(run) == work.name]
        return runs + [task.id for task in self._ledger.open_tasks() if task.branch == work.name]

    def _holder(self, branch: str) -> Workspace | None:
        return next((space for space in self.existing() if space.branch == branch), None)

    def _refuse_if_in_use(self, work: Branch) -> None:
        if users := self.users_of(work):
            raise BadInput(f"{users[0]} is at work on {work.name}. First: cockpit wait {users[0]}")

    async def _save_and_find(self, name: str, caller: Caller) -> tuple[Task | None, Branch | None]:
        """What is pending in the worktree that has that work is committed first."""
        name = self._ledger.run(name).id if is_run(name) else name
        task, branch = None, name if name.startswith(branch_of("")) else branch_of(name)
        if name not in self.workspaces and branch not in self._ledger.branches():
            if any(pane.name == name for pane in self._workshop.plan.panes):
                raise BadInput(f"{name} has no worktree: its changes are in your own checkout.")
            if is_run(name):
                raise BadInput(f"{name} has no branch: it built nothing, or that has been merged.")
            task = self._ledger.task(name)
            branch = "" if task.landed else task.branch or ""
        elif name not in self.workspaces:
            task = self._ledger.find_task(name)
        space = self.workspaces.get(name) or self._holder(branch)
        if space and space.tree.path.exists():
            await self._save_up_to_now(space, caller)
        if name in self.workspaces:
            branch = self.workspaces[name].home
        return task, self._ledger.branches().get(branch)

    async def _save_up_to_now(self, space: Workspace, caller: Caller) -> None:
        name = space.plan.name
        if not (turns := self._ledger.turns_in_hand(name)):
            await space.save(None)
        elif name == caller.name:
            task = self._ledger.task(turns[-1].task)
            if violation := await space.save(task, turn_is_over=False):
                raise Refused(
                    f"Refused: your changes to {listing(violation.paths)} were taken out of your "
                    f"worktree, and nothing was merged.\n{violation.advice}"
                )

    def _nothing_in(self, name: str) -> CockpitError:
        if name in self.workspaces:
            tasks = self._ledger.tasks(self._ledger.shift().id, last=1, pane=[name])
            what = f"{name} has no work outside its tasks. Name a task: cockpit tasks"
        else:
            tasks = [task := self._ledger.task(name)]
            what = f"Task {task.id} has no branch: it changed nothing in a worktree."
            if task.landed:
                what = f"Task {task.id} has been {task.landed}."
            elif not task.state.final:
                what = task.not_over()
        if any(not t.commit and self._ledger.violations(t.id) for t in tasks):
            return Refused(f"Refused: the gate set aside all that {name} changed.")
        return BadInput(what)


@contextmanager
def logged() -> Iterator[None]:
    try:
        yield
    except CockpitError as error:
        log.warning("following the user's branch: %s", error)


@contextmanager
def _noted(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except GitError as error:
        notes.append(f"Not all could be cleared away: {error}")


def _trial(work: Branch) -> str:
    return f".try-{label_of(work.name)}"
