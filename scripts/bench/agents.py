"""Real agents on an instant model.

Codex and Gemini CLI reach it through the proxy, on the bare PTY too. The others go straight.
"""

from functools import partial
from random import Random

from cockpit.agents.base import Route
from scripts.bench.bare import AT_REST, READY, bare
from scripts.bench.timing import command, medians, python_start, round_trip, row
from tests.harness import Model, Project, token
from tests.harness.agents import KITS
from tests.harness.mcp import connected

ALLOWANCE_MS = 15
MOST_ROUNDS, MOST_RESETS = 15, 5


def _agent(kit, rounds: int) -> None:
    with Model() as model, Project() as project, Project() as other:
        is_direct = hasattr(kit, "own_login")
        pane = kit.own_login if is_direct else kit.pane
        models = {} if is_direct else {"scripted": model.entry()}
        other.layout(pane(other, model), models=models)
        project.up(
            pane(project, model), pane(project, model, name="apart", worktree=True), models=models
        )
        with bare(other, kit.name, None if is_direct else _route(project)) as alone:
            _round_trips(kit.name, project, alone, min(rounds, MOST_ROUNDS))
        _resets(project, min(rounds, MOST_RESETS))


def _part(kit):
    (part := partial(_agent, kit)).__name__ = kit.name
    return part


AGENTS = [_part(kit) for kit in KITS if kit.name in READY]


def _route(project: Project) -> Route:
    with project.client.ask("scripted", "hi") as question:
        key = question.proxy.headers["Authorization"].removeprefix("Bearer ")
        return Route(str(question.proxy.base_url), key, "scripted")


def _round_trips(name, project, alone, rounds):
    def by_mcp() -> None:
        assert tools("send", target=name, text=token(), wait=True)["state"] == "done"

    # With three trips each, both conversations grow alike.
    with connected(project) as tools:
        ms = medians(
            rounds,
            Random(1),  # Gemini CLI takes 100 ms longer for about every sixth turn
            bare=alone.ask,
            client=lambda: round_trip(project, name, token()),
            rested=alone.ask_and_rest,
            mcp=by_mcp,
            bare_cli=alone.ask,
            cli=command(project, "cockpit", "send", name, token(), "--wait"),
            python=python_start(project),
        )
    floor = ms["bare_cli"] + ms["python"]
    row(f"`send --wait` to {name}", ms["cli"], floor, "bare PTY + Python", at_most=1.5 * floor)
    ends = {"bare": "its last hook"} | ({"rested": "it is at rest"} if name in AT_REST else {})
    for key, way in ("client", "the Python client"), ("mcp", "MCP"):
        for end, until in ends.items():
            most = ms[end] + ALLOWANCE_MS
            row(f"The same by {way}", ms[key], ms[end], f"bare PTY, until {until}", at_most=most)


def _resets(project: Project, rounds: int) -> None:
    """In a worktree, each task that continues no other begins an empty conversation."""
    ids = []

    def ask(continues: str | None) -> None:
        ids.append(project.client.send("apart", token(), continues=continues).id)
        assert project.client.wait(ids[-1]).state == "done"

    ms = medians(rounds, afresh=lambda: ask(None), continued=lambda: ask(ids[-1]))
    row("In a worktree, with a reset", ms["afresh"], ms["continued"], "a task that needs none")
