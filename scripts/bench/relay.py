"""What a host adds between a terminal and a program, with a supervisor watching it."""

import statistics
import time

import psutil

from scripts.bench.timing import row, timed
from tests.harness import Project
from tests.harness.shown import PROMPT, bare, hosted, read_until

ECHO = f"stty raw -echo; printf '{PROMPT}'; exec cat"
KEYS_A_ROUND, BETWEEN_KEYS = 20, 0.02
FLOOD_MB, FLOODS = 50, 3
FLOOD_LINES = {
    "plain": "{0:08} the quick brown fox jumps over the lazy dog, and then does so again\n",
    "coloured": "\x1b[2m{0:08}\x1b[0m \x1b[32m✓ passed\x1b[0m größe.py::\x1b[1mtest_{0}\x1b[0m\n",
}


def echo(rounds: int) -> None:
    with Project() as project, bare(project, ECHO) as direct, hosted(project, ECHO) as relayed:
        times = {direct: [], relayed: []}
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
            with bare(project, script) as tty:
                floor = _speed(megabytes, lambda mark: _type(tty, f"{mark}\r", f"end-{mark}"))
            with hosted(project, script) as tty:
                host = psutil.Process(project.pane("sh").host_pid)
                before = _memory(host)
                _type(tty, "first\r", "end-first")
                full = _memory(host)  # a `repl` pane keeps the last 4 MiB
                shown = _speed(megabytes, lambda mark: _type(tty, f"{mark}\r", f"end-{mark}"))
                after = _memory(host)
            project.wait_for_state("sh", "dead")
            project.client.restart("sh")
            headless = _speed(megabytes, lambda mark: _flood_unseen(project, mark))
        for where, speed in ("on a terminal", shown), ("headless", headless):
            work = f"A flood of {kind} lines, {where}"
            row(work, speed, floor, "bare PTY", unit="MB/s", at_least=20)
        row(f"The host's memory (PSS) after {FLOOD_MB} MB", full, before, "before", unit="MB")
        row(f"And after {FLOODS * FLOOD_MB} MB more", after, full, "before those", unit="MB")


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
    read_until(tty, until)
