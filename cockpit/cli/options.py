"""The options that commands share."""

import os

import click

from cockpit.core.errors import BadInput


def _change_directory(
    _context: click.Context, _option: click.Parameter, folder: str | None
) -> None:
    """As with git and make, other relative paths then start from there."""
    if folder:
        try:
            os.chdir(folder)
        except OSError as error:
            raise BadInput(f"-C {folder}: {error.strerror}. Name a folder of yours.") from None


directory = click.option(
    "-C", metavar="DIR", callback=_change_directory, expose_value=False, help="Run as if in DIR."
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
mux = click.option("--mux", metavar="NAME", help="tmux, zellij or none.")
pane = click.argument("pane")
task_id = click.argument("task_id", metavar="ID")
wait = click.option("--wait", is_flag=True, help="Wait, and print the answer.")
timeout = click.option(
    "--timeout",
    type=click.FloatRange(min=0),
    metavar="SECONDS",
    help="Wait this long at most. The task goes on.",
)
