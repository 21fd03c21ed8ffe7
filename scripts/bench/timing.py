"""Times several pieces of work in turn, so that a busy moment hits them all alike."""

import statistics
import time
from collections.abc import Callable

WARM_UP = 3
REST_SECONDS = 0.15
"""An agent goes on drawing after it has answered; that must not count against the next in line."""


def medians(rounds: int, **works: Callable[[], object]) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in works}
    for _ in range(WARM_UP + rounds):
        for name, work in works.items():
            time.sleep(REST_SECONDS)
            began = time.perf_counter()
            work()
            times[name].append((time.perf_counter() - began) * 1000)
    return {name: statistics.median(taken[WARM_UP:]) for name, taken in times.items()}
