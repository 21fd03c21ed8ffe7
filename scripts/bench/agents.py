"""Real agents on an instant model. They talk straight to it, so the proxy is in neither figure."""

from scripts.bench.bare import bare_aider, bare_claude
from scripts.bench.timing import command, medians, python_start, round_trip, row
from tests.harness import Model, Project, token
from tests.harness.agents import AIDER, CLAUDE


def agents(rounds: int) -> None:
    for kit, bare in (CLAUDE, bare_claude), (AIDER, bare_aider):
        with Model() as model, Project() as project, Project() as other:
            project.up(kit.own_login(project, model))
            with bare(other, kit.own_login(other, model)) as ask_bare:
                _round_trips(kit.name, project, ask_bare, rounds)


def _round_trips(name, project, ask_bare, rounds):
    ms = medians(
        rounds,
        bare=lambda: ask_bare(token()),
        python=python_start(project),
        cli=command(project, "cockpit", "send", name, token(), "--wait"),
        client=lambda: round_trip(project, name, token()),
    )
    row(f"`send --wait` to {name}", ms["cli"], ms["bare"] + ms["python"], "bare PTY + Python")
    row("The same by the Python client", ms["client"], ms["bare"], "bare PTY")
