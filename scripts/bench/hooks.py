"""What an agent waits for at each tool call: the hooks, run by `sh` as agents run them."""

import json
import shlex
import sys
from collections.abc import Callable

from cockpit.core.bell import report_command
from cockpit.gate.keeper import gate_command
from scripts.bench.branches import fill
from scripts.bench.timing import command, medians, row
from tests.harness import Project


def hooks(rounds: int) -> None:
    with Project() as project:
        fill(project, 50_000)
        gated = {"agent": "exec", "command": "sh", "worktree": True, "writes": ["*.md"]}
        project.up({"name": "lead", **gated})
        project.ask("lead", "true")
        _measure(project, rounds)


def _measure(project: Project, rounds: int) -> None:
    paths = project.paths
    call = {"id": "1", "file": str(paths.worktrees / "lead/notes.md"), "text": "word " * 400}

    def sh(line: str) -> Callable[[], object]:
        return command(project, "sh", "-c", line, stdin=json.dumps(call).encode())

    def gate(*words: str) -> Callable[[], object]:
        return sh(f"{shlex.join([*gate_command(paths, 'lead'), *words])} || exit 2")

    times = medians(
        rounds,
        nothing=sh(":"),
        reports=sh(report_command(project.scratch / "log", paths.pane_bell("lead"))),
        python=command(project, sys.executable, "-I", "-S", "-c", ""),
        edit=gate("before", "path=file"),
        begins=gate("shell-begins", "call=id"),
        ended=gate("shell-ended", "call=id"),
        status=command(project, "git", "status"),
    )
    row("A hook that only reports", times["reports"], times["nothing"], "`sh -c :`", at_most=3)
    for name, work in (("edit", "an edit"), ("begins", "a command")):
        row(f"The gate's hook before {work}", times[name], times["python"], "Python", at_most=15)
    row(
        "The gate's check after a command, 50,000 files",
        *(times["ended"], times["status"], "`git status`"),
        at_most=1.2 * times["status"] + 15,
    )
