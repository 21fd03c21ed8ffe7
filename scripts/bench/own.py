"""Cockpit's own costs, with programs that answer at once."""

from scripts.bench.timing import command, medians, python_start, round_trip, row
from tests.harness import Project, lines_pane

MEBIBYTE = ("x" * 63 + "\n") * (1 << 14)


def commands(rounds: int) -> None:
    with Project() as project:
        project.up(lines_pane(count=12), {"name": "count", "agent": "exec", "command": "wc -c"})
        ms = medians(
            rounds,
            python=python_start(project),
            json=command(project, "cockpit", "status", "--json"),
            table=command(project, "cockpit", "status"),
            send=command(project, "cockpit", "send", "lines", "hello"),
            help=command(project, "cockpit", "--help"),
            repl=lambda: round_trip(project, "lines", "hello"),
            exec=lambda: round_trip(project, "count", "hello"),
        )
        names = {"json": "status --json", "table": "status", "send": "send", "help": "--help"}
        for key, name in names.items():
            most = (2.5 if key == "table" else 1.5) * ms["python"]
            row(f"`{name}`, 13 panes", ms[key], ms["python"], "Python", at_most=most)
        row("Client to `repl`", ms["repl"])
        row("Client to `exec`", ms["exec"])
        large = medians(
            3,
            repl=lambda: round_trip(project, "lines", "x" * (1 << 20)),
            exec=lambda: round_trip(project, "count", MEBIBYTE),
        )
        row("Client to `repl`, 1 MiB", large["repl"])
        row("Client to `exec`, 1 MiB", large["exec"])
