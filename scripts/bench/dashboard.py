"""How soon the dashboard shows things, in a real terminal, beside the least Textual program."""

import os
import shlex
import statistics
import sys
import time
from itertools import count, cycle

from scripts.bench.faces import SIZES
from scripts.bench.timing import REST_SECONDS, medians, row, side_by_side, timed
from tests.harness import Project, Terminal

BARE = """
from textual.app import App
from textual.widgets import Static

class Bare(App):
    def compose(self):
        yield Static("ready")

    def on_key(self, event):
        self.query_one(Static).update(f"key {event.key}", layout=False)

Bare(ansi_color=True).run()
"""


def dashboard(rounds: int) -> None:
    for panes, tasks in (3, 5), (100, 500):
        with Project() as project:
            shell = {"agent": "repl", "command": "sh", "prompt": "ready> $"}
            project.up({"name": "sh", "count": panes, "env": {"PS1": "ready> "}, **shell})
            for task in [project.client.send("sh", f": {number}") for number in range(tasks)]:
                project.client.wait(task.id)
            size = f"{panes} panes and {tasks} tasks"
            _first_frame(project, size, tasks, rounds)
            with _terminal(project, "cockpit", "dash") as terminal:
                _see(terminal, "? keys")
                _key(project, terminal, size, rounds)
                _task_end(project, terminal, size, tasks, rounds)


def dashboard_actions(rounds: int) -> None:
    for size, lines in SIZES.items():
        with Project() as project:
            project.up({"name": "worker", "agent": "exec", "command": "sh", "worktree": True})
            with _terminal(project, "cockpit", "dash") as terminal:
                _see(terminal, "? keys")
                trials = [_actions(project, terminal, lines, n) for n in range(min(rounds, 5))]
        ms = dict(zip(("send", "diff", "merge"), _medians(trials), strict=True))
        side_by_side(f"From a key to its result in the dashboard, {size}", ms)


def _actions(project: Project, terminal: Terminal, lines: int, number: int) -> tuple[float, ...]:
    def press(keys: str, *texts: str) -> float:
        time.sleep(REST_SECONDS)
        return timed(lambda: (terminal.type(keys), _see(terminal, *texts)))

    press("s", "Send to worker")
    press(text := f"seq {lines} >file{number}", text)
    sent = press("\r", "Sent to worker")
    _see(terminal, "1 to merge")
    shown = press("d", f"+++ b/file{number}")
    press("\x1b", "? keys")
    press("m", "merge " + project.client.tasks()[-1].id)
    return sent, shown, press("y", "Merged", f"{number + 1} ended")


def _first_frame(project: Project, size: str, tasks: int, rounds: int) -> None:
    def start(command: list[str], *texts: str) -> float:
        began = time.perf_counter()
        with _terminal(project, *command) as terminal:
            _see(terminal, *texts)
            return (time.perf_counter() - began) * 1000

    full = f"{tasks} ended", "ready>", "? keys"  # the top line, the preview and the bottom line
    pairs = [
        (start(["cockpit", "dash"], *full), start([sys.executable, "-c", BARE], "ready"))
        for _ in range(min(rounds, 7))
    ]
    row(f"`dash` to its first full frame, {size}", *_medians(pairs), "a bare Textual app")


def _key(project: Project, terminal: Terminal, size: str, rounds: int) -> None:
    def press(where: Terminal, key: str, text: str) -> None:
        where.type(key)
        _see(where, text)

    moves = cycle([("j", " sh-2 · repl"), ("k", " sh-1 · repl")])
    keys = cycle([("j", "key j"), ("k", "key k")])
    with _terminal(project, sys.executable, "-c", BARE) as bare:
        _see(bare, "ready")
        ms = medians(
            min(rounds, 15),
            dash=lambda: press(terminal, *next(moves)),
            bare=lambda: press(bare, *next(keys)),
        )
    row(f"A key to the dashboard's screen, {size}", ms["dash"], ms["bare"], "a bare Textual app")


def _task_end(project: Project, terminal: Terminal, size: str, tasks: int, rounds: int) -> None:
    os.mkfifo(latch := project.scratch / "latch")
    ended = count(tasks + 1)

    def finish() -> tuple[float, float]:
        task = project.client.send("sh-3", f"read line <{shlex.quote(str(latch))}")
        _see(terminal, "1 running")
        time.sleep(3 * REST_SECONDS)  # a task's end seldom follows so hard on other news
        heard = timed(lambda: (latch.write_text("\n"), project.client.wait(task.id)))
        return heard + timed(lambda: _see(terminal, f"{next(ended)} ended")), heard

    pairs = [finish() for _ in range(min(rounds, 11))]
    row(f"A task's end to the dashboard's screen, {size}", *_medians(pairs), "to `Client.wait`")


def _terminal(project: Project, *command: str) -> Terminal:
    return Terminal(command, project.env, project.root)


def _see(terminal: Terminal, *texts: str) -> None:
    """Looks far more often than a test does, but reads the screen only when it has changed."""
    deadline, seen = time.monotonic() + 20, 0
    while time.monotonic() < deadline:
        if seen != (seen := len(terminal.output)):
            screen = terminal.text
            if all(text in screen for text in texts):
                return
        time.sleep(0.0005)
    raise TimeoutError(f"The screen never showed {texts}:\n{terminal.text}")


def _medians(pairs: list[tuple[float, ...]]) -> list[float]:
    return [statistics.median(each) for each in zip(*pairs, strict=True)]
