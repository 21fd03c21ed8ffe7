"""Commands that show and find tasks."""

from typing import Any

import click

from cockpit.cli import names, options, output, runs
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput
from cockpit.core.records import Task, is_run
from cockpit.core.states import TaskState, Verdict
from cockpit.core.text import headline, money, span


@command
@options.task_id
@click.option("--turns", is_flag=True, help="Also each prompt that it led to, and its answer.")
def show(task_id: str, turns: bool, as_json: bool) -> None:
    """Show one task, with its text and its answer, or a run with its steps.

    In a step's name, `[2]` is an item or round, and `#2` a second try.

    Example: cockpit show k3x9
    Example: cockpit show run-k3x9 --turns
    """
    with Client() as client:
        if is_run(task_id):
            runs.show_run(client, task_id, turns, as_json)
            return
        task = client.show(task_id)
        said = client.turns(task.id) if turns else []
    if as_json:
        output.print_json(task.to_json() | ({"turns": [*map(vars, said)]} if turns else {}))
        return
    output.print_text(f"Task {task.id}, from {task.sender} to {task.place}: {task.state}")
    if outcome := outcome_of(task):
        output.print_text(outcome)
    if task.tokens_in is not None:
        spent = f"Tokens: {output.tokens(task.to_json())}. Cost: {money(task.cost_usd)}"
        output.print_text(spent)
    for heading, text in {"Text": task.text, "Answer": task.answer, "Error": task.error}.items():
        if text:
            output.print_text(f"\n{heading}:\n{text}")
    for number, turn in enumerate(said, start=1):
        output.print_text(f"\n── Turn {number}: {turn.kind}, to {turn.pane or turn.target}")
        output.print_text(f"{turn.text or task.text}\n\n── {turn.state}")
        output.print_text(turn.answer or turn.error or "")
    if task.state.went_wrong:
        output.note(f"\n{task.how_to_retry}")


@command
@click.argument("words", nargs=-1)
@click.option(
    "--state",
    multiple=True,
    type=click.Choice([*map(str, TaskState), "open"]),
    metavar="STATE",
    help=f"Only those in that state: {', '.join(TaskState)}, or open for any that has not ended.",
)
@click.option(
    "--verdict",
    multiple=True,
    type=click.Choice([*map(str, Verdict)]),
    metavar="VERDICT",
    help=f"Only those with that verdict: {', '.join(Verdict)}.",
)
@options.naming_pane("--pane", multiple=True, help="Only those for that pane or pool.")
@options.naming_pane("--from", "sender", multiple=True, help="Only those from that pane, or human.")
@click.option("--unmerged", is_flag=True, help="Only those whose work waits on a branch.")
@click.option(
    "--shift",
    type=int,
    metavar="N",
    shell_complete=names.of(names.shifts),
    help="That shift, and not the latest.",
)
@click.option("--all", "everywhen", is_flag=True, help="Every shift.")
def tasks(shift: int | None, everywhen: bool, as_json: bool, **wanted: Any) -> None:
    """List the tasks of the latest shift.

    Each of WORDS must be in a task's id, title, text, answer or error, in any case. The first four
    options may be repeated, for any of several values.

    Example: cockpit tasks parser --state failed
    """
    from cockpit.observer.search import Search

    if everywhen and shift is not None:
        raise BadInput("Give either --shift or --all.")
    with Client() as client, client.ledger() as ledger:
        listed = Search(**wanted).run(
            ledger, ledger.shifts() if everywhen else [ledger.shift(shift)]
        )
    if as_json:
        output.print_json({"tasks": [task.to_json() for task in listed]})
    else:
        _print_tasks(listed)


def _print_tasks(listed: list[Task]) -> None:
    if not listed:
        output.print_text("No tasks.")
        return
    output.print_table(
        ["task", "pane", "state", "verdict", "work", "took", "text"],
        [
            [t.id, t.place, t.state, t.verdict, t.work, _took(t), headline(t.subject)]
            for t in listed
        ],
    )


def outcome_of(task: Task) -> str:
    """What cockpit itself found, and what became of the work."""
    verdict = ": ".join(filter(None, [task.verdict, task.note]))
    lines = [verdict and f"Verdict: {verdict}."]
    if task.repairs or task.escalations:
        lines.append(f"Repairs: {task.repairs}. Escalations: {task.escalations}.")
    if task.landed:
        lines.append(f"Its work has been {task.landed}.")
    elif task.work:
        lines.append(
            f"Its work is on {task.branch}: cockpit diff {task.id}, cockpit merge {task.id}"
        )
    return "\n".join(filter(None, lines))


def _took(task: Task) -> str | None:
    if task.state is TaskState.INTERRUPTED:  # its end is only when it was found to be lost
        return None
    return span(task.ended - task.started) if task.ended and task.started else None
