"""cli-agent-orchestrator with its default settings, driven as `cao --skill` says to."""

import json
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

import httpx

from scripts.bench.timing import command, medians, row, timed
from tests.harness import Model, Project, free_port, require, token, wait_for
from tests.harness.agents import CLAUDE

WORKERS = 3
_SETTLE_SECONDS = 2
MOST_ROUNDS = 3
"""Each of its round trips takes seconds."""
# Like cockpit's workers, it asks for permissions and starts no MCP server. The built-in
# profiles start one, which is slower, and skip permissions, which Claude Code refuses to root.
PROFILE = "---\nname: worker\ndescription: A worker\npermissionMode: default\n---\nDo the task.\n"


def peer(rounds: int) -> None:
    require("cao", "tmux")
    with Model() as model, Project() as ours, Project() as theirs, ExitStack() as stack:
        ours.layout(CLAUDE.own_login(ours, model, count=WORKERS))
        _set_up(theirs, model)
        served = timed(lambda: stack.enter_context(_server(theirs)))
        # In a new HOME, the first start of each fills caches.
        _launch(theirs, "first")
        command(theirs, "cao", "shutdown", "--all")()
        ours.up()
        ours.run("down")
        started = timed(command(ours, "cockpit", "up", "-d"))
        time.sleep(_SETTLE_SECONDS)
        launched = timed(lambda: _launch(theirs, "worker"))
        ms = medians(
            min(rounds, MOST_ROUNDS),
            their_send=lambda: _ask(theirs, ["cao", "session", "send", "cao-worker0"]),
            send=lambda: _ask(ours, ["cockpit", "send", "--wait", "claude-1"]),
            their_status=command(theirs, "cao", "session", "status", "cao-worker0", "--json"),
            status=command(ours, "cockpit", "status", "--json"),
        )
    send, status = ms["their_send"], ms["their_status"]
    row("`send --wait` to Claude Code", ms["send"], send, "`cao session send`", at_most=send / 40)
    row("`status --json`", ms["status"], status, "`cao session status`")
    work = "`up -d`, three Claude Code panes"
    row(work, started, launched, "three `cao launch` at once", at_most=launched / 5)
    cold = served + launched
    row("The same", started, cold, "those, and the start of `cao-server`", at_most=cold / 5)


def _set_up(project: Project, model: Model) -> None:
    project.env |= CLAUDE.own_login(project, model)["env"]
    project.env |= {"CAO_API_PORT": str(free_port()), "TMUX_TMPDIR": str(project.scratch)}
    project.env["SHELL"] = "/bin/bash"
    # tmux starts login shells, which reset PATH. The peer unsets CLAUDE_*, which keep it offline.
    (project.home / ".bash_profile").write_text(f"PATH={project.env['PATH']}\n")
    claudes = {name: value for name, value in project.env.items() if name.startswith("CLAUDE")}
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").write_text(json.dumps({"env": claudes}))
    (profile := project.scratch / "worker.md").write_text(PROFILE)
    command(project, "cao", "install", str(profile), "--provider", "claude_code")()


@contextmanager
def _server(project: Project) -> Iterator[None]:
    """Whatever it leaves running ends with the project."""
    url = f"http://127.0.0.1:{project.env['CAO_API_PORT']}/health"

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False, verify=False).is_success
        return False

    with _start(project, "cao-server") as server:
        try:
            wait_for(is_up, "cao-server")
            yield
        finally:
            server.terminate()


def _launch(project: Project, name: str) -> None:
    flags = ["--agents", "worker", "--provider", "claude_code", "--headless", "--auto-approve"]
    launches = [
        _start(project, "cao", "launch", *flags, "--session-name", f"{name}{number}")
        for number in range(WORKERS)
    ]
    assert [launch.wait() for launch in launches] == [0] * WORKERS


def _start(project: Project, *words: str) -> subprocess.Popen:
    unseen = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    return subprocess.Popen(words, cwd=project.root, env=project.env, **unseen)


def _ask(project: Project, words: list[str]) -> None:
    said = command(project, *words, mark := token())().stdout.decode()
    assert f"answer to {mark}" in said, said
