"""Knows whether a check failed in the user's own checkout before a task changed it.

Afterwards only a copy can be asked, and that fails for want of ignored files such as a `.venv`.
So where there are any, the check runs beforehand, once for each state of the checkout.
"""

import asyncio
from collections.abc import Callable

from cockpit.core.plan import PanePlan
from cockpit.work.threads import in_thread
from cockpit.work.workshop import Workshop

_Key = tuple[str, str, str]


class Baselines:
    def __init__(self, workshop: Workshop) -> None:
        self._workshop = workshop
        self._passed: dict[_Key, bool] = {}
        self._left_to_a_copy: set[_Key] = set()
        self._taking = asyncio.Lock()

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

    async def failed_at(self, snapshot: str, command: str, pane: PanePlan) -> bool:
        """False if nothing tells."""
        if (key := _key(snapshot, command, pane)) in self._passed:
            return not self._passed[key]
        can_tell = key in self._left_to_a_copy or await self._a_copy_will_do()
        return can_tell and await self._workshop.fails_at(snapshot, command, pane)

    async def _a_copy_will_do(self) -> bool:
        return await in_thread(self._workshop.repository.can_be_copied, self._workshop.caches)


def _key(snapshot: str, command: str, pane: PanePlan) -> _Key:
    return snapshot, command, repr(pane.env)
