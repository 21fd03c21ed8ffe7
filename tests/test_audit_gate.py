"""What code makes of the audit's tests and ledger."""

import json
from xml.sax.saxutils import quoteattr

import pytest

from cockpit.audit.bugs import BugLedger, Triage
from cockpit.audit.gate import examine
from cockpit.audit.results import Result, run_tests
from cockpit.core.errors import BadInput


def give(root, **cases):
    """Have the script report these: each name with the XML inside its `testcase`."""
    (root / "audit").mkdir(exist_ok=True)
    xml = "".join(f'<testcase name="{name}">{inner}</testcase>' for name, inner in cases.items())
    (root / "audit/junit").write_text(f"<testsuites><testsuite>{xml}</testsuite></testsuites>")
    (root / "audit/run.sh").write_text('cp audit/junit "$1"; exit 1')


def failure(message, kind=""):
    return f"<failure message={quoteattr(message)} type={quoteattr(kind)}/>"


def record(root, *findings, text="Odd.", **more):
    (root / "audit/findings").mkdir(parents=True, exist_ok=True)
    for name in findings:
        (root / "audit/findings" / name).write_text(text)
    ledger = BugLedger.load(root)
    bug = {"title": "Wrong", "severity": "high", "findings": findings, **more}
    ledger.record(Triage(bugs=[bug]), root)
    ledger.save(root)
    return ledger


RED = failure("assert 2 == 6")


@pytest.mark.parametrize(
    ("inner", "result"),
    [
        (RED, Result.RED),
        (failure("AssertionError: 2 != 6"), Result.RED),
        (failure("Failed: DID NOT RAISE <class 'ValueError'>"), Result.RED),
        (failure("expected: <6> but was: <2>", "org.opentest4j.AssertionFailedError"), Result.RED),
        ("<failure>Error: expect(received).toBe(expected)</failure>", Result.RED),
        (failure("NameError: name 'x' is not defined"), Result.CRASHED),
        ("<failure>TypeError: x is not a function</failure>", Result.CRASHED),
        (failure("Exception: no server"), Result.CRASHED),
        (failure("subprocess.TimeoutExpired: Command timed out"), Result.CRASHED),
        (failure("StopIteration"), Result.CRASHED),
        (failure("OSError: gone"), Result.CRASHED),
        (failure("", "java.lang.NullPointerException"), Result.CRASHED),
        ('<error message="collection failure"/>', Result.CRASHED),
        ("<skipped/>", Result.SKIPPED),
    ],
)
def test_only_an_assertion_makes_a_test_red(tmp_path, inner, result):
    give(tmp_path, test_bug_1=inner)
    assert [case.result for case in run_tests(tmp_path, ["B1"])] == [result]


def test_a_bug_is_fixed_only_once_its_test_has_been_red(tmp_path):
    record(tmp_path, "a.md")

    def seen(**cases):
        give(tmp_path, test_debug_2="", **cases)
        found = examine(tmp_path, needs_baseline=True)
        return len(found["gaps"]), [bug["id"] for bug in found["serious"]]

    assert seen() == seen(test_bug_1="") == (1, ["B1"])
    assert seen(test_bug_10=RED) == (2, ["B1"])
    assert seen(test_bug_1=RED) == (0, ["B1"])
    assert seen(test_bug_1="") == (0, [])
    assert seen(test_bug_1=RED, test_login=RED) == (1, ["B1"])
    assert seen(test_bug_1="") == (0, [])
    record(tmp_path, "a.md", text="Found again.", same_as="B1")
    assert seen(test_bug_1="") == (1, ["B2"])


def test_what_is_missing_is_a_gap(tmp_path):
    (tmp_path / "audit/findings").mkdir(parents=True)
    (tmp_path / "audit/findings/new.md").write_text("Odd.")
    cell = dict.fromkeys(["surface", "area", "by", "note"], "x") | {"state": "skipped"}
    (tmp_path / "audit/coverage.json").write_text(json.dumps([cell]))
    script, baseline, grid, finding = examine(tmp_path, needs_baseline=True)["gaps"]
    assert "nothing was examined" in grid
    assert "no audit/run.sh" in script and "No baseline" in baseline and "new.md" in finding


@pytest.mark.parametrize("name", ["audit/bugs.json", "audit/coverage.json"])
def test_a_damaged_record_is_named(tmp_path, name):
    give(tmp_path)
    (tmp_path / name).write_text("<<<<<<< HEAD")
    with pytest.raises(BadInput, match=f"{name} cannot be read"):
        examine(tmp_path, needs_baseline=False)


def test_the_next_audit_adds_to_the_ledger(tmp_path):
    record(tmp_path, "a.md", severity="low")
    record(tmp_path, "a.md")
    record(tmp_path, "b.md", same_as="B1", severity="medium")
    bugs = record(tmp_path, "c.md").bugs
    assert [bug.severity for bug in bugs] == ["high", "medium"]
    assert [(bug.id, bug.findings) for bug in bugs] == [("B2", ["c.md"]), ("B1", ["a.md", "b.md"])]


def test_a_check_in_a_folder_with_no_audit_says_so_and_writes_nothing(tmp_path):
    assert "There is no audit/run.sh" in examine(tmp_path, needs_baseline=False)["report"]
    assert not [*tmp_path.iterdir()]
