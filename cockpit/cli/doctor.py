"""The command that checks a set-up, and what `up` shares with it."""

import sys
from typing import TYPE_CHECKING

import click

from cockpit.cli import options, output
from cockpit.client import Client
from cockpit.core.errors import ExitCode
from cockpit.core.gaps import Gap
from cockpit.core.text import printable

if TYPE_CHECKING:
    from cockpit.models.ollama import Ollama


@click.command()
@click.argument("layout", required=False)
@options.mux
@click.option("--running", is_flag=True, help="Check what the open shift was started with.")
@options.directory
@options.as_json
def doctor(layout: str | None, mux: str | None, running: bool, as_json: bool) -> int:
    """Check the set-up, and say how to close each gap.

    It changes nothing, and calls no model.

    Example: cockpit doctor
    """
    with Client() as client, output.working("Checking"):
        found = client.doctor_of_shift() if running else client.doctor(layout, mux)
    if as_json:
        output.print_json(found)
    else:
        output.print_text("\n\n".join([found["verdict"], *(str(Gap(**g)) for g in found["gaps"])]))
    return ExitCode.FAILED if found["verdict"] == "NOT-READY" else ExitCode.OK


@output.spinner_paused()
def offer_pull(server: "Ollama", model: str) -> None:
    from rich.console import Console
    from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn

    question = f"Ollama has no model {model}. Pull it now?"
    if not (sys.stdin.isatty() and click.confirm(question, default=True, err=True)):
        return
    columns = TextColumn("{task.description}", markup=False), BarColumn(), DownloadColumn()
    with Progress(*columns, console=Console(stderr=True)) as progress:
        bar = progress.add_task(model, total=None)
        for step, done, total in server.pull(model):
            progress.update(bar, description=printable(step))
            if total:
                progress.update(bar, completed=done, total=total)
