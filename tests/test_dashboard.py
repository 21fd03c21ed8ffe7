"""The dashboard, by its keys, and the events that it lives on."""

import asyncio
import shutil
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from textual.events import Paste

from cockpit.client import Client
from cockpit.dashboard import wording
from cockpit.dashboard.app import Dashboard
from cockpit.dashboard.board import Board, Spend
from cockpit.ledger import Bill
from tests.harness import Terminal, lines_pane, require, wait_for
from tests.harness.team import Latch, script_pane
from tests.harness.waiting import PATIENCE

MARKUP = "[bold]x[/] [@click=app.quit]y"
FLOW = """
steps: {plan: {approve: 'Is it fine?'}, why: {ask: 'Why so?', needs: plan}}
fails_with: "{{ why }}"
"""


class Person:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    @property
    def screen(self):
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *texts):
        deadline = time.monotonic() + PATIENCE
        while not all(text in " ".join(self.screen.split()) for text in texts):
            assert time.monotonic() < deadline, f"Gave up waiting for {texts}\n{self.screen}"
            await asyncio.sleep(0.03)

    async def does(self, keys, *sees):
        await self.pilot.press(*keys.split())
        await self.sees(*sees)

    async def pastes(self, text):
        self.app.post_message(Paste(text))
        await self.sees(text[:20])


def at_the_dashboard(project, steps):
    async def sit_down():
        async with Dashboard(project.root).run_test(size=(80, 24)) as pilot:
            await steps(Person(pilot))

    asyncio.run(sit_down())


def test_a_shift_is_steered_by_its_keys(project):
    latch = Latch(project)
    project.up(
        script_pane(project, "worker", worktree=True),
        lines_pane(),
        check="test ! -e a -o ! -e b || ! echo they clash",
    )
    first = project.ask("worker", rf"printf '{MARKUP}\033[2J\n' | tee a")
    second = project.ask("worker", "touch b")

    async def steps(me):
        await me.does("f", "2 to merge", f"TASK {second.id} to merge", "> touch b")
        await me.does("down enter", rf"{MARKUP}\x1b[2J", "esc back")
        await me.does("escape d", rf"+{MARKUP}\x1b[2J")
        await me.does("escape m", f"Check and merge {first.id}?", MARKUP)
        await me.does("y", "The check passed.", "1 to merge")
        assert (project.root / "a").exists()
        await me.does("m y", f"Merging {second.id} failed", "they clash")
        await me.does("escape x y", "To get it back", "TO MERGE None.")

        await me.does("tab s", "Send to worker")
        await me.pastes(f"echo $((6 * 7))x; {latch.line}")
        await me.does("tab z enter enter", "Sending to z failed", "no pane or pool z")
        await me.does("escape s", "Send to worker", "echo $((")
        await me.does("enter", "worker busy", "42x")
        task = project.client.tasks()[-1]
        await me.does("r", "Restart worker, and end what it is doing?")
        await me.does("n c", f"Cancel {task.id}?")
        assert project.client.show(task.id).state == "running"
        await me.does("y", f"{task.id} is cancelled.", "worker idle")

        flow = project.write("ask.yaml", FLOW)
        run = project.client.runs.start(str(flow), "the goal")
        await me.sees("1 needs you", f"{run.id} waiting ask 0 of 2 plan · the goal")
        await me.does("a", "Is it fine?", "y approve")
        await me.does("y", f"{run.id} waiting ask 1 of 2 why · the goal")
        await me.does("a enter q q pagedown", "Why so? qq", "enter answer")
        await me.does("escape", "a approve")
        await me.does("a ctrl+j x enter", "1 failed run", f"{run.id} failed ask 2 of 2 the goal")
        assert project.client.runs.show(run.id).error == "qq\nx"

        pid = project.pane("lines").pid
        project.kill_supervisor()
        project.kill(pid)
        await me.sees("1 needs you", "DOING lines dead repl was ended by signal 9 worker idle")
        await me.does("r", "lines has been restarted.", "lines idle")
        await me.pilot.resize_terminal(36, 12)
        await me.sees("worker idle", "? keys")
        await asyncio.to_thread(project.run, "down")
        await me.sees("Shift 1 is over", "cockpit report")

    at_the_dashboard(project, steps)


