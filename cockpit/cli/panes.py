"""Commands that look at a pane, and type into it."""

from typing import Annotated

import typer

from cockpit.cli import output
from cockpit.cli.options import AsJson, Directory, PaneName
from cockpit.client import Client


def peek(pane: PaneName, directory: Directory = None, as_json: AsJson = False) -> None:
    """Print a pane's screen as text.

    Example: cockpit peek lead
    """
    with Client() as client:
        screen = client.peek(pane)
    if as_json:
        output.print_json({"pane": pane, "screen": screen})
    else:
        output.print_text(screen)


def keys(
    pane: PaneName,
    key: Annotated[
        list[str], typer.Argument(help="Enter, Escape, Tab, Up, Down, C-c and so on, or any text.")
    ],
    directory: Directory = None,
) -> None:
    """Type keys into a pane as they are, to answer a dialog.

    Example: cockpit keys lead Down Enter
    """
    with Client() as client:
        client.keys(pane, *key)
