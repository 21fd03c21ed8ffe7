"""Runs the audit's one script, and reads its JUnit XML."""

import re
import subprocess
import tempfile
from collections.abc import Container
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from xml.etree import ElementTree

from cockpit.core.errors import CockpitError
from cockpit.core.text import excerpt, headline, quoted

SCRIPT = "audit/run.sh"

_BUG = re.compile(r"(?<![a-z])bug[_ -]?0*(\d+)", re.IGNORECASE)
# pytest and others report any exception in a test's body as a `failure`.
_EXCEPTION = re.compile(r"\s*(panic|(\w+\.)*(Exception|[A-Z]\w*[A-Z][a-z]\w*))(:|\s*$)")
_ASSERTION = re.compile(r"\s*[\w.]*(assert|expect|comparison)", re.IGNORECASE)


class Result(StrEnum):
    PASSED = "passes"
    SKIPPED = "is skipped"
    RED = "fails by its assertion"
    CRASHED = "fails, but not by an assertion"


_OF_TAGS = {"error": Result.CRASHED, "failure": Result.RED, "skipped": Result.SKIPPED}


@dataclass(frozen=True)
class Case:
    name: str
    result: Result
    message: str
    bug: str | None
    """The id of the bug whose test it is, by `bug_7` in its name. None for a baseline test."""

    def __str__(self) -> str:
        return f"{self.name} {self.result}" + (f": {self.message}" if self.message else "")


def run_tests(root: Path, bugs: Container[str]) -> list[Case]:
    if not (root / SCRIPT).is_file():
        raise CockpitError(
            f"There is no {SCRIPT}. It must write JUnit XML to the path that it gets."
        )
    with tempfile.TemporaryDirectory() as folder:
        output, log = Path(folder, "junit.xml"), Path(folder, "log")
        with log.open("wb") as printed:  # no pipe: a server that it starts would hold that open
            subprocess.run(
                ["sh", SCRIPT, output],
                cwd=root,
                stdin=subprocess.DEVNULL,
                stdout=printed,
                stderr=printed,
            )
        try:
            return [_case(each, bugs) for each in ElementTree.parse(output).iter("testcase")]
        except (OSError, ElementTree.ParseError):
            problem = f"{SCRIPT} wrote no JUnit XML to the path that it got. It printed"
            raise CockpitError(quoted(problem, excerpt(log.read_bytes(), 3000))) from None


def _case(element: ElementTree.Element, bugs: Container[str]) -> Case:
    name = ".".join(filter(None, [element.get("classname"), element.get("name")]))
    bug = next((id for number in _BUG.findall(name) if (id := f"B{number}") in bugs), None)
    for tag, result in _OF_TAGS.items():
        if (found := element.find(tag)) is not None:
            clues = [found.get("type", ""), found.get("message") or found.text or ""]
            if result is Result.RED and any(map(_names_a_crash, clues)):
                result = Result.CRASHED
            return Case(name, result, headline(clues[1], 300), bug)
    return Case(name, Result.PASSED, "", bug)


def _names_a_crash(clue: str) -> bool:
    return bool(_EXCEPTION.match(clue)) and not _ASSERTION.match(clue)
