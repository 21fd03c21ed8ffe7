"""Times cockpit beside its floor, in one run: python -m scripts.bench [--rounds 30]"""

import argparse
import os
import platform
import subprocess
import sys
import tempfile

from scripts.bench.bare import bare_aider, bare_claude
from scripts.bench.timing import medians
from tests.harness import Model, Project, token
from tests.harness.agents import AIDER, CLAUDE


def row(work: str, ours: float, floor: float, floor_is: str) -> None:
    print(
        f"| {work} | {ours:.0f} ms | {floor:.0f} ms: {floor_is} | {ours / floor:.2f} |", flush=True
    )


def run(project: Project, *command: str) -> None:
    subprocess.run(command, cwd=project.root, env=project.env, check=True, capture_output=True)


def round_trips(name: str, rounds: int) -> None:
    """Both agents talk straight to an instant model, so the proxy is in neither figure."""
    with Model() as model, Project() as project, Project() as bare_project:
        if name == "claude":
            pane = CLAUDE.own_login(project, model)
            bare = bare_claude(bare_project, CLAUDE.own_login(bare_project, model))
        else:
            pane = AIDER.own_login(project, model)
            bare = bare_aider(bare_project, AIDER.own_login(bare_project, model))
        project.up(pane)
        with bare as ask_bare:
            ms = medians(
                rounds,
                bare=lambda: ask_bare(token()),
                typer=lambda: run(project, sys.executable, "-c", "import typer"),
                cli=lambda: run(project, "cockpit", "send", name, token(), "--wait"),
                client=lambda: project.client.wait(project.client.send(name, token()).id),
                status=lambda: run(project, "cockpit", "status", "--json"),
            )
    row(
        f"`send --wait` to {name}", ms["cli"], ms["bare"] + ms["typer"], "bare PTY + `import typer`"
    )
    row("The same by the Python client", ms["client"], ms["bare"], "bare PTY")
    if name == "claude":
        row("`status --json`", ms["status"], ms["typer"], "`import typer`")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=30)
    rounds = parser.parse_args().rounds
    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(f"Medians of {rounds} rounds\n\n| Work | Cockpit | Floor | Ratio |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as os.environ["COCKPIT_HOME"]:
        for name in ("claude", "aider"):
            round_trips(name, rounds)


main()