def test_tasks_and_runs_are_retried_cancelled_and_merged_by_keys(project):
    project.up(script_pane(project, "worker", worktree=True))
    steps = "{fine: {approve: 'Fine?'}, make: {run: 'touch made', writes: made}}"
    flow = project.write("make.yaml", f"branch: true\nsteps: {steps}")
    failed = project.client.wait(project.client.send("worker", "exit 3").id)
    run = project.client.runs.start(str(flow), "the goal")

    async def first_shift(me):
        await me.sees("1 to look at", f"{run.id} waiting")
        await me.does("tab c", f"Cancel {run.id}?", "the goal")
        await me.does("y", f"{run.id} is cancelled.", "t retry")
        await me.does("t y", f"{run.id} waiting")
        await me.does("a y", f"{run.id} to merge")
        await me.does("tab t", f"Try {failed.id} again?")
        await me.does("y", "Sent to worker", "1 to look at", "1 ended")

    async def next_shift(me):
        await me.does("tab m", f"Check and merge {run.id}?")
        await me.does("y", "Merged", "DOING worker idle ALL TASKS")

    at_the_dashboard(project, first_shift)
    project.run("down")
    project.run("up")
    at_the_dashboard(project, next_shift)
    assert (project.root / "made").exists()


def test_what_others_merge_leaves_the_cursor_on_the_most_pressing_task(project):
    project.up(script_pane(project, "worker", worktree=True))
    _, newest = (project.ask("worker", f"touch {name}") for name in "ab")

    async def steps(me):
        await me.sees("2 to merge")
        project.client.merge(newest.id)
        await me.sees("1 to merge")
        failed = project.ask("worker", "exit 3")
        await me.sees("1 to look at")
        await me.does("tab t", f"Try {failed.id} again?")

    at_the_dashboard(project, steps)


def test_spend_is_shown_against_the_budget_and_an_unknown_price_is_not_hidden():
    spend = Spend(budget=5)
    for cost, source in (1.5, "proxy"), (0.5, "proxy"), (None, "proxy"), (9, "agent"):
        spend.add(Bill("pane", "model", source, 0, 1, 10, 1, cost))
    top = wording.summary(Board(1, False, {}, {}, {}, {}, {}, {None: spend}), "shop", 80)
    assert top.plain.endswith("$2.00+ of $5.00 ━━━━──────")


def test_enter_goes_to_a_pane_from_inside_tmux_and_from_outside(project):
    require("tmux")
    command = str(Path(sys.executable).with_name("cockpit"))
    env = project.env | {"PATH": project.env["PATH"].partition(":")[2]}
    assert not shutil.which("cockpit", path=env["PATH"])
    panes = {"name": "dash", "command": "cockpit dash"}, lines_pane()
    project.layout(mux="tmux", tabs=[{"name": pane["name"], "panes": [pane]} for pane in panes])
    with Terminal([command, "up"], env, project.root, 80, 24) as inside:
        inside.wait_for("ready>")  # in the preview
        with Terminal([command, "dash"], env, project.root, 80, 24) as outside:
            inside.type("shello\r")  # faster than the dialog opens
            inside.wait_for("got 5: hello")
            assert project.client.tasks()[0].sender == "human"
            inside.type("\r")
            inside.wait_for("lines · idle")

            outside.wait_for("got 5: hello")
            outside.type("\r")
            outside.wait_for("lines · idle")
            outside.type("\x02d")
            outside.wait_for("q quit")
            outside.type("q")
            assert outside.wait_for_exit() == 0


def test_a_follower_hears_each_event_once_through_a_crash_until_the_shift_ends(project):
    project.up(lines_pane())
    heard = []

    def follow():
        with Client(project.root) as client:
            for event in client.events(follow=True):
                heard.append(event)

    with ThreadPoolExecutor() as meanwhile, Client(project.root) as slow:
        following = meanwhile.submit(follow)
        first = next(stalled := slow.events(follow=True))
        try:
            for text in ("before", "after"):
                task = project.ask("lines", text)
                wait_for(lambda t=task: ("task.done", t.id) in [(e.kind, e.task) for e in heard])
                project.kill_supervisor()
        finally:
            project.run("down", "--force")
        following.result()
        assert heard == [first, *stalled] == list(project.client.events())
    assert heard[-1].kind == "shift.closed"
