"""Commands about the work that waits on branches, and about the gate."""

import sys

import click

from cockpit.cli import names, options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core import outcomes

_waiting = names.of(names.branches)
_name = click.argument("name", metavar="ID", shell_complete=_waiting)


@command
@_name
def diff(name: str, as_json: bool) -> None:
    """Show what a task has changed.

    Here and in `path`, `merge` and `discard`, a run's id stands for its work, and a pane's name for
    its work outside any task. All four work with nothing running.

    Example: cockpit diff k3x9
    """
    with Client() as client:
        changes = client.diff(name)
    if as_json:
        output.print_json({"id": name, "diff": changes})
    elif not changes:
        output.note(f"{name} has changed nothing.")
    elif sys.stdout.isatty():
        output.print_diff(changes)
    else:  # for `git apply`
        output.print_exact(changes)


@command
@_name
def path(name: str, as_json: bool) -> None:
    """Print a folder in which a task's work is checked out, to try it.

    `setup` has been run there. What you change or commit there is not merged: it is kept under
    `refs/cockpit/leftovers/`.

    Example: cd "$(cockpit path k3x9)"
    """
    with Client(tell=output.note) as client, progress.working("Checking it out"):
        folder = str(client.path(name))
    if as_json:
        output.print_json({"id": name, "path": folder})
    else:
        output.print_exact(f"{folder}\n")


@command
@click.argument("ids", metavar="ID...", nargs=-1, required=True, shell_complete=_waiting)
@click.option("--no-check", is_flag=True, help="Do not run the check first.")
def merge(ids: tuple[str, ...], no_check: bool, as_json: bool) -> None:
    """Merge tasks' work in a scratch worktree, check it, then fast-forward your branch.

    Several are merged and checked together: all of them, or none.

    Example: cockpit merge k3x9
    Example: cockpit merge k3x9 m7qa --no-check
    """
    goes_on = "The merge goes on. See how it ends: cockpit events -f"
    with Client(tell=output.note) as client, progress.working("Merging", goes_on):
        outcome = client.merge(*ids, check=not no_check)
    output.show(as_json, outcome, outcomes.merged(outcome))


@command
@_name
def discard(name: str, as_json: bool) -> None:
    """Delete a task's branch without merging it.

    Its commits stay under `refs/cockpit/discarded/`.

    Example: cockpit discard k3x9
    """
    with Client() as client:
        outcome = client.discard(name)
    output.show(as_json, outcome, outcomes.discarded(outcome))


# `--paths a b` is how people and agents write it.
@command
@click.argument("reason")
@click.argument("more_paths", metavar="", nargs=-1)
@click.option("--paths", metavar="GLOB", multiple=True, help="What it covers.")
@click.option("--note", metavar="TEXT", default="", help="Why this cannot be delegated.")
@options.naming_pane("--pane", help="For the human: whose waiver it is.")
def waive(
    reason: str,
    more_paths: tuple[str, ...],
    paths: tuple[str, ...],
    note: str,
    pane: str | None,
    as_json: bool,
) -> None:
    """Let a gated pane change files outside its `writes`, for its current task.

    REASON is one of its role's `waivers`. The orchestrator's are safety-critical, contract-change,
    hidden-mechanism and build-config.

    Example: cockpit waive build-config --paths Makefile --note "CI needs a new target"
    """
    with Client() as client:
        waiver = client.waive(reason, [*paths, *more_paths], note, pane)
    during = f"task {waiver.task}" if waiver.task else "its next task"
    covered = ", ".join(waiver.paths)
    output.show(as_json, vars(waiver), f"{waiver.pane} may change {covered} in {during}.")
