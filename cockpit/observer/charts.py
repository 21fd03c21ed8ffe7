"""Where the marks of the page's charts go. Places are percentages, so a chart fits any width."""

import math
import time
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from cockpit.core.records import Json
from cockpit.core.states import TaskState
from cockpit.core.text import headline, span
from cockpit.observer.wording import moment

_THINNEST = 0.15
_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 21600, 43200, 86400)
_TICKS = 7
_LETTERS = 1.3
"""That fit in one percent of a chart at its full width."""
_COLUMNS = 200
_COLOURS = 5
_SHOWN_STATES = ("busy", "blocked", "limited", "dead")
LEGEND = ("done", "repair", "escalation", "failed", "open", *_SHOWN_STATES)


@dataclass
class Stretch:
    """One turn, or one spell in a state, or several that were joined."""

    start: float
    end: float
    kind: str
    turn: Json | None = None
    count: int = 1


class Mark(NamedTuple):
    x: float
    width: float
    kind: str
    label: str
    tip: str


class Axis:
    def __init__(self, figures: Json) -> None:
        self._start: float = figures["started"]
        self._length: float = max(figures["until"] - self._start, 1)
        self.grain = self._length * 2 * _THINNEST / 100

    def place(self, at: float) -> float:
        return min(max((at - self._start) / self._length * 100, 0), 100)

    def mark(self, stretch: Stretch, label: str, tip: str) -> Mark:
        x = self.place(stretch.start)
        width = max(self.place(stretch.end) - x, _THINNEST)
        label = headline(label, room) if (room := int(width * _LETTERS) - 2) > 4 else ""
        return Mark(x, width, stretch.kind, label, f"{tip}\n{span(stretch.end - stretch.start)}")

    def ticks(self) -> Iterator[tuple[float, str]]:
        """On round local times."""
        least = self._length / _TICKS
        step = next((s for s in _STEPS if s >= least), math.ceil(least / 86400) * 86400)
        form = "%H:%M:%S" if step < 60 else "%H:%M" if self._length < 86400 else "%m-%d %H:%M"
        at = self._start + -(self._start + time.localtime(self._start).tm_gmtoff) % step
        while at < self._start + self._length:
            if 2 < (x := self.place(at)) < 98:
                yield x, moment(round(at), form)
            at += step


def lanes(figures: Json, axis: Axis) -> Iterator[tuple[str, list[Mark], list[Mark]]]:
    """For each pane with an agent: its name, its states and its turns."""
    tasks = {task["id"]: task for task in figures["tasks"]}
    last = {turn["task"]: turn for turn in figures["turns"]}
    turns: dict[str, list[Stretch]] = defaultdict(list)
    for turn in sorted(figures["turns"], key=lambda turn: turn["started"]):
        kind = _kind(turn, tasks[turn["task"]], is_last=last[turn["task"]] is turn)
        turns[turn["pane"]].append(Stretch(turn["started"], turn["ended"], kind, turn))

    def mark(stretch: Stretch) -> Mark:
        label, tip = "", stretch.kind
        if stretch.count > 1:
            tip = f"{stretch.kind}, {stretch.count} times"
        elif turn := stretch.turn:
            task = tasks[turn["task"]]
            text = headline(task["title"] or task["text"], 100)
            label = text if turn["kind"] in ("task", "escalation") else turn["kind"]
            tip = f"{text}\n{task['id']}, {task['verdict'] or task['state']}; turn: {turn['kind']}"
        return axis.mark(stretch, label, tip)

    for pane in filter(lambda pane: pane["agent"], figures["panes"]):
        states = [Stretch(*spell) for spell in pane["spells"] if spell[2] in _SHOWN_STATES]
        below, above = (_joined(each, axis.grain) for each in (states, turns[pane["name"]]))
        yield pane["name"], [*map(mark, below)], [*map(mark, above)]


def _kind(turn: Json, task: Json, *, is_last: bool) -> str:
    if is_last and task["state"] != "done":
        return "failed" if TaskState(task["state"]).went_wrong else "open"
    return str(turn["kind"]) if turn["kind"] in ("repair", "escalation") else "done"


def _joined(stretches: list[Stretch], grain: float) -> list[Stretch]:
    """Those too close to tell apart become one. What is rare is drawn last, on top."""
    latest: dict[str, Stretch] = {}
    kept = []
    for stretch in stretches:
        before = latest.get(stretch.kind)
        if before and stretch.end - before.end < grain:
            before.end, before.count = stretch.end, before.count + 1
        else:
            kept.append(stretch)
            latest[stretch.kind] = stretch
    return sorted(kept, key=lambda stretch: stretch.kind not in ("done", "busy"))


@dataclass(frozen=True)
class CostChart:
    """What had been spent by each moment, stacked by model."""

    areas: list[tuple[str, str]]
    """Each model, and the outline of its layer in a box of 100 by 100."""
    levels: list[tuple[float, str]]


def cost_chart(figures: Json, axis: Axis) -> CostChart | None:
    if not figures["known_usd"]:
        return None
    names = [model["name"] for model in figures["models"] if model["known_usd"]]
    layer = {name: name if rank < _COLOURS else "others" for rank, name in enumerate(names)}
    columns = {name: [0.0] * _COLUMNS for name in layer.values()}
    for bill in figures["spending"]:
        column = min(int(axis.place(bill["at"]) / 100 * _COLUMNS), _COLUMNS - 1)
        if bill["model"] in layer:
            columns[layer[bill["model"]]][column] += bill["usd"]
    step = _round_step(figures["known_usd"] / 4)
    count = math.ceil(figures["known_usd"] / step - 1e-9)
    areas, below = [], [0.0] * _COLUMNS
    for name, costs in columns.items():
        below = [a + b for a, b in zip(below, accumulate(costs), strict=True)]
        stairs = (
            f"H{n * 100 / _COLUMNS:g}V{100 - usd / (step * count) * 100:.2f}"
            for n, usd in enumerate(below)
            if not n or usd != below[n - 1]
        )
        areas.append((name, f"M0 100{''.join(stairs)}H100V100Z"))
    digits = max(-math.floor(math.log10(step)), 2 if step < 1 else 0)
    levels = [(100 - n * 100 / count, f"${n * step:,.{digits}f}") for n in range(count + 1)]
    return CostChart(areas, levels)


def _round_step(least: float) -> float:
    unit: float = 10.0 ** math.floor(math.log10(least))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
