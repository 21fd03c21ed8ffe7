"""The arguments and options that commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from cockpit.cli import names
from cockpit.core.errors import BadInput
from cockpit.core.files import read_text

Function = TypeVar("Function", bound=Callable[..., object])

FILE = click.Path(path_type=Path, readable=False)
"""Whoever opens it says what is wrong with it."""
STREAM = Path("-")
"""As a file's name, standard input or output."""


class Amount(click.FloatRange):
    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if not number <= 1e9:  # also true of NaN, which is in every range
            self.fail(f"{value} is no number up to a billion.", param, ctx)
        return number


layout = click.argument(
    "layout", required=False, shell_complete=names.of(names.layouts, or_file=True)
)
mux = click.option(
    "--mux",
    metavar="NAME",
    shell_complete=names.of(names.multiplexers),
    help="tmux, zellij or none, in place of the layout's.",
)
pane = click.argument("pane", shell_complete=names.of(names.panes))
shift = click.argument("shift", type=int, required=False, shell_complete=names.of(names.shifts))
task_id = click.argument("task_id", metavar="ID", shell_complete=names.of(names.tasks, names.runs))
wait = click.option("--wait", is_flag=True, help="Wait, and print the answer.")
timeout = click.option(
    "--timeout",
    type=Amount(min=0),
    metavar="SECONDS",
    help="Wait this long at most. The work goes on.",
)
file = click.option("--file", type=FILE, metavar="FILE", help="Read the text from this file.")


def naming_task(*flags: str, help: str) -> Callable[[Function], Function]:
    complete = names.of(names.tasks)
    return click.option(*flags, metavar="ID", callback=_filled, shell_complete=complete, help=help)


def naming_pane(*flags: str, help: str, multiple: bool = False) -> Callable[[Function], Function]:
    complete = names.of(names.targets)
    return click.option(
        *flags,
        metavar="NAME",
        multiple=multiple,
        callback=_filled,
        shell_complete=complete,
        help=help,
    )


def _filled(_context: click.Context, _option: click.Parameter, value: object) -> object:
    """A shell's variable that is not set must not pass for leaving the option out."""
    if value == "":
        raise click.BadParameter("it is empty.")
    return value


def given_text(text: str | None, file: Path | None) -> str:
    if (text is None) == (file is None):
        raise BadInput(
            "Give the text in one way: as a word, as - for standard input, or by --file."
        )
    return read_text(None if file == STREAM else file) if text is None or text == "-" else text
