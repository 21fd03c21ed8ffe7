"""Commands that look at a pane, and type into it."""

import click

from cockpit.cli import options, output
from cockpit.cli.parsing import command
from cockpit.client import Client


@command
@options.pane
def peek(pane: str, as_json: bool) -> None:
    """Print a pane's screen as text.

    Example: cockpit peek lead
    """
    with Client() as client:
        screen = client.peek(pane)
    output.show(as_json, {"pane": pane, "screen": screen}, screen)


@command
@options.pane
@click.argument("key", nargs=-1, required=True)
def keys(pane: str, key: tuple[str, ...]) -> None:
    """Type keys into a pane as they are, to answer a dialog.

    A KEY is Enter, Escape, Tab, Up, Down, C-c and so on, or any text.

    Example: cockpit keys lead Down Enter
    """
    with Client() as client:
        client.keys(pane, *key)
