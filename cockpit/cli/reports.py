"""Commands that tell what happened."""

import time

import click

from cockpit.cli import options, output
from cockpit.cli.tasks import print_tasks
from cockpit.client import Client
from cockpit.core.records import Json, Task
from cockpit.core.states import TaskState
from cockpit.core.text import headline, span


@click.command()
@click.argument("shift", type=int, required=False)
@options.directory
@options.as_json
def report(shift: int | None, as_json: bool) -> None:
    """Report on the latest shift, or the one of that number.

    Example: cockpit report
    """
    with Client() as client:
        figures = client.report(shift)
    if as_json:
        output.print_json(figures)
    else:
        print_report(figures)


def print_report(figures: Json) -> None:
    began = time.strftime("%Y-%m-%d %H:%M", time.localtime(figures["started"]))
    length = span((figures["ended"] or time.time()) - figures["started"])
    counts = ", ".join(f"{count} {state}" for state, count in figures["counts"].items())
    output.print_text(
        f"Shift {figures['shift']}: {began}, {length}{'' if figures['ended'] else ' so far'}"
    )
    output.print_text(f"Tasks: {counts or 'none'}")
    if figures["tokens_from"]:
        output.print_text(f"Tokens: {output.tokens(figures)}")
        output.print_text(f"Cost through the proxy: {output.money(figures['cost_usd'])}")
    tasks = [Task.from_json(task) for task in figures["tasks"]]
    if troubled := [t for t in tasks if t.state in (TaskState.FAILED, TaskState.INTERRUPTED)]:
        output.print_text("\nNeeds your attention")
        rows = [[t.id, t.pane, t.state, headline(t.error or "", 200)] for t in troubled]
        output.print_table(["task", "pane", "state", "error"], rows)
    if tasks:
        print()
        print_tasks(tasks)
    if agents := [pane for pane in figures["panes"] if pane["agent"]]:
        print()
        headings = ["pane", "route", "done", "busy", "idle", "blocked", "cost", "tokens"]
        output.print_table(headings, map(_pane_row, agents))


def _pane_row(pane: Json) -> list[object]:
    times = (span(pane["seconds"][state]) for state in ("busy", "idle", "blocked"))
    spent = (
        [output.money(pane["cost_usd"]), output.tokens(pane)] if pane["tokens_from"] else ["", ""]
    )
    return [pane["name"], pane["route"], f"{pane['done']} of {pane['tasks']}", *times, *spent]
