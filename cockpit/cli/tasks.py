"""Commands that send, await and stop tasks."""

from pathlib import Path

import click

from cockpit.cli import following, names, options, output, progress, runs
from cockpit.cli.looking import outcome_of
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, ExitCode, NotRunning
from cockpit.core.records import Task, is_run
from cockpit.core.states import PaneState, TaskState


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
        return following.follow(client, task, _await, wait, timeout, as_json)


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
            run = client.runs.retry(task_id, roles)
            return following.follow(client, run, runs.await_run, wait, timeout, as_json)
        if roles:
            raise BadInput("--with is for a run. To give a task to another pane, send it anew.")
        return following.follow(client, client.retry(task_id), _await, wait, timeout, as_json)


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


def _await(client: Client, task_id: str, timeout: float | None, as_json: bool) -> int:
    with following.waiting_for(task_id):
        task = client.wait(task_id, timeout, counted=as_json)
    if as_json:
        output.print_json(task.to_json())
    elif task.state is TaskState.DONE:
        output.print_text(task.answer or "")
        if task.commit or task.check_result:
            output.note(f"\n{outcome_of(task)}")
    else:
        cause = f": {task.error}" if task.error else "."
        lines = [f"Task {task.id} {task.state}{cause}", outcome_of(task)]
        output.note("\n".join([*filter(None, lines), task.how_to_retry]))
    if task.state is TaskState.DONE:
        return ExitCode.OK
    return ExitCode.NOT_RUNNING if _pane_is_dead(client, task) else ExitCode.FAILED


def _pane_is_dead(client: Client, task: Task) -> bool:
    try:
        panes = client.status().panes if task.state is TaskState.INTERRUPTED else []
    except NotRunning:
        return True
    return any(pane.name == task.pane and pane.state is PaneState.DEAD for pane in panes)
