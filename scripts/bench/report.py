"""The report and the lists of a large shift, and of one that is ten times as large."""

import sys
from statistics import median

from scripts.bench.ledger import fill
from scripts.bench.timing import command, medians, row, timed
from tests.harness import Project, lines_pane
from tests.harness.shifts import many_tasks

TASKS = 10_000
_LISTS = ("report", "tasks", "events", "lessons")
_PEAK = """
import pathlib, resource, subprocess, sys
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
pathlib.Path("peak").write_text(str(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss))
"""


def report(rounds: int) -> None:
    with Project() as project:
        many_tasks(project.paths, TASKS)
        forms = ("text", "md", "html", "json")
        works = {form: command(project, "cockpit", "report", "--format", form) for form in forms}
        ms = medians(min(rounds, 5), **works)
        for form in forms:
            row(f"`report --format {form}`, {TASKS:,} tasks", ms[form], at_most=2000)
        project.up(lines_pane(role="orchestrator"))
        ms = medians(1, retro=lambda: project.client.observer.retro(shift=1))
        row(f"A retro's question about {TASKS:,} tasks", ms["retro"])


def growth(rounds: int) -> None:
    with Project() as usual, Project() as large:
        fill(usual, TASKS)
        fill(large, 10 * TASKS)
        for name in _LISTS:
            costs = [(_cost(usual, name), _cost(large, name)) for _ in range(min(rounds, 3))]
            for unit in ("ms", "MB"):
                small, big = (median(pair[size][unit] for pair in costs) for size in (0, 1))
                work, beside = f"`{name}`, {10 * TASKS:,} tasks", f"{TASKS:,} tasks"
                row(work, big, small, beside, unit=unit, at_most=10 * small)


def _cost(project: Project, name: str) -> dict[str, float]:
    """Its time, and its peak of memory."""
    # Started from here, it would inherit this large process's peak.
    launch = command(project, sys.executable, "-c", _PEAK, "cockpit", name)
    return {"ms": timed(launch), "MB": int((project.root / "peak").read_text()) / 1024}
