"""What a human does now and then: waivers, approvals, restarts, and the audit's records."""

import json
from functools import partial
from itertools import count

from scripts.bench.timing import WARM_UP, command, medians, side_by_side
from tests.harness import Project, lines_pane, wait_for
from tests.harness.mcp import connected

MOST_ROUNDS = 5


def steering(rounds: int) -> None:
    rounds = min(rounds, MOST_ROUNDS)
    with Project() as project:
        project.up(lines_pane(), lines_pane("gated", worktree=True, writes=["*.md"]))
        with connected(project) as tools:
            for paths in (1, 500):
                _waive(project, tools, rounds, paths)
            ms = medians(
                rounds,
                CLI=command(project, "cockpit", "restart", "lines"),
                client=partial(project.client.restart, "lines"),
                MCP=partial(tools.texts, "restart", pane="lines"),
            )
            side_by_side("`restart` of a `repl`", ms)
        for size, words in {"one line": 3, "500 KB": 100_000}.items():
            side_by_side(f"`approve`, {size}", _approve(project, rounds, "word " * words))


def _waive(project: Project, tools, rounds: int, paths: int) -> None:
    globs, notes = [f"part{number}/*.py" for number in range(paths)], map(str, count())
    waive = ["cockpit", "waive", "why", "--pane=gated", *(f"--paths={glob}" for glob in globs)]
    ms = medians(
        rounds,
        CLI=lambda: command(project, *waive, "--note", next(notes))(),
        client=lambda: project.client.waive("why", globs, next(notes), "gated"),
        MCP=lambda: tools.texts("waive", reason="why", paths=globs, note=next(notes), pane="gated"),
    )
    side_by_side(f"`waive`, new paths each time: {paths}", ms)


def _approve(project: Project, rounds: int, text: str) -> dict[str, float]:
    project.write("protocols/ask.yaml", "steps: {fine: {approve: '{{ goal }}'}}")
    runs = project.client.runs
    ids = [runs.start("ask", text).id for _ in range(2 * (WARM_UP + rounds))]
    wait_for(lambda: all(step.state == "waiting" for step in runs.show(ids[-1]).steps))
    return medians(
        rounds,
        CLI=lambda: command(project, "cockpit", "approve", ids.pop())(),
        client=lambda: runs.approve(ids.pop()),
    )


def audit(rounds: int) -> None:
    for bugs, tests in (1, 10), (500, 20_000):
        with Project() as project:
            works = {"record": _audited(project, bugs, tests)}
            works["record"]()
            for words in ("findings", "check", "failing", "test B1 --red"):
                works[words] = command(project, "cockpit", "audit", *words.split())
            ms = medians(min(rounds, MOST_ROUNDS), **works)
        side_by_side(f"`audit`, bugs: {bugs}, tests: {tests:,}", ms)


def _audited(project: Project, bugs: int, tests: int):
    """Its script only copies a result, so that all the time is cockpit's."""
    numbers = range(1, bugs + 1)
    cases = [f'<testcase name="test_{number}"/>' for number in range(tests)]
    cases += [f'<testcase name="bug_{n}"><failure message="assert 0"/></testcase>' for n in numbers]
    project.write("junit.xml", f"<testsuite>{''.join(cases)}</testsuite>")
    project.write("audit/run.sh", 'cp junit.xml "$1"')
    for number in numbers:
        project.write(f"audit/findings/{number}.md", "The total is wrong. " * 100)
    found = [{"title": "Wrong", "severity": "low", "findings": [f"{n}.md"]} for n in numbers]
    triage = json.dumps({"bugs": found}).encode()

    def record() -> None:
        (project.root / "audit/bugs.json").unlink(missing_ok=True)
        command(project, "cockpit", "audit", "record", stdin=triage)()

    return record
