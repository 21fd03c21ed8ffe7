"""Decides which stories may start: a free builder of their tier, and files that nobody has."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from cockpit.flows.plan import Story


@dataclass(eq=False)
class _Entry:
    story: Story
    urgency: float
    admitted: asyncio.Event = field(default_factory=asyncio.Event)
    has_builder: bool = False


class Board:
    """A story is kept back until it can start, so that its prompt has the latest findings."""

    def __init__(self, tiers: Mapping[str, Sequence[str]], stagger: float) -> None:
        self._builders = {tier: frozenset(panes) for tier, panes in tiers.items()}
        self._stagger, self._next_start = stagger, 0.0
        self._entries: list[_Entry] = []
        self._timer: asyncio.Handle | None = None

    @asynccontextmanager
    async def place(self, story: Story, urgency: float) -> AsyncIterator[Callable[[], None]]:
        """It has its files throughout, and a builder until it calls what it is given."""
        self._entries.append(entry := _Entry(story, urgency))
        self._entries.sort(key=lambda each: -each.urgency)

        def free_builder() -> None:
            entry.has_builder = False
            self._stagger = 0  # there are findings to pass on now
            self._look_in(0)

        try:
            self._look_in(0)
            await entry.admitted.wait()
            yield free_builder
        finally:
            self._entries.remove(entry)
            self._look_in(0)

    def _look_in(self, seconds: float) -> None:
        """Never at once: stories that become ready together must be ranked together."""
        if self._timer:
            self._timer.cancel()
        self._timer = asyncio.get_running_loop().call_later(seconds + 0.001, self._admit)

    def _admit(self) -> None:
        active = [entry for entry in self._entries if entry.admitted.is_set()]
        busy = Counter(self._builders[entry.story.tier] for entry in active if entry.has_builder)
        for entry in self._entries:
            builders = self._builders[entry.story.tier]
            if entry in active or busy[builders] >= len(builders):
                continue
            if any(entry.story.overlaps(other.story) for other in active):
                continue
            if self._stagger and (early := self._next_start - time.monotonic()) > 0:
                self._look_in(early)
                return
            self._next_start = time.monotonic() + self._stagger
            entry.has_builder = True
            entry.admitted.set()
            active.append(entry)
            busy[builders] += 1
