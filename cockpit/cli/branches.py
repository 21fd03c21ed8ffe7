"""Commands about the work that waits on branches, and about the gate."""

import sys

import click

from cockpit.cli import options, output
from cockpit.client import Client
from cockpit.core import outcomes

_name = click.argument("name", metavar="ID")


@click.command()
@_name
@options.directory
@options.as_json
def diff(name: str, as_json: bool) -> None:
    """Show what a task has changed. A pane's name stands for its work outside any task.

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
    else:  # for `git apply`, to which a CR matters
        sys.stdout.write(changes)


@click.command()
@_name
@options.directory
@options.as_json
def path(name: str, as_json: bool) -> None:
    """Print a folder in which a task's work is checked out, to try it.

    Example: cd "$(cockpit path k3x9)"
    """
    with Client(tell=output.note) as client, output.working("Checking it out"):
        folder = str(client.path(name))
    if as_json:
        output.print_json({"id": name, "path": folder})
    else:
        output.print_text(folder)


@click.command()
@click.argument("names", metavar="ID...", nargs=-1, required=True)
@click.option("--no-check", is_flag=True, help="Do not run the check first.")
@options.directory
@options.as_json
def merge(names: tuple[str, ...], no_check: bool, as_json: bool) -> None:
    """Merge tasks' work in a scratch worktree, check it, then fast-forward your branch.

    Several are merged and checked together: all of them, or none.

    Example: cockpit merge k3x9
    """
    with Client(tell=output.note) as client, output.working("Merging"):
        outcome = client.merge(*names, check=not no_check)
    if as_json:
        output.print_json(outcome)
    else:
        output.print_text(outcomes.merged(outcome))


@click.command()
@_name
@options.directory
@options.as_json
def discard(name: str, as_json: bool) -> None:
    """Delete a task's branch without merging it.

    Example: cockpit discard k3x9
    """
    with Client() as client:
        outcome = client.discard(name)
    if as_json:
        output.print_json(outcome)
    else:
        output.print_text(outcomes.discarded(outcome))


# `--paths a b` is how people and agents write it.
@click.command()
@click.argument("reason")
@click.argument("more_paths", metavar="", nargs=-1)
@click.option("--paths", metavar="GLOB", multiple=True, help="What it covers.")
@click.option("--note", metavar="TEXT", default="", help="Why this cannot be delegated.")
@click.option("--pane", metavar="PANE", help="For the human: whose waiver it is.")
@options.directory
@options.as_json
def waive(
    reason: str,
    more_paths: tuple[str, ...],
    paths: tuple[str, ...],
    note: str,
    pane: str | None,
    as_json: bool,
) -> None:
    """Let a gated pane change files outside its `writes`, for its current task.

    Example: cockpit waive build-config --paths Makefile --note "CI needs a new target"
    """
    with Client() as client:
        waiver = client.waive(reason, [*paths, *more_paths], note, pane)
    if as_json:
        output.print_json(vars(waiver))
    else:
        during = f"task {waiver.task}" if waiver.task else "its next task"
        output.print_text(f"{waiver.pane} may change {', '.join(waiver.paths)} in {during}.")
