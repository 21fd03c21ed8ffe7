"""A hundred panes: tasks through their pool, and their status beside that of three."""

from scripts.bench.timing import command, medians, round_trip, row, timed
from tests.harness import Project, lines_pane

PANES, TASKS = 100, 3000


def pool(rounds: int) -> None:
    with Project() as few, Project() as many:
        few.up(lines_pane(count=3))
        many.up(lines_pane(count=PANES))
        works = {
            "`status --json`": lambda project: command(project, "cockpit", "status", "--json"),
            "`status`": lambda project: command(project, "cockpit", "status"),
            "Client to `repl`": lambda project: lambda: round_trip(project, "lines", "hello"),
        }
        for name, work in works.items():
            ms = medians(rounds, few=work(few), many=work(many))
            most = 2 * ms["few"] if "status" in name else None
            row(f"{name}, {PANES} panes", ms["many"], ms["few"], "3 panes", at_most=most)

        def flood() -> None:
            sent = [many.client.send("lines", str(number)) for number in range(TASKS)]
            assert all(many.client.wait(task.id).state == "done" for task in sent)

        rate = TASKS / timed(flood) * 1000
        row(f"{TASKS:,} tasks through a pool of {PANES}", rate, unit="a second", at_least=300)
