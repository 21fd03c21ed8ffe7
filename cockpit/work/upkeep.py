"""Keeps worktrees and branches in step with what the user does in git, and tidies them."""

import asyncio

from cockpit.core.errors import CockpitError
from cockpit.gate.rights import Caller
from cockpit.ledger import Ledger
from cockpit.work.branches import Branches, logged
from cockpit.work.names import branch_of, owner_of
from cockpit.work.threads import in_thread
from cockpit.work.workshop import Workshop
from cockpit.work.workspace import Workspace

_WATCH_SECONDS = 1


class Upkeep:
    def __init__(self, ledger: Ledger, workshop: Workshop, branches: Branches) -> None:
        self._ledger, self._workshop, self._branches = ledger, workshop, branches
        self._repository = workshop.repository

    async def watch(self) -> None:
        """Keep idle worktrees up with the user's branch. Nothing portable tells of a commit."""
        seen = self._repository.stamp()
        while self._branches.workspaces:
            await asyncio.sleep(_WATCH_SECONDS)
            if seen != (seen := self._repository.stamp()):
                with logged():
                    await self.reconcile()
                for space in self._branches.existing():
                    await self._branches.follow_if_possible(space)

    async def reconcile(self) -> None:
        """Note the branches that the user has merged or deleted with git."""
        branches = self._branches
        async with branches.landing:
            for work in self._ledger.branches().values():
                if branches.users_of(work):
                    continue
                tip = self._repository.tip(work.name)
                if await in_thread(self._repository.contains, work.onto or "", tip or work.head):
                    await branches.land(work, tip or work.head, "merged", Caller())
                elif not tip:
                    await branches.land(work, work.head, "discarded", Caller())
            if branches.existing():
                await self._clear_spent_branches()

    async def wind_up(self) -> None:
        """Save all that is in the worktrees, once their agents and tasks have ended."""
        for space in (spaces := [*self._branches.existing(), *self._abandoned()]):
            try:
                await self._save_all(space)
            except CockpitError as error:  # the files stay where they are
                self._ledger.record("branch.unsaved", space.plan.name, None, str(error))
        if spaces or self._branches.workspaces:
            await self.reconcile()

    async def _save_all(self, space: Workspace) -> None:
        for turn in self._ledger.turns_in_hand(space.plan.name):
            if turn.started:
                if turn.saved:
                    await self._workshop.sweep(space.tree)
                else:
                    await space.save(self._ledger.task(turn.task))
                self._ledger.settle(turn)
        await space.save(None)
        await space.follow()

    def _abandoned(self) -> list[Workspace]:
        """The worktrees of panes that have left the layout, or no longer ask for one."""
        branches = self._branches
        names = {path.name for path in self._workshop.paths.worktrees.glob("*")}
        positions = map(self._ledger.position, sorted(names - set(branches.workspaces)))
        return [
            Workspace(pane, self._ledger, self._workshop, branches.keeper_of(pane))
            for pane in map(branches.pane_of, filter(None, positions))
        ]

    async def _clear_spent_branches(self) -> None:
        """Those of ended tasks that have nothing to merge, and that a crash or a checkout kept."""
        names = await in_thread(self._repository.branches, branch_of(""))
        in_use = {*self._ledger.branches(), *(s.branch for s in self._branches.existing())}
        tasks = {name: self._ledger.find_task(owner_of(name)) for name in set(names) - in_use}
        for name, task in tasks.items():
            if task and task.state.final and await in_thread(self._repository.is_redundant, name):
                await in_thread(self._repository.delete_branch, name)
