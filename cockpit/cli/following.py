"""What tasks and runs have in common on the command line."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cockpit.cli import output, progress
from cockpit.client import Client
from cockpit.core.errors import CockpitError, ExitCode
from cockpit.core.records import Run, Task, is_run
from cockpit.core.states import TaskState


def follow(
    client: Client,
    started: Task | Run,
    await_it: Callable[[Client, str, float | None, bool], int],
    wait: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Wait for it if that was asked, and else print its id."""
    if wait or timeout is not None:
        return await_it(client, started.id, timeout, as_json)
    output.show(as_json, started.to_json(), started.id)
    return ExitCode.OK


def print_cancelled(ended: Task | Run, as_json: bool) -> int:
    cancelled = ended.state is TaskState.CANCELLED
    if as_json:
        output.print_json(ended.to_json())
    else:
        how = "is" if cancelled else "had already ended as"
        output.note(f"{_name(ended.id)} {how} {ended.state}.")
    return ExitCode.OK if cancelled else ExitCode.FAILED


@contextmanager
def waiting_for(its_id: str) -> Iterator[None]:
    """However the wait ends, the user is left with the id."""
    goes_on = (
        f"{_name(its_id)} goes on.\n"
        f"Wait again: cockpit wait {its_id}\nStop it: cockpit cancel {its_id}"
    )
    try:
        with progress.working(f"Waiting for {its_id}", goes_on):
            yield
    except CockpitError as error:
        error.about = its_id
        raise


def _name(its_id: str) -> str:
    return its_id if is_run(its_id) else f"Task {its_id}"
