"""Sends many tasks while killing things at random, then checks what the programs really got.

python -m scripts.soak [--tasks 10000] [--senders 8] [--panes 12] [--seed 1]
"""

import argparse
import multiprocessing
import os
import random
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cockpit.client import Client
from cockpit.core.errors import CockpitError, NotRunning
from cockpit.core.records import Task
from cockpit.core.states import PaneState, TaskState
from tests.harness import Project, lines_pane

POOL = "worker"
AHEAD = 5
"""How many tasks a sender has out before it waits for the oldest."""


def send_share(root: Path, sender: int, count: int, panes: int, seed: int) -> dict[str, str]:
    """Send `count` tasks, and return the text of each id that was acknowledged."""
    dice, sent, waiting = random.Random(f"{seed}-{sender}"), {}, []
    with Client(root) as client:
        for number in range(count):
            padding = "x" * dice.choice([0, 0, 0, 50, 2990, 9000])
            text = f"task-{sender}-{number}-{padding}."
            while True:
                target = POOL if dice.random() < 0.7 else f"{POOL}-{dice.randint(1, panes)}"
                with suppress(NotRunning):  # a dead pane refuses, and stores nothing
                    waiting.append(client.send(target, text).id)
                    break
            sent[waiting[-1]] = text
            if len(waiting) > AHEAD:
                with suppress(NotRunning):
                    client.wait(waiting.pop(0))
    return sent


def revive(client: Client) -> None:
    for pane in client.status().panes:
        if pane.state is PaneState.DEAD:
            with suppress(CockpitError):
                client.restart(pane.name)


def kill_something(project: Project, dice: random.Random) -> str:
    status = project.client.status()
    pane = dice.choice(status.panes)
    pids = {"supervisor": status.supervisor_pid, "agent": pane.pid, "host": pane.host_pid}
    victim = dice.choice([name for name, pid in pids.items() if pid])
    project.kill(pids[victim] or 0)
    return victim


def faults(sent: dict[str, str], tasks: list[Task], received: dict[str, list[str]]) -> list[str]:
    found = []
    times = Counter(line for lines in received.values() for line in lines)
    lines_of = {pane: set(lines) for pane, lines in received.items()}
    stored = {task.id: task.text for task in tasks}
    found += [f"lost or altered: {i}" for i, text in sent.items() if stored.get(i) != text]
    found += [f"never sent: {task_id}" for task_id in stored.keys() - sent.keys()]
    found += [f"received twice: {line[:40]}" for line, count in times.items() if count > 1]
    found += [f"mixed: {line[:80]}" for line in times.keys() - set(sent.values())]
    for task in tasks:
        if task.state not in (TaskState.DONE, TaskState.INTERRUPTED):
            found.append(f"{task.id} is {task.state}: {task.error}")
        elif task.target not in (POOL, task.pane):
            found.append(f"{task.id} went to the wrong pane")
        elif task.state is TaskState.DONE:
            if task.text not in lines_of[task.pane or ""]:
                found.append(f"{task.id} is done, but its pane never received it")
            if task.answer != f"got {len(task.text)}: {task.text[:40]}":
                found.append(f"{task.id} has the wrong answer {task.answer!r:.200}")
    return found


def soak(tasks: int, senders: int, panes: int, seed: int, seconds: float = 1200) -> list[str]:
    dice, kills = random.Random(seed), Counter[str]()
    names = [f"{POOL}-{number}" for number in range(1, panes + 1)]
    with Project() as project, multiprocessing.get_context("spawn").Pool(senders) as pool:
        project.up(*(lines_pane(name, record=name, pool=POOL) for name in names))
        began = time.monotonic()
        shares = [(project.root, n, tasks // senders, panes, seed) for n in range(senders)]
        sending = pool.starmap_async(send_share, shares)
        while not sending.ready() and time.monotonic() < began + seconds:
            sending.wait(dice.uniform(0, 0.6))
            kills[kill_something(project, dice)] += 1
            revive(project.client)
        sent = {i: text for share in sending.get(0) for i, text in share.items()}
        for task in project.client.tasks():
            while not task.state.final:
                revive(project.client)
                with suppress(NotRunning):
                    task = project.wait(task)
        ended = project.client.tasks()
        files = {name: project.root / name for name in names}
        received = {
            n: f.read_text().split("\n")[:-1] if f.exists() else [] for n, f in files.items()
        }
    states = Counter(str(task.state) for task in ended)
    print(f"{len(ended)} tasks in {time.monotonic() - began:.0f} s: {dict(states)}")
    print(f"killed: {dict(kills)}")
    found = faults(sent, ended, received)
    if states["interrupted"] > kills["agent"] + kills["host"]:
        found.append("more tasks were interrupted than agents and hosts were killed")
    return found


def main(run: Callable[..., list[str]], about: str, **defaults: int) -> None:
    parser = argparse.ArgumentParser(description=about)
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    with tempfile.TemporaryDirectory() as os.environ["COCKPIT_HOME"]:
        found = run(**vars(parser.parse_args()))
    print("\n".join(found[:50]) or "No fault.")
    sys.exit(bool(found))


if __name__ == "__main__":
    main(soak, __doc__, tasks=10_000, senders=8, panes=12, seed=1)
