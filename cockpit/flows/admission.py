"""Decides which stories may start: a free builder of their tier, and files that nobody has."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cockpit.flows.plan import Story

_PATIENCE = 0.1
"""How long a builder may be kept idle, as a share of the time that it has just worked."""
_GATHER_SECONDS = 0.005


@dataclass(eq=False)
class _Entry:
    story: Story
    urgency: float
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    keeps_builder_from: float = 0
    """Stories that are less urgent than this do not get its builder."""


class Admission:
    """A story is kept back until it can start, so that its prompt has the latest findings."""

    def __init__(self, tiers: Mapping[str, Sequence[str]], stagger: float) -> None:
        self._builders = {tier: frozenset(panes) for tier, panes in tiers.items()}
        self._stagger, self._next_start = stagger, 0.0
        self._entries: list[_Entry] = []
        self._timer: asyncio.Handle | None = None

    @asynccontextmanager
    async def place(self, story: Story, urgency: float) -> AsyncIterator[Callable[[float], None]]:
        """Waits until the story may start, and keeps its files for it until the block ends.

        Yields the function that frees its builder. That takes the urgency of a story that will be
        ready once this one is merged: the builder is kept for that story a little, since other
        work would hold the longest path up.
        """
        self._entries.append(entry := _Entry(story, urgency))
        self._entries.sort(key=lambda each: -each.urgency)

        def free_builder(successor: float) -> None:
            entry.keeps_builder_from = min(entry.keeps_builder_from, successor)
            self._stagger = 0  # there are findings to pass on now
            self._admit_in(0)
            if entry.keeps_builder_from:
                patience = (time.monotonic() - began) * _PATIENCE
                asyncio.get_running_loop().call_later(patience, free_builder, 0)

        try:
            self._admit_in(0)
            await entry.admitted.wait()
            began = time.monotonic()
            yield free_builder
        finally:
            self._entries.remove(entry)
            self._admit_in(0)

    def _admit_in(self, seconds: float) -> None:
        """Never at once: stories that become ready together must be ranked together."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds + _GATHER_SECONDS, self._admit)

    def _admit(self) -> None:
        active = [entry for entry in self._entries if entry.admitted.is_set()]
        for entry in self._entries:
            builders = self._builders[entry.story.tier]
            rivals = (other for other in active if self._builders[other.story.tier] == builders)
            taken = sum(other.keeps_builder_from >= entry.urgency for other in rivals)
            if entry in active or taken >= len(builders):
                continue
            if any(entry.story.overlaps(other.story) for other in active):
                continue
            if self._stagger and (early := self._next_start - time.monotonic()) > 0:
                self._admit_in(early)
                return
            self._next_start = time.monotonic() + self._stagger
            entry.keeps_builder_from = math.inf
            entry.admitted.set()
            active.append(entry)
