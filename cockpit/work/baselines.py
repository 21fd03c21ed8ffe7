"""Knows whether a check failed before a task changed anything.

For work in a worktree, a copy of the commit is asked afterwards. A copy of the user's own checkout
may fail for want of ignored files such as a `.venv`. So where there are any, the check runs
there beforehand, once for each state of the checkout.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable

from cockpit.core.plan import PanePlan
from cockpit.work.threads import in_thread
from cockpit.work.workshop import Workshop

_Key = tuple[str, str, str | None, str]


class Baselines:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._passed: dict[_Key, bool] = {}
        """In the user's own checkout. A copy's result must not be taken for that."""
        self._passed_in_copy: dict[_Key, bool] = {}
        self._left_to_a_copy: set[_Key] = set()
        self._taking = asyncio.Lock()
        self._copying: dict[_Key, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def take(self, command: str, pane: PanePlan, say: Callable[[str], None]) -> str:
        """Returns the snapshot that the task starts from."""
        async with self._taking:
            snapshot = await self._workshop.snapshot()
            if (key := _key(snapshot, command, pane)) in self._passed:
                return snapshot
            if await self._a_copy_will_do():
                self._left_to_a_copy.add(key)
                return snapshot
            say(f"looks whether the check passes before the task: {command}")
            outcome = await self._workshop.check(command, pane, None)
            snapshot = await self._workshop.snapshot()  # what the check left is not the task's
            self.note(snapshot, command, pane, outcome.passed)
            return snapshot

    def note(self, snapshot: str, command: str, pane: PanePlan, passed: bool) -> None:
        self._passed[_key(snapshot, command, pane)] = passed

    async def failed_in_checkout(self, snapshot: str, command: str, pane: PanePlan) -> bool:
        """False if nothing tells."""
        if (key := _key(snapshot, command, pane)) in self._passed:
            return not self._passed[key]
        can_tell = key in self._left_to_a_copy or await self._a_copy_will_do()
        return can_tell and await self.failed_in_copy(snapshot, command, pane)

    async def failed_in_copy(self, commit: str, command: str, pane: PanePlan) -> bool:
        async with self._copying[key := _key(commit, command, pane)]:  # many may ask at once
            if key not in self._passed_in_copy:
                async with self._workshop.scratch(".baseline", commit) as tree:
                    outcome = await self._workshop.check(command, pane, tree)
                self._passed_in_copy[key] = outcome.passed
        return not self._passed_in_copy[key]

    async def _a_copy_will_do(self) -> bool:
        return await in_thread(self._workshop.repository.can_be_copied, self._workshop.caches)


def _key(commit: str, command: str, pane: PanePlan) -> _Key:
    return commit, command, pane.recipe.setup, repr(pane.env)
