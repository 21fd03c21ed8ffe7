"""The command that checks a set-up, and what `up` shares with it."""

import sys
from typing import TYPE_CHECKING

import click

from cockpit.cli import options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import ExitCode
from cockpit.core.gaps import Gap
from cockpit.core.text import printable

if TYPE_CHECKING:
    from cockpit.models.ollama import Ollama


@command
@options.layout
@options.mux
@click.option("--running", is_flag=True, help="Check what the open shift was started with.")
def doctor(layout: str | None, mux: str | None, running: bool, as_json: bool) -> int:
    """Check the set-up, and say how to close each gap.

    It changes nothing, and calls no model. LAYOUT is as for `up`. It exits 1 on NOT-READY.

    Example: cockpit doctor
    Example: cockpit doctor full --json
    """
    with Client() as client, progress.working("Checking"):
        found = client.doctor_of_shift() if running else client.doctor(layout, mux)
    gaps = (str(Gap(**gap)) for gap in found["gaps"])
    output.show(as_json, found, "\n\n".join([found["verdict"], *gaps]))
    return ExitCode.FAILED if found["verdict"] == "NOT-READY" else ExitCode.OK


@progress.paused()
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
