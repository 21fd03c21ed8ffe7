"""The options that commands share."""

import os
from pathlib import Path
from typing import Annotated

import typer

from cockpit.core.errors import BadInput


def _change_directory(directory: Path | None) -> None:
    """As with git and make, other relative paths then start from there."""
    if directory:
        try:
            os.chdir(directory)
        except OSError as error:
            raise BadInput(f"-C {directory}: {error.strerror}. Name a folder of yours.") from None


Directory = Annotated[
    Path | None,
    typer.Option("-C", metavar="DIR", callback=_change_directory, help="Run as if in DIR."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
PaneName = Annotated[str, typer.Argument(metavar="PANE", help="A pane's name.")]
TaskId = Annotated[str, typer.Argument(metavar="ID", help="A task's id, or the start of it.")]
Timeout = Annotated[
    float | None,
    typer.Option(min=0, metavar="SECONDS", help="Stop waiting after this. The task goes on."),
]
