"""The commands by which the audit flow keeps its records. They need no cockpit to be running."""

from pathlib import Path

import click

from cockpit.cli import output
from cockpit.cli.parsing import Group
from cockpit.core.errors import BadInput, ExitCode
from cockpit.core.files import read_text


@click.group(cls=Group)
def audit() -> None:
    """Check the audit team's tests against its bug ledger, in the project's folder.

    Example: cockpit audit check
    """


@audit.command()
@click.option("--needs-baseline", is_flag=True, help="At least one baseline test must pass.")
def check(needs_baseline: bool, as_json: bool) -> int:
    """Run the tests, and bring the ledger and the report up to date.

    Example: cockpit audit check --needs-baseline
    """
    from cockpit.audit.gate import examine

    found = examine(Path.cwd(), needs_baseline=needs_baseline)
    output.show(as_json, found, found["report"])
    return ExitCode.FAILED if found["gaps"] else ExitCode.OK


@audit.command()
@click.argument("bug", required=False)
@click.option("--red", is_flag=True, help="BUG's test must fail by its assertion, and not pass.")
@click.option(
    "--but", metavar="NAMES", default="", help="Baseline tests that may fail, one a line."
)
def test(bug: str | None, red: bool, but: str) -> int:
    """Run the tests. The baseline must pass, and so must BUG's. It changes nothing.

    Example: cockpit audit test B7 --red
    """
    from cockpit.audit.gate import objections

    found = objections(Path.cwd(), bug, but.splitlines(), red=red)
    output.print_text("\n".join(found) or "The tests are as they should be.")
    return ExitCode.FAILED if found else ExitCode.OK


@audit.command()
def failing() -> None:
    """Run the tests, and name those of the baseline that fail.

    Example: cockpit audit failing
    """
    from cockpit.audit import gate

    for name in gate.failing(Path.cwd()):
        output.print_text(name)


@audit.command()
def findings() -> None:
    """Print, as JSON, the findings that wait for triage and the bugs that are known.

    Example: cockpit audit findings
    """
    from cockpit.audit.bugs import BugLedger

    ledger = BugLedger.load(Path.cwd())
    output.print_json({"new": ledger.untriaged(Path.cwd()), **ledger.model_dump()})


@audit.command()
def record() -> None:
    """Add the triage on standard input to the ledger, and print that. Both are JSON.

    Example: cockpit audit record < triage.json
    """
    from pydantic import ValidationError

    from cockpit.audit.bugs import BugLedger, Triage

    ledger = BugLedger.load(Path.cwd())
    try:
        ledger.record(Triage.model_validate_json(read_text(None)), Path.cwd())
    except ValidationError as error:
        raise BadInput(f"That is no triage: {error}") from None
    ledger.save(Path.cwd())
    output.print_json(ledger.model_dump())
