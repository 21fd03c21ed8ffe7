"""A pane is lost on its way to a task's branch, and another of its pool takes the task."""

import shutil

import pytest

from tests.harness import Project, wait_for
from tests.harness.team import Latch, script_pane

SLOW_ONCE = """#!/bin/sh
case "$*" in *" switch "*" -C cockpit/"*)
    if mkdir {scratch}/once 2>/dev/null; then
        {latch}; {git} "$@"; touch {scratch}/switched; exit
    fi
esac
exec {git} "$@"
"""


class Handover:
    def __init__(self, project):
        self.project, self.switch, self.work = project, Latch(project), Latch(project)
        real = shutil.which("git", path=project.env["PATH"])
        (slow := project.scratch / "git").write_text(
            SLOW_ONCE.format(scratch=project.scratch, latch=self.switch.line, git=real)
        )
        slow.chmod(0o755)
        project.env["PATH"] = f"{project.scratch}:{project.env['PATH']}"
        project.up(script_pane(project, "w", count=2, worktree=True))
        self.task = project.client.send("w", f"touch new; {self.work.line}")
        self.switch.wait_until_reached()
        wait_for(lambda: self._panes()[0].state == "busy", "a pane to prepare for the task")
        self.first, self.second = self._panes()

    def _panes(self):
        return sorted(self.project.client.status().panes, key=lambda pane: pane.state != "busy")

    def merged(self):
        self.switch.open()
        wait_for((self.project.scratch / "switched").exists, "the first pane's git to end")
        self.work.open()
        task = self.project.wait(self.task)
        assert (task.state, task.error, task.pane) == ("done", None, self.second.name)
        self.project.run("merge", task.id)
        assert (self.project.root / "new").exists()
        self.project.run("down")
        assert self.project.git("branch", "--format=%(refname:short)").split() == ["main"]
        return task


@pytest.fixture
def handover():
    with Project() as project:
        yield Handover(project)


def test_the_second_pane_waits_until_the_first_has_arrived_and_left(handover):
    handover.project.kill(handover.first.pid)
    handover.project.wait_for_state(handover.second.name, "busy")
    assert handover.merged().branch == f"cockpit/{handover.task.id}"


def test_git_that_outlives_the_supervisor_cannot_fail_the_task(handover):
    handover.project.kill_supervisor()
    handover.project.kill(handover.first.pid)
    handover.project.run("status")
    handover.work.wait_until_reached()
    assert handover.merged().commit
