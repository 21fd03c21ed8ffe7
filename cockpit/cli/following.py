"""What tasks and runs have in common on the command line."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from cockpit.cli import output
from cockpit.core.errors import CockpitError, ExitCode
from cockpit.core.records import Run, Task
from cockpit.core.states import TaskState


def print_started(started: Task | Run, as_json: bool) -> int:
    if as_json:
        output.print_json(started.to_json())
    else:
        print(started.id)
    return ExitCode.OK


def print_cancelled(name: str, ended: Task | Run, as_json: bool) -> int:
    cancelled = ended.state is TaskState.CANCELLED
    if as_json:
        output.print_json(ended.to_json())
    else:
        output.note(f"{name} {'is' if cancelled else 'had already ended as'} {ended.state}.")
    return ExitCode.OK if cancelled else ExitCode.FAILED


@contextmanager
def waiting_for(name: str, its_id: str, as_json: bool) -> Iterator[None]:
    """However the wait ends, the user is left with the id."""
    try:
        yield
    except KeyboardInterrupt:
        output.note(f"\n{name} goes on. To stop it: cockpit cancel {its_id}")
        raise
    except CockpitError as error:
        if not as_json:
            raise
        output.print_json({"error": str(error), "id": its_id})
        raise click.exceptions.Exit(error.exit_code) from None
