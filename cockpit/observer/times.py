"""What each pane did when. No clock runs while a crashed shift lies still."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from cockpit.ledger import Event


class Spell(NamedTuple):
    """A time that a pane spent in one state."""

    start: float
    end: float
    state: str


class Clock:
    def __init__(self, events: Sequence[Event], until: float) -> None:
        self.outages: list[list[float]] = []
        """From the last sign of life until the shift was brought back, if it was."""
        self._until = until
        for event in events:
            if event.kind == "shift.lost":
                self.outages.append([event.at, float("inf")])
            elif event.kind == "shift.resumed":
                self.outages[-1][1] = event.at

    def stop(self, start: float, end: float | None) -> float:
        """When something really stopped that the ledger has as lasting until `end`."""
        if end is None or end > self._until:
            end = self._until
        for lost, back in self.outages:
            if start < back:
                end = min(end, lost)
        return end if end > start else start

    def is_still(self, at: float) -> bool:
        return any(lost < at < back for lost, back in self.outages)


def spells(events: Sequence[Event], clock: Clock) -> dict[str, list[Spell]]:
    changes: dict[str, list[tuple[float, str]]] = defaultdict(list)
    for event in events:
        if event.pane and event.kind.startswith("pane."):
            changes[event.pane].append((event.at, event.kind.removeprefix("pane.")))
    found: dict[str, list[Spell]] = defaultdict(list)
    for pane, states in changes.items():
        ends = [*(at for at, _ in states[1:]), None]
        for (start, state), end in zip(states, ends, strict=True):
            if (stop := clock.stop(start, end)) > start:
                found[pane].append(Spell(start, stop, state))
    return found


def overlap(these: Sequence[Spell], those: Iterable[Spell]) -> float:
    """The seconds of `these`, which are in order, that lie within at least one of `those`."""
    total, first, covered = 0.0, 0, 0.0
    for start, end, _ in sorted(those):
        start, covered = max(start, covered), max(end, covered)
        while first < len(these) and these[first].end <= start:
            first += 1
        for index in range(first, len(these)):
            if these[index].start >= end:
                break
            total += max(0, min(end, these[index].end) - max(start, these[index].start))
    return total
