"""Which lines Codex and OpenCode run unasked, and which worktrees Gemini CLI trusts."""

import json
import re
from pathlib import Path

import pytest

from cockpit.agents.approvals import approved_lines
from cockpit.agents.base import Seat
from cockpit.agents.gemini.trust import trust_file
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Recipe

PLAN = PanePlan("pane", "tab", "/", allow=["npm test"], recipe=Recipe("make $(cat goal) | tail"))


@pytest.mark.parametrize(
    "line",
    [
        "make $(cat goal) | tail",
        "npm test",
        """npm test -- 'a; $(b)' "c | d" *.js 2>&1""",
        "npm test a && npm test b",
    ],
)
def test_the_check_and_allowed_commands_are_approved(line):
    assert re.fullmatch(approved_lines(PLAN), line)


@pytest.mark.parametrize(
    "line",
    [
        "make $(cat goal) | tail more",
        "npm tests",
        "npm test; date",
        "npm test & date",
        "npm test \ndate",
        "npm test >file",
        "npm test $(date)",
        'npm test "`date`"',
        "npm test \\' ; date \\'",
        "npm test # '\ndate\n'",
    ],
)
def test_a_line_that_does_more_is_not(line):
    assert not re.fullmatch(approved_lines(PLAN), line)


@pytest.mark.parametrize(
    ("rules", "level"),
    [
        ({"code/project": "TRUST_FOLDER"}, "TRUST_FOLDER"),
        ({"code/other": "TRUST_PARENT"}, "TRUST_FOLDER"),
        ({".": "TRUST_FOLDER", "code/project": "DO_NOT_TRUST"}, "DO_NOT_TRUST"),
        ({"state": "TRUST_FOLDER", "code/proj": "TRUST_FOLDER"}, None),
    ],
)
def test_gemini_trusts_a_worktree_just_as_it_does_the_project(tmp_path, rules, level):
    paths = Paths(tmp_path / "code/project", tmp_path / "state")
    (worktree := paths.worktrees / "pane").mkdir(parents=True)
    write_private(paths.state / "project", bytes(paths.root))
    rules = {str(tmp_path / folder): each for folder, each in rules.items()}
    write_private(tmp_path / "trustedFolders.json", json.dumps(rules))
    plan = PanePlan("pane", "tab", str(worktree), worktree=str(worktree))
    seat = Seat(plan, None, {}, paths.pane_files("pane"), Path(), host=None, wake=None)
    file = trust_file(seat, tmp_path)
    given = json.loads(file.read_text()) if file.exists() else None
    assert given == (level and {str(worktree): level})
