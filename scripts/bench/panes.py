"""What panes cost when there are many and when they idle, and how soon their news arrives."""

import os
import signal
import statistics
import time

import psutil

from scripts.bench.timing import REST_SECONDS, command, medians, python_start, row, timed
from tests.harness import Project, lines_pane

IDLE_PANES, IDLE_SECONDS = 12, 20
MANY_PANES = 100


def panes(rounds: int) -> None:
    with Project() as project:
        project.up(lines_pane(count=IDLE_PANES))
        _idle(project)
        ms = medians(
            rounds,
            python=python_start(project),
            peek=command(project, "cockpit", "peek", "lines-1"),
            keys=command(project, "cockpit", "keys", "lines-1", "C-u"),
            client_peek=lambda: project.client.peek("lines-1"),
            client_keys=lambda: project.client.keys("lines-1", "C-u"),
        )
        for name in ("peek", "keys"):
            row(f"`{name}`", ms[name], ms["python"], "Python")
            row("The same by the Python client", ms[f"client_{name}"])
        deaths = [_death(project, "lines-2") for _ in range(rounds)]
        row("An agent's death to `dead` at a client", statistics.median(deaths), at_most=50)


def many_panes(rounds: int) -> None:
    for mux in ("none", "tmux"):
        with Project() as project:
            tabs = [
                {"name": f"tab{n}", "panes": [lines_pane(f"pool{n}", count=10)]}
                for n in range(MANY_PANES // 10)
            ]
            project.layout(mux=mux, tabs=tabs)
            up = timed(command(project, "cockpit", "up", "-d"))
            assert {pane.state for pane in project.client.status().panes} == {"idle"}
            row(f"`up -d --mux {mux}`, {MANY_PANES} `repl` panes", up, at_most=10_000)
            row("`down` after that", timed(command(project, "cockpit", "down")))


def _idle(project: Project) -> None:
    status = project.client.status()
    supervisor = psutil.Process(status.supervisor_pid)
    # Each host with its session leader, which is its only child.
    hosts = [[host := psutil.Process(pane.host_pid), *host.children()] for pane in status.panes]
    own = [supervisor, *(process for pair in hosts for process in pair)]
    before = _cpu_seconds(own)
    time.sleep(IDLE_SECONDS)
    share = (_cpu_seconds(own) - before) / IDLE_SECONDS * 100
    work = f"Idle with {IDLE_PANES} panes: supervisor, hosts and session leaders"
    row(work, share, unit="% of a core", at_most=0.2)
    row("The supervisor's memory (PSS)", _pss([supervisor]), unit="MB", at_most=60)
    row("The largest host with its leader (PSS)", max(map(_pss, hosts)), unit="MB", at_most=15)


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in processes)


def _pss(processes: list[psutil.Process]) -> float:
    return sum(process.memory_full_info().pss for process in processes) / 1e6


def _death(project: Project, name: str) -> float:
    pid = project.client.restart(name).pid
    time.sleep(REST_SECONDS)

    def die() -> None:
        os.kill(pid, signal.SIGKILL)
        while project.pane(name).state != "dead":
            pass

    return timed(die)
