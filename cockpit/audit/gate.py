"""Holds the tests against the ledger."""

from collections.abc import Iterator
from pathlib import Path

from cockpit.audit.bugs import Bug, BugLedger
from cockpit.audit.records import load_coverage
from cockpit.audit.report import REPORT, in_markdown
from cockpit.audit.results import Case, Result, run_tests
from cockpit.core.errors import CockpitError
from cockpit.core.files import save_text
from cockpit.core.records import Json
from cockpit.core.secrets import Redactor


def failing(root: Path) -> list[str]:
    """The names of the baseline tests that fail."""
    return [case.name for case in _failing(_run(root, BugLedger.load(root)))]


def objections(root: Path, bug_id: str | None, excused: list[str], *, red: bool) -> list[str]:
    """To the baseline, and to that bug's test, which must be red or else green."""
    ledger = BugLedger.load(root)
    bug, cases = ledger.bug(bug_id) if bug_id else None, _run(root, ledger)
    found = [f"The baseline test {case}" for case in _failing(cases) if case.name not in excused]
    if bug and _result(bug, cases) is not (wanted := Result.RED if red else Result.PASSED):
        found.append(f"Wanted: a test that {wanted}. {_describe(bug, cases)}")
    return found


def examine(root: Path, *, needs_baseline: bool) -> Json:
    """Brings the ledger and the report up to date with what the tests show."""
    ledger = BugLedger.load(root)
    try:
        cases = _run(root, ledger)
        gaps = [f"The baseline test {case}" for case in _failing(cases)]
        gaps += [gap for bug in ledger.bugs for gap in _update(bug, cases)]
    except CockpitError as error:
        cases, gaps = [], [str(error)]
    passing = sum(not case.bug and case.result is Result.PASSED for case in cases)
    if needs_baseline and not passing:
        gaps.append("No baseline test passes.")
    cells = load_coverage(root)
    skipped = sum(cell.state == "skipped" for cell in cells)
    if cells and skipped == len(cells):
        gaps.append("Every cell of the grid was skipped, so nothing was examined.")
    gaps += [f"The finding {name} has not been triaged." for name in ledger.untriaged(root)]
    gaps = [*map(Redactor(), gaps)]
    report = in_markdown(ledger, passing, gaps, cells)
    if (file := root / REPORT).parent.is_dir():  # in any other folder it leaves nothing behind
        ledger.save(root)
        save_text(file, report)
    serious = [bug.model_dump() for bug in ledger.bugs if bug.is_serious]
    return {"gaps": gaps, "serious": serious, "skipped": skipped, "report": report}


def _run(root: Path, ledger: BugLedger) -> list[Case]:
    return run_tests(root, {bug.id for bug in ledger.bugs})


def _failing(cases: list[Case]) -> list[Case]:
    return [case for case in cases if not case.bug and case.result in (Result.RED, Result.CRASHED)]


def _result(bug: Bug, cases: list[Case]) -> Result | None:
    """The worst of its tests."""
    results = {case.result for case in cases if case.bug == bug.id}
    order = Result.CRASHED, Result.RED, Result.SKIPPED, Result.PASSED
    return next((result for result in order if result in results), None)


def _describe(bug: Bug, cases: list[Case]) -> str:
    own = "; ".join(str(case) for case in cases if case.bug == bug.id)
    return f"{bug.id}: {own or f'no test has bug_{bug.id[1:]} in its name'}"


def _update(bug: Bug, cases: list[Case]) -> Iterator[str]:
    result = _result(bug, cases)
    if result is Result.RED:
        bug.state, bug.was_red = "open", True
    elif result is Result.PASSED and bug.was_red:
        bug.state = "fixed"
    else:
        yield f"No test shows {_describe(bug, cases)}"
