"""The commands by which a team learns from a shift."""

import sys

import click

from cockpit.cli import names, options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, WaitTimeout
from cockpit.core.records import Json


@command
@options.shift
@options.naming_pane("--pane", help="The orchestrator, if there are several.")
@options.naming_task("--show", help="Show the proposal of an earlier retro.")
@options.naming_task("--apply", help="Apply that proposal.")
@options.timeout
def retro(
    shift: int | None,
    pane: str | None,
    show: str | None,
    apply: str | None,
    timeout: float | None,
    as_json: bool,
) -> None:
    """Ask the orchestrator what its protocol should change, and show that as a diff.

    It gets the report of SHIFT. The default is this shift or, while no task of that has ended, the
    one before. Nothing is changed until you approve.

    Example: cockpit retro
    Example: cockpit retro --apply k3x9
    """
    if sum([shift is not None or bool(pane), bool(show), bool(apply)]) > 1:
        raise BadInput("Either ask for a new retro, or --show one, or --apply one.")
    with Client(tell=output.note) as client:
        task_id = apply or show or client.observer.retro(shift, pane).id
        if not apply:
            _await(client, task_id, timeout)
        found = client.observer.proposal(task_id, apply=bool(apply))
        if as_json:
            output.print_json(found)
            return
        _print_proposal(found)
        may_ask = found["diff"] and not apply and output.is_interactive()
        if may_ask and _approves(found["file"]):
            found = client.observer.proposal(task_id, apply=True)
    if found["applied"]:
        output.note(f"Applied. To put it in force now: cockpit restart {found['pane']}")
    elif found["diff"]:
        output.note(f"Nothing has been changed. To approve: cockpit retro --apply {found['id']}")
    else:
        output.note(f"{found['pane']} proposes no change to the protocol as it is now.")


@command
@options.shift
@options.naming_task("--keep", help="Add that task's lesson to AGENTS.md.")
@click.option(
    "--role",
    metavar="NAME",
    shell_complete=names.of(names.roles),
    help="Add it to the project's copy of this role instead.",
)
def lessons(shift: int | None, keep: str | None, role: str | None, as_json: bool) -> None:
    """List the lessons that agents have offered in a shift, or keep one.

    Example: cockpit lessons --keep k3x9 --role hunter
    """
    from cockpit.observer.lessons import lessons_of

    if role and not keep:
        raise BadInput("--role says where a lesson goes. Name the lesson too: --keep ID")
    with Client() as client:
        kept = client.observer.keep_lesson(keep, role) if keep else None
        offered = [] if kept else lessons_of(client.tasks(shift))
    if as_json:
        output.print_json(kept or {"lessons": offered})
    elif kept:
        output.print_text(f"Added to {kept['file']}: {kept['lesson']}")
    elif offered:
        output.print_table(["task", "pane", "lesson"], [list(each.values()) for each in offered])
        output.note("\nTo add one to AGENTS.md: cockpit lessons --keep ID")
    else:
        output.print_text("No lessons.")


def _await(client: Client, task_id: str, timeout: float | None) -> None:
    later = f"The retro goes on. Its proposal: cockpit retro --show {task_id}"
    try:
        with progress.working("Waiting for the proposal", later):
            client.wait(task_id, timeout)
    except WaitTimeout:
        raise WaitTimeout(later) from None


def _print_proposal(found: Json) -> None:
    if found["reasons"]:
        output.print_wrapped(found["reasons"], "  | ")
    if found["diff"]:
        output.print_diff(f"\n{found['diff']}")
    if found["powers"]:
        output.print_text(
            f"\nThis changes what {found['pane']} may do: {', '.join(found['powers'])}"
        )


def _approves(file: str) -> bool:
    import termios

    termios.tcflush(sys.stdin, termios.TCIFLUSH)  # keys from before the diff approve nothing
    return click.confirm(f"\nApply it to {file}?", err=True)
