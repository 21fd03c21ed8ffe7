"""Commands that tell what happened."""

import gc
import sys
from contextlib import redirect_stdout
from pathlib import Path

import click

from cockpit.cli import options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, CockpitError, ExitCode
from cockpit.core.records import Json
from cockpit.observer.outline import outline, shifts_table
from cockpit.observer.sections import Table

_FORMATS = {".md": "md", ".html": "html", ".htm": "html", ".json": "json"}


@command
@options.shift
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "md", "html", "json"], case_sensitive=False),
    help="The default goes by the name of the file.",
)
@click.option(
    "-o", "--output", "file", type=options.FILE, metavar="FILE", help="Write it to this file."
)
@click.option("--all", "everything", is_flag=True, help="Every row of long tables.")
@click.option("--narrate", is_flag=True, help="First ask the layout's observer for a narrative.")
def report(
    shift: int | None,
    form: str | None,
    file: Path | None,
    everything: bool,
    narrate: bool,
    as_json: bool,
) -> int:
    """Report on the latest shift, or the one of that number. It works with nothing running.

    Example: cockpit report
    Example: cockpit report 3 -o shift.html
    """
    if as_json and form not in (None, "json"):
        raise BadInput(f"--json and --format {form} are two formats. Give one of them.")
    form = "json" if as_json else form or _FORMATS.get(file.suffix.lower() if file else "", "text")
    code = ExitCode.OK
    gc.disable()  # a long shift makes many objects, and no garbage
    with Client(tell=output.note) as client:
        try:
            if narrate:
                with progress.working("Waiting for the narrative"):
                    client.observer.narrate(shift)
        except CockpitError as error:
            output.note(f"The report has no new narrative: {error}")
            code = error.exit_code
        figures = client.report(shift)
    if file is None or file == options.STREAM:
        _print(figures, form, everything)
        return code
    try:
        with file.open("w", encoding="utf-8", errors="replace") as opened, redirect_stdout(opened):
            _print(figures, form, everything)
    except OSError as error:
        raise BadInput(f"{file} cannot be written: {error.strerror}. Name another.") from None
    if as_json:
        output.print_json({"file": str(file)})
    return code


@command
def shifts(as_json: bool) -> None:
    """List the shifts, and say where their logs and reports are.

    Example: cockpit shifts
    """
    with Client() as client:
        listed = client.shifts()
    if as_json:
        output.print_json({"shifts": listed})
    else:
        _print_table(shifts_table(listed), everything=True)
        output.print_text(f"\nLogs and reports: {client.paths.shift_files(0).with_name('SHIFT')}")


@command
@options.shift
@click.option("-f", "--follow", is_flag=True, help="Go on until the shift ends.")
def events(shift: int | None, follow: bool, as_json: bool) -> None:
    """List what happened in the latest shift, or the one of that number.

    With -f, --json prints one object for each event.

    Example: cockpit events -f
    """
    from cockpit.observer.log import event_line

    with Client() as client, client.ledger() as ledger:
        happened = client.events(shift, follow)
        if as_json and not follow:
            output.print_json({"events": [*map(vars, happened)]})
            return
        for event in happened:
            if as_json:
                output.print_json(vars(event))
            else:
                print(event_line(ledger, event))
            if follow:
                sys.stdout.flush()


def print_report(figures: Json, everything: bool = False) -> None:
    shown = outline(figures)
    output.print_heading(f"{shown.title}: {shown.subtitle}")
    for label, figure, remark in shown.totals:
        output.print_text(f"{label + ':':<11}{figure}{remark and f' ({remark})'}")
    for section in shown.sections:
        output.print_heading(f"\n{section.title}")
        for line in section.lines:
            output.print_wrapped(line)
        if section.quote:
            output.print_wrapped(section.quote, "  | ")
        for table in section.tables:
            _print_table(table, everything)


def _print(figures: Json, form: str, everything: bool) -> None:
    if form == "json":
        output.print_json(figures)
    elif form == "html":
        from cockpit.observer.page import as_page

        print(as_page(figures, everything=everything))
    elif form == "md":
        from cockpit.observer.markdown import as_markdown

        print(as_markdown(figures, everything=everything), end="")
    else:
        print_report(figures, everything)


def _print_table(table: Table, everything: bool) -> None:
    rows, rest = table.cut(everything)
    output.print_table(table.headings, rows)
    if rest:
        output.print_text(rest)
