"""`up`, `restart` and `down` with three Claude Code panes, beside what they have to start."""

import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import ExitStack, suppress
from functools import partial

import httpx
import yaml

from cockpit import processes
from cockpit.models.config import QUIET
from scripts.bench.timing import REST_SECONDS, command, row, timed
from tests.harness import Model, Project, Terminal, free_port, wait_for
from tests.harness.agents import CLAUDE

PANES = 3
MOST_ROUNDS = 7
MOST_FOR_UP, MOST_OVER_PROXY = 1200, 500


def starts(rounds: int) -> None:
    for mux in ("none", "tmux", "zellij"):
        with Model() as model, Project() as project:
            pane = CLAUDE.own_login(project, model, count=PANES)
            project.layout(pane, mux=mux)
            project.up()  # in a new HOME, Claude Code and Zellij first fill their caches
            project.run("down")
            ms = _medians(
                min(rounds, MOST_ROUNDS),
                bare=partial(_bare_start, project, pane["env"], PANES),
                bare_one=partial(_bare_start, project, pane["env"], 1),
                bare_end=partial(_bare_end, project, pane["env"]),
                up=_cockpit(project, "up", "-d"),
                restart=_cockpit(project, "restart", "claude-1"),
                down=_cockpit(project, "down"),
            )
        work = f"`up -d --mux {mux}`, three Claude Code panes"
        row(work, ms["up"], ms["bare"], "three on bare PTYs", at_most=MOST_FOR_UP)
        row("`restart` of one of them", ms["restart"], ms["bare_one"], "one on a bare PTY")
        row("`down` after that", ms["down"], ms["bare_end"], "three ending on bare PTYs")


def proxy_start(rounds: int) -> None:
    with Model() as model, Project() as project:
        project.layout(CLAUDE.pane(project, model, count=PANES), models={"scripted": model.entry()})
        ms = _medians(
            min(rounds, 2),
            plain=partial(_plain_litellm, project, model),
            up=_cockpit(project, "up", "-d"),
            down=_cockpit(project, "down"),
        )
    work, most = "`up -d`, three Claude Code panes and the proxy", ms["plain"] + MOST_OVER_PROXY
    row(work, ms["up"], ms["plain"], "plain LiteLLM to its first answer", at_most=most)
    row("`down` after that", ms["down"])


def _medians(rounds, **steps):
    """Each step times itself, since some have to clear up afterwards."""
    times = defaultdict(list)
    for _ in range(rounds):
        for name, step in steps.items():
            time.sleep(REST_SECONDS)
            times[name].append(step())
    return {name: statistics.median(taken) for name, taken in times.items()}


def _cockpit(project, *words):
    return partial(timed, command(project, "cockpit", *words))


def _bare_start(project, env, count):
    with ExitStack() as running:
        return timed(lambda: _start_claudes(running, project, env, count))


def _bare_end(project, env):
    with ExitStack() as running:
        _start_claudes(running, project, env, PANES)
        time.sleep(REST_SECONDS)
        return timed(partial(processes.end, project.processes()))


def _start_claudes(running, project, env, count):
    start = partial(Terminal, ["claude", "--permission-mode", "manual"], project.env | env)
    for terminal in [running.enter_context(start(project.root, 120, 40)) for _ in range(count)]:
        terminal.wait_for("manual mode on")


def _plain_litellm(project, model):
    models = [{"model_name": "scripted", "litellm_params": model.entry(api_key="none")}]
    (config := project.scratch / "litellm.yaml").write_text(yaml.safe_dump({"model_list": models}))
    port = free_port()
    argv = ["litellm", "--config", config, "--host", "127.0.0.1", "--port", str(port)]
    env = project.env | QUIET | {"LITELLM_MASTER_KEY": "sk-plain"}

    def answers():
        assert proxy.poll() is None, "LiteLLM has ended"
        with suppress(httpx.ConnectError):
            return client.get(f"http://127.0.0.1:{port}/health/liveliness").is_success

    silent = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with httpx.Client() as client, subprocess.Popen(argv, env=env, **silent) as proxy:
        try:
            return timed(lambda: wait_for(answers))
        finally:
            proxy.kill()
