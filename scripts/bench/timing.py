"""Times several pieces of work in turn, so that a busy moment hits them all alike."""

import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from random import Random

from tests.harness import Project

Work = Callable[[], object]

WARM_UP = 2
REST_SECONDS = 0.15
"""An agent goes on drawing after it has answered; that must not count against the next in line."""


def timed(work: Work) -> float:
    began = time.perf_counter()
    work()
    return (time.perf_counter() - began) * 1000


def medians(rounds: int, dice: Random | None = None, **works: Work) -> dict[str, float]:
    """With `dice` the order varies, so that what comes at every nth turn hits no one work."""
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(WARM_UP + rounds):
        for name in dice.sample(list(works), len(works)) if dice else works:
            time.sleep(REST_SECONDS)
            times[name].append(timed(works[name]))
    return {name: statistics.median(taken[WARM_UP:]) for name, taken in times.items()}


def command(project: Project, *words: str, stdin: bytes | None = None) -> Work:
    options = {"cwd": project.root, "env": project.env, "check": True, "capture_output": True}
    return lambda: subprocess.run(words, input=stdin, **options)


def python_start(project: Project) -> Work:
    return command(project, sys.executable, "-c", "import typer")


def round_trip(project: Project, target: str, text: str) -> None:
    assert project.client.wait(project.client.send(target, text).id).state == "done"


def row(
    work: str,
    value: float,
    floor: float | None = None,
    floor_is: str = "",
    *,
    unit: str = "ms",
    at_most: float | None = None,
    at_least: float | None = None,
) -> None:
    def shown(number: float) -> str:
        return f"{number:,.{2 if number < 1 else 1 if number < 10 else 0}f} {unit}"

    beside, ratio = (f"{shown(floor)}: {floor_is}", f"{value / floor:.2f}") if floor else ("", "")
    target = ""
    if at_most is not None:
        target = f"≤ {shown(at_most)}: {'met' if value <= at_most else '**missed**'}"
    elif at_least is not None:
        target = f"≥ {shown(at_least)}: {'met' if value >= at_least else '**missed**'}"
    line(work, shown(value), beside, ratio, target)


def side_by_side(work: str, ms: dict[str, float]) -> None:
    """One row for the same work through several interfaces."""
    line(f"{work}: {' / '.join(ms)}", " / ".join(f"{each:,.0f}" for each in ms.values()) + " ms")


def line(work: str, value: str = "", beside: str = "", ratio: str = "", target: str = "") -> None:
    print(f"| {work} | {value} | {beside} | {ratio} | {target} |", flush=True)
