"""Clears away the branches of ended tasks that have nothing left to merge.

A crash between the ledger's step and git's leaves them, and so does a user who has one checked out.
"""

from collections.abc import Iterable

from cockpit.ledger import Ledger
from cockpit.work.names import branch_of, owner_of
from cockpit.work.threads import in_thread
from cockpit.work.workspace import Workspace
from cockpit.worktrees import Repository


async def clear_litter(ledger: Ledger, repository: Repository, spaces: Iterable[Workspace]) -> None:
    def delete_if_within(name: str, onto: str) -> None:
        tip = repository.tip(name)
        if tip and repository.contains(onto, tip) and not repository.holders(name):
            repository.delete_branch(name)

    names = await in_thread(repository.branches, branch_of(""))
    in_use = {*ledger.branches(), *(space.branch for space in spaces)}
    tasks = {name: ledger.find_task(owner_of(name)) for name in names if name not in in_use}
    for name, task in tasks.items():
        if task and task.state.final:
            await in_thread(delete_if_within, name, task.onto or repository.head().branch or "")
