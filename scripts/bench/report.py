"""The report of a large shift, in each format."""

from scripts.bench.timing import command, medians, row
from tests.harness import Project
from tests.harness.shifts import many_tasks

TASKS = 10_000


def report(rounds: int) -> None:
    with Project() as project:
        many_tasks(project.paths, TASKS)
        forms = ("text", "md", "html", "json")
        works = {form: command(project, "cockpit", "report", "--format", form) for form in forms}
        ms = medians(min(rounds, 5), **works, shifts=command(project, "cockpit", "shifts"))
        for form in forms:
            row(f"`report --format {form}`, {TASKS:,} tasks", ms[form])
        row("`shifts`", ms["shifts"])
