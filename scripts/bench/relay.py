"""What a host adds between a terminal and a program, with a supervisor watching it."""

import os
import select
import statistics
import time
from contextlib import contextmanager

import psutil

from cockpit.mux.headless import Headless
from cockpit.pane.process import Process
from cockpit.pane.tty import Tty
from scripts.bench.timing import row, timed
from tests.harness import Project, wait_for

PROMPT = "ready> "
ECHO = f"stty raw -echo; printf '{PROMPT}'; exec cat"
KEYS_A_ROUND, BETWEEN_KEYS = 20, 0.02
FLOOD_MB, FLOODS = 50, 3
FLOOD_LINES = {
    "plain": "{0:08} the quick brown fox jumps over the lazy dog, and then does so again\n",
    "coloured": "\x1b[2m{0:08}\x1b[0m \x1b[32m✓ passed\x1b[0m größe.py::\x1b[1mtest_{0}\x1b[0m\n",
}


def echo(rounds: int) -> None:
    with Project() as project, _bare(project, ECHO) as bare, _hosted(project, ECHO) as hosted:
        times = {bare: [], hosted: []}
        for _ in range(rounds * KEYS_A_ROUND):
            for tty, taken in times.items():
                time.sleep(BETWEEN_KEYS)
                taken.append(timed(lambda tty=tty: _type(tty, "x", "x")))
    floor, value = (statistics.median(taken) for taken in times.values())
    row("A keystroke's echo through the host", value, floor, "bare PTY", at_most=floor + 0.5)


def flood(rounds: int) -> None:
    for kind, line in FLOOD_LINES.items():
        with Project() as project:
            count = FLOOD_MB * 10**6 // len(line.format(10**5).encode())
            file = project.write("flood", "".join(map(line.format, range(count))))
            megabytes = file.stat().st_size / 1e6
            script = f"while printf '{PROMPT}'; read -r mark; do cat flood; echo end-$mark; done"
            with _bare(project, script) as tty:
                floor = _speed(megabytes, lambda mark: _type(tty, f"{mark}\r", f"end-{mark}"))
            with _hosted(project, script) as tty:
                host = psutil.Process(project.pane("sh").host_pid)
                before = _memory(host)
                shown = _speed(megabytes, lambda mark: _type(tty, f"{mark}\r", f"end-{mark}"))
                after = _memory(host)
            project.wait_for_state("sh", "dead")
            project.client.restart("sh")
            headless = _speed(megabytes, lambda mark: _flood_unseen(project, mark))
        for where, speed in ("on a terminal", shown), ("headless", headless):
            work = f"A flood of {kind} lines, {where}"
            row(work, speed, floor, "bare PTY", unit="MB/s", at_least=20)
        row(f"The host after those {FLOODS * FLOOD_MB} MB", after, before, "before", unit="MB")


def _speed(megabytes, pour):
    times = [timed(lambda mark=mark: pour(mark)) for mark in range(FLOODS)]
    return megabytes / statistics.median(times) * 1000


def _flood_unseen(project, mark):
    project.client.keys("sh", f"{mark}\r")
    next(screen for screen in project.client.screens("sh") if f"end-{mark}" in screen)


def _memory(process):
    return process.memory_full_info().pss / 1e6


def _type(tty, keys, until):
    tty.write(keys.encode())
    seen = b""
    while until.encode() not in seen:
        assert select.select([tty.master], [], [], 60)[0], f"no {until} after {seen[-200:]}"
        seen = seen[-100:] + tty.read()


@contextmanager
def _on_terminal(project, argv):
    """It is read and not drawn, so that no terminal's own speed is in the figures."""
    process = Process(tty := Tty(120, 40), argv, project.env, str(project.root))
    try:
        yield tty
    finally:
        process.end()
        process.read_report()
        tty.close()


@contextmanager
def _bare(project, script):
    with _on_terminal(project, ["sh", "-c", script]) as tty:
        _type(tty, "", PROMPT)
        yield tty


@contextmanager
def _hosted(project, script):
    """A pane whose host is moved to a terminal of ours, where a multiplexer's would be."""
    project.up({"name": "sh", "agent": "repl", "command": ["sh", "-c", script], "prompt": "> $"})
    project.kill(project.pane("sh").host_pid)
    project.wait_for_state("sh", "dead")
    os.unlink(socket := project.paths.pane_socket("sh"))
    with _on_terminal(project, Headless(project.paths).host_command("sh")) as tty:
        wait_for(socket.exists)
        project.client.restart("sh")
        _type(tty, "", PROMPT)
        yield tty
