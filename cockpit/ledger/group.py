"""Lets changes that come at the same time share one write to the disk."""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from cockpit.ledger.journal import Journal

Result = TypeVar("Result")

_ROUNDS = 8
"""Of the event loop, in which others may join. They take no time while it has nothing to do."""


class GroupCommit:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._waiting: dict[asyncio.Future[Any], Callable[[], object]] = {}

    async def run(self, change: Callable[[], Result]) -> Result:
        """Call it in a durable transaction, a moment from now. Returns once that is on disk.

        No transaction stays open meanwhile, so nobody can see what is not yet saved.
        """
        if not self._waiting:
            self._gather(_ROUNDS)
        outcome: asyncio.Future[Result] = asyncio.get_running_loop().create_future()
        self._waiting[outcome] = change
        return await outcome

    def _gather(self, rounds: int) -> None:
        if rounds:
            asyncio.get_running_loop().call_soon(self._gather, rounds - 1)
            return
        group = {outcome: change for outcome, change in self._waiting.items() if not outcome.done()}
        self._waiting, results = {}, {}
        try:
            with self._journal.transaction():
                for outcome, change in group.items():
                    try:
                        with self._journal.savepoint():
                            results[outcome] = change()
                    except Exception as error:
                        if not self._journal.in_transaction:
                            raise
                        outcome.set_exception(error)
        except Exception as error:  # noqa: BLE001 - it is raised in each of the callers
            for outcome in group:
                if not outcome.done():
                    outcome.set_exception(error)
        for outcome, result in results.items():
            if not outcome.done():
                outcome.set_result(result)
