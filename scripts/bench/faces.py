"""The other commands, by the command line, the Python client and MCP."""

from functools import partial
from itertools import count

from scripts.bench.timing import WARM_UP, command, medians, python_start, row, side_by_side
from tests.harness import Project
from tests.harness.mcp import connected

MOST_ROUNDS = 5
SIZES = {"one line": 1, "100,000 lines": 100_000}
FLOW = """
steps:
  items: {run: seq $COUNT, env: {COUNT: "{{ goal }}"}}
  tasks: {role: plain, each: items, text: "true"}
"""


def faces(rounds: int) -> None:
    rounds = min(rounds, MOST_ROUNDS)
    with Project() as project:
        script = {"agent": "exec", "command": "sh"}
        project.up({"name": "worker", "worktree": True, **script}, {"name": "plain", **script})
        with connected(project) as tools:
            for size, lines in SIZES.items():
                _of_tasks(project, tools, rounds, size, lines)
            _of_the_shift(project, tools, rounds)
        _of_the_command_line(project, rounds)


def _of_tasks(project, tools, rounds: int, size: str, lines: int) -> None:
    """Each call gets a task of its own, which has written and answered so many lines."""
    client, names = project.client, count()

    def done() -> str:
        return project.ask("worker", f"seq {lines} | tee {lines}-{next(names)}").id

    def queued() -> str:
        return client.send("plain", "true").id

    def each(operation: str, ids: list[str]) -> None:
        def by_mcp(task: str) -> None:
            tools.texts(operation, **({"ids": [task]} if operation == "merge" else {"id": task}))

        left = iter(ids)
        ms = medians(
            rounds,
            CLI=lambda: command(project, "cockpit", operation, next(left))(),
            client=lambda: getattr(client, operation)(next(left)),
            MCP=lambda: by_mcp(next(left)),
        )
        side_by_side(f"`{operation}`, {size}", ms)

    calls = range(3 * (WARM_UP + rounds))
    tasks = [done() for _ in calls]
    for operation in ("show", "wait", "diff", "path", "discard"):
        each(operation, tasks)
    each("merge", [done() for _ in calls])
    if lines == 1:
        each("retry", [client.wait(queued()).id for _ in calls])
        blocker = client.send("plain", "sleep 600")
        each("cancel", [queued() for _ in calls])
        client.cancel(blocker.id)


def _of_the_shift(project, tools, rounds: int) -> None:
    for operation, named in {"status": {}, "tasks": {}, "peek": {"pane": "plain"}}.items():
        ms = medians(
            rounds,
            CLI=command(project, "cockpit", operation, *named.values()),
            client=partial(getattr(project.client, operation), **named),
            MCP=partial(tools.texts, operation, **named),
        )
        side_by_side(f"`{operation}`", ms)


def _of_the_command_line(project, rounds: int) -> None:
    project.write("protocols/fan.yaml", FLOW)
    works = {
        "init --dry-run": [],
        "schema": [],
        "run build --dry-run": ["--with=architect=plain", "--with=reviewer=plain"],
        "runs": [],
        "events": [],
    }
    for words, more in works.items():
        work = command(project, "cockpit", *words.split(), *more)
        ms = medians(rounds, python=python_start(project), work=work)
        row(f"`{words}`", ms["work"], ms["python"], "Python")

    def run(tasks: int) -> None:
        runs = project.client.runs
        assert runs.wait(runs.start("fan", str(tasks)).id).state == "done"

    for tasks in (1, 200):
        ms = medians(
            min(rounds, 3),
            run=partial(run, tasks),
            plain=lambda n=tasks: [project.ask("plain", "true") for _ in range(n)],
        )
        row(f"A flow of a command and tasks: {tasks}", ms["run"], ms["plain"], "the tasks alone")
