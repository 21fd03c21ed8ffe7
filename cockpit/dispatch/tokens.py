"""Records the tokens of a pane that no proxy of cockpit's counts."""

import asyncio
import time
from collections.abc import Awaitable
from contextlib import suppress

from cockpit.agents.base import Agent, Tokens
from cockpit.core.errors import StorageError
from cockpit.ledger import Ledger, Usage


class TokenCounter:
    def __init__(self, ledger: Ledger, agent: Agent) -> None:
        self._ledger, self._agent = ledger, agent
        self._late: asyncio.Task[None] | None = None

    def count_turn(self) -> None:
        """Call just before the turn's task ends. An answer does not wait for a late count."""
        route = self._agent.seat.route
        if route and route.accounted:
            return
        counted, at = self._agent.tokens(), time.time()
        if isinstance(counted, Awaitable):
            self._late = asyncio.create_task(self._record_late(self._late, counted, at))
        else:
            self._record(counted, at)

    async def caught_up(self) -> None:
        if self._late:
            await asyncio.wait([self._late])

    async def _record_late(
        self, earlier: asyncio.Task[None] | None, counted: Awaitable[Tokens], at: float
    ) -> None:
        if earlier:
            await asyncio.wait([earlier])
        with suppress(StorageError):  # the pane's own loop reports that
            self._record(await counted, at)

    def _record(self, tokens: Tokens, at: float) -> None:
        seat = self._agent.seat
        if tokens and self._ledger.shift_id:
            model = seat.route.model if seat.route else "own login"
            self._ledger.add_usage([Usage(at, seat.plan.name, model, *tokens, None, "agent")])
