"""Commands about tasks."""

from pathlib import Path
from typing import Any

import click

from cockpit.cli import following, names, options, output, progress, runs
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, ExitCode, NotRunning
from cockpit.core.records import Task, is_run
from cockpit.core.states import PaneState, TaskState, Verdict
from cockpit.core.text import headline, money, span


@command
@click.argument("target", shell_complete=names.of(names.targets))
@click.argument("text", required=False)
@options.file
@click.option(
    "--attach",
    type=options.FILE,
    metavar="FILE",
    multiple=True,
    help="Add a text file, or a PNG, JPEG, GIF or WebP image.",
)
@options.naming_task(
    "--review",
    help="Add that task's text, answer and diff. With no worktree and no check, the diff is of the "
    "uncommitted files written since it began.",
)
@options.naming_task(
    "--continue", "continues", help="Go on with that task's branch and conversation."
)
@click.option("--check", metavar="COMMAND", help="What must pass, in place of the layout's check.")
@options.wait
@options.timeout
def send(
    target: str,
    text: str | None,
    file: Path | None,
    attach: tuple[Path, ...],
    review: str | None,
    continues: str | None,
    check: str | None,
    wait: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Give a task to a pane or pool, and print its id.

    TARGET may also be a,b for the first of those that is idle. TEXT is the task, or - for standard
    input. Ctrl-C ends only the wait.

    Example: cockpit send aider "Add a test for parse()" --wait
    Example: cockpit send qwen "Is this right?" --review k3x9
    Example: git diff | cockpit send qwen -
    """
    with Client(tell=output.note) as client:
        given = options.given_text(text, file)
        task = client.send(
            target, given, attach=attach, review=review, continues=continues, check=check
        )
        return _follow(client, task, wait, timeout, as_json)


@command
@options.task_id
@options.timeout
def wait(task_id: str, timeout: float | None, as_json: bool) -> int:
    """Wait for a task or run to end, and print its answer. The start of an id is enough.

    Example: cockpit wait k3x9 --timeout 600
    """
    with Client(tell=output.note) as client:
        waiting = runs.await_run if is_run(task_id) else _await
        return waiting(client, task_id, timeout, as_json)


@command
@options.task_id
@runs.with_option
@options.wait
@options.timeout
def retry(
    task_id: str, roles: dict[str, str], wait: bool, timeout: float | None, as_json: bool
) -> int:
    """Send the text of a task that has ended to its target again, as a new task.

    A run that failed or was stopped goes on, and keeps its finished steps. One that came to its own
    verdict is over. After `down`, nothing that held a secret or an image can be retried.

    Example: cockpit retry k3x9 --wait
    Example: cockpit retry run-k3x9 --with reviewer=opus
    """
    with Client(tell=output.note) as client:
        if is_run(task_id):
            return runs.follow(client, client.runs.retry(task_id, roles), wait, timeout, as_json)
        if roles:
            raise BadInput("--with is for a run. To give a task to another pane, send it anew.")
        return _follow(client, client.retry(task_id), wait, timeout, as_json)


@command
@options.task_id
def cancel(task_id: str, as_json: bool) -> int:
    """Take a task out of its queue, or interrupt the agent that works on it. Or stop a run.

    Example: cockpit cancel k3x9
    """
    goes_on = f"It is cancelled all the same. See: cockpit show {task_id}"
    with Client(tell=output.note) as client, progress.working(f"Stopping {task_id}", goes_on):
        ended = client.runs.cancel(task_id) if is_run(task_id) else client.cancel(task_id)
    return following.print_cancelled(ended, as_json)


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
    output.print_text(
        f"Task {task.id}, from {task.sender} to {task.pane or task.target}: {task.state}"
    )
    if outcome := _outcome(task):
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
            [t.id, t.pane or t.target, t.state, t.verdict, _work(t), _took(t), headline(t.subject)]
            for t in listed
        ],
    )


def _work(task: Task) -> str | None:
    return task.landed or ("unmerged" if task.branch and task.commit else None)


def _outcome(task: Task) -> str:
    """What cockpit itself found, and what became of the work."""
    verdict = ": ".join(filter(None, [task.verdict, task.note]))
    lines = [verdict and f"Verdict: {verdict}."]
    if task.repairs or task.escalations:
        lines.append(f"Repairs: {task.repairs}. Escalations: {task.escalations}.")
    if task.landed:
        lines.append(f"Its work has been {task.landed}.")
    elif _work(task):
        lines.append(
            f"Its work is on {task.branch}: cockpit diff {task.id}, cockpit merge {task.id}"
        )
    return "\n".join(filter(None, lines))


def _took(task: Task) -> str | None:
    if task.state is TaskState.INTERRUPTED:  # its end is only when it was found to be lost
        return None
    return span(task.ended - task.started) if task.ended and task.started else None


def _follow(client: Client, task: Task, wait: bool, timeout: float | None, as_json: bool) -> int:
    if wait or timeout is not None:
        return _await(client, task.id, timeout, as_json)
    return following.print_started(task, as_json)


def _await(client: Client, task_id: str, timeout: float | None, as_json: bool) -> int:
    with following.waiting_for(task_id):
        task = client.wait(task_id, timeout, counted=as_json)
    if as_json:
        output.print_json(task.to_json())
    elif task.state is TaskState.DONE:
        output.print_text(task.answer or "")
        if task.commit or task.check_result:
            output.note(f"\n{_outcome(task)}")
    else:
        cause = f": {task.error}" if task.error else "."
        lines = [f"Task {task.id} {task.state}{cause}", _outcome(task)]
        output.note("\n".join([*filter(None, lines), f"Send it again: cockpit retry {task.id}"]))
    if task.state is TaskState.DONE:
        return ExitCode.OK
    return ExitCode.NOT_RUNNING if _pane_is_dead(client, task) else ExitCode.FAILED


def _pane_is_dead(client: Client, task: Task) -> bool:
    try:
        panes = client.status().panes if task.state is TaskState.INTERRUPTED else []
    except NotRunning:
        return True
    return any(pane.name == task.pane and pane.state is PaneState.DEAD for pane in panes)
