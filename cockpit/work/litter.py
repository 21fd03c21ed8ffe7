"""Clears away the empty branches that a crash leaves between git's step and the ledger's."""

from collections.abc import Collection
from contextlib import AsyncExitStack

from cockpit.ledger import Ledger
from cockpit.work.names import branch_of, owner_of
from cockpit.work.threads import in_thread
from cockpit.work.workspace import Workspace
from cockpit.worktrees import Repository


async def clear_litter(
    ledger: Ledger, repository: Repository, spaces: Collection[Workspace]
) -> None:
    def litter(names: list[str]) -> dict[str, str]:
        """Each with the branch that its task started from."""
        in_use = {*ledger.branches(), *(space.branch for space in spaces)}
        tasks = {name: ledger.find_task(owner_of(name)) for name in names if name not in in_use}
        return {
            name: task.onto or repository.head().branch or ""
            for name, task in tasks.items()
            if task and task.state.final and not (task.commit and task.branch == name)
        }

    if not (spaces and (found := litter(await in_thread(repository.branches, branch_of(""))))):
        return
    async with AsyncExitStack() as held:  # a pane may be about to delete one itself
        for space in spaces:
            await held.enter_async_context(space.lock)
        for name, onto in litter(list(found)).items():
            await in_thread(_delete_if_empty, repository, name, onto)


def _delete_if_empty(repository: Repository, name: str, onto: str) -> None:
    tip = repository.tip(name)
    if tip and repository.contains(onto, tip) and not repository.holders(name):
        repository.delete_branch(name)
