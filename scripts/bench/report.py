"""The report and the lists of a large shift, and of one that is ten times as large."""

import os
import subprocess

from scripts.bench.ledger import fill
from scripts.bench.timing import command, medians, row, timed
from tests.harness import Project
from tests.harness.shifts import many_tasks

TASKS = 10_000
_LISTS = ("report", "tasks", "events", "lessons")


def report(rounds: int) -> None:
    with Project() as project:
        many_tasks(project.paths, TASKS)
        forms = ("text", "md", "html", "json")
        works = {form: command(project, "cockpit", "report", "--format", form) for form in forms}
        ms = medians(min(rounds, 5), **works)
        for form in forms:
            row(f"`report --format {form}`, {TASKS:,} tasks", ms[form], at_most=2000)


def growth(rounds: int) -> None:
    with Project() as usual, Project() as large:
        fill(usual, TASKS)
        fill(large, 10 * TASKS)
        for name in _LISTS:
            for unit, small, big in zip(
                ("ms", "MB"), _cost(usual, name), _cost(large, name), strict=True
            ):
                work, beside = f"`{name}`, {10 * TASKS:,} tasks", f"{TASKS:,} tasks"
                row(work, big, small, beside, unit=unit, at_most=10 * small)


def _cost(project: Project, name: str) -> tuple[float, float]:
    """Its time, and its peak of memory."""
    ends = []
    options = {"cwd": project.root, "env": project.env, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(["cockpit", name], **options) as process:
        ms = timed(lambda: ends.extend(os.wait4(process.pid, 0)))
    _, status, usage = ends
    assert status == 0
    return ms, usage.ru_maxrss / 1024
