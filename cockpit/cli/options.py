"""The options that commands share."""

import os
from pathlib import Path

import click

from cockpit.core.errors import BadInput
from cockpit.core.files import read_text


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
file = click.option("--file", type=Path, metavar="FILE", help="Read the text from this file.")


def given_text(text: str | None, file: Path | None) -> str:
    if (text is None) == (file is None):
        raise BadInput(
            "Give the text in one way: as a word, as - for standard input, or by --file."
        )
    return read_text(file) if text is None or text == "-" else text
