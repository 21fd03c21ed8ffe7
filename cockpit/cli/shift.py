"""Commands that start, show and end the shift."""

import gc
import sys

import click

from cockpit.cli import names, options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, CockpitError, NotRunning
from cockpit.core.records import Json, Pane, Status
from cockpit.core.states import PaneState, needs_human
from cockpit.core.text import headline, listing


@command
@options.layout
@options.mux
@click.option("-d", "--detach", is_flag=True, help="Do not attach.")
def up(layout: str | None, mux: str | None, detach: bool, as_json: bool) -> None:
    """Start the shift, or bring back its dead panes.

    LAYOUT is a file or a ready layout's name. The default is cockpit.yaml, or else the agents that
    are installed and a shell. On a terminal it attaches. Otherwise it returns once no pane is
    starting. It is safe to repeat.

    Example: cockpit up
    Example: cockpit up full --mux zellij -d
    """
    from cockpit.cli.doctor import offer_pull
    from cockpit.mux import HEADLESS

    gc.disable()  # the panes wait for many modules to load, among which it finds nothing
    with Client() as client:
        goes_on = "The shift may start all the same. See: cockpit status. End it: cockpit down"
        with progress.working("Starting the panes", goes_on):
            running, differences, gaps = client.up(layout, mux, offer_pull)
        if as_json:
            found = {"differences": differences, "gaps": [vars(gap) for gap in gaps]}
            output.print_json(running.to_json() | found)
            return
        _print_panes(running.panes)
        for gap in gaps:
            output.note(f"\n{gap}")
        _point_at_trouble(running)
        if differences:
            listed = "".join(f"  {difference}\n" for difference in differences)
            output.note(
                f"\nThe layout differs from what is running:\n{listed}"
                "To apply it, end this shift and start the next: cockpit down, then cockpit up"
            )
        elif not detach and running.mux != HEADLESS and output.is_interactive():
            needy = (pane.name for pane in running.panes if needs_human(pane.state, pane.reason))
            client.attach(next(needy, None))


@command
@click.argument("pane", required=False, shell_complete=names.of(names.panes))
def attach(pane: str | None) -> None:
    """Show the panes on this terminal, with PANE in focus.

    Example: cockpit attach aider-2
    """
    from cockpit.mux import HEADLESS

    with Client() as client:
        if not (output.is_interactive() or client.status().mux == HEADLESS or client.is_inside()):
            raise BadInput("Attaching needs a terminal. For a script: cockpit peek PANE")
        client.attach(pane)


@command
@click.option("--force", is_flag=True, help="Also if work is running.")
def down(force: bool, as_json: bool) -> None:
    """End the shift and every process that it started.

    It asks first if tasks are open: running ones become interrupted, and queued ones cancelled.

    Example: cockpit down
    """
    with Client(tell=output.note) as client:
        outcome = _go_down(client, force)
        if not outcome["closed"]:
            unfinished = f"These tasks have not ended: {', '.join(outcome['tasks'])}."
            if as_json or not sys.stdin.isatty():
                raise CockpitError(
                    f"{unfinished}\nWait for them, or end them: cockpit down --force"
                )
            click.confirm(f"{unfinished} End them and go down?", abort=True, err=True)
            outcome = _go_down(client, force=True)
    if as_json:
        output.print_json(outcome)
    else:
        output.note(f"Shift {outcome['shift']} is over. Read about it: cockpit report")
        output.note(f"Its log and reports are in {outcome['files']}")
        if outcome["unmerged"]:
            _print_unmerged(client, outcome["unmerged"])


@command
def status(as_json: bool) -> None:
    """Show each pane's state, and why.

    Example: cockpit status --json
    """
    with Client() as client:
        running = client.status()
    if as_json:
        output.print_json(running.to_json())
    else:
        _print_panes(running.panes)
        _point_at_trouble(running)


@command
@options.pane
def restart(pane: str, as_json: bool) -> None:
    """Start a pane's agent again, with its conversation. Its role files are read anew.

    Example: cockpit restart aider-2
    """
    goes_on = f"{pane} starts all the same. See: cockpit status"
    with Client() as client, progress.working(f"Starting {pane}", goes_on):
        restarted = client.restart(pane)
    if restarted.state is PaneState.DEAD:
        raise NotRunning(f"{pane} is dead again: {restarted.reason}")
    if as_json:
        output.print_json(restarted.to_json())
    else:
        _print_panes([restarted])


def _go_down(client: Client, force: bool) -> Json:
    with progress.working(
        "Ending the shift", "The shift may end all the same. See: cockpit status"
    ):
        return client.down(force=force)


def _point_at_trouble(running: Status) -> None:
    def named(state: PaneState) -> list[str]:
        return [pane.name for pane in running.panes if pane.state is state]

    if waiting := named(PaneState.BLOCKED):
        from cockpit.mux import HEADLESS

        how = "peek" if running.mux == HEADLESS else "attach"
        output.note(f"\nWaiting for you: {listing(waiting)}. See: cockpit {how} {waiting[0]}")
    if dead := named(PaneState.DEAD):
        cure = "them again: cockpit up" if dead[1:] else f"it again: cockpit restart {dead[0]}"
        output.note(f"\nDead: {listing(dead)}. Start {cure}")


def _print_unmerged(client: Client, branches: list[Json]) -> None:
    output.print_text("\nKept, and not merged. `cockpit diff`, `merge` and `discard` take these:")
    rows = []
    with client.ledger() as ledger:
        for branch in branches:
            last = ledger.tasks_on(branch["name"])[-1:]
            about = headline(last[0].subject) if last else "Work outside any task"
            rows.append([branch["name"], branch["pane"], about])
    output.print_table(["branch", "from", "work"], rows)


def _print_panes(panes: list[Pane]) -> None:
    output.print_table(
        ["pane", "agent", "route", "state", "task", "queued", "reason"],
        [[p.name, p.agent, p.route, p.state, p.task, p.queued or None, p.reason] for p in panes],
    )
