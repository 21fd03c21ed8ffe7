"""The hook as an agent runs it, on the file that a real keeper has written. No supervisor runs."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from cockpit.core.appendlog import AppendLog
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Role
from cockpit.gate.keeper import Keeper
from cockpit.ledger import Ledger
from tests.harness import wait_for


class Gated:
    def __init__(self, scene, ledger, paths):
        self.scene, self.paths, self.top = scene, paths, paths.worktrees / "lead"
        scene.sh(f'git worktree add -q --detach "{self.top}"')
        role = Role(delegates=True, waivers={"build-config": "it changes the build"})
        writes = ["*.md", "!LAW.md"]
        plan = PanePlan("lead", "tab", "", worktree=str(self.top), writes=writes, role=role)
        self.keeper = Keeper(plan, paths, ledger, [".agent*"])
        self.keeper.note_idle_workers(["cheap"])
        self.post = Path(self.keeper.hook[-1])

    def hook(self, *words, **payload):
        """What the agent is told; nothing if it may go on."""
        command, env = [*self.keeper.hook, *words], self.scene.env
        done = subprocess.run(
            command,
            input=json.dumps(payload),
            cwd=self.top,
            env=env,
            capture_output=True,
            text=True,
        )
        assert (done.returncode, done.stdout) == (2 if done.stderr else 0, ""), done.stderr
        return done.stderr

    def edit(self, path):
        return self.hook("before", "path=input.file", "path=input.book", input={"file": str(path)})

    def shell(self, moment, call):
        return self.hook(f"shell-{moment}", "call=id", id=call)

    def reports(self):
        return list(AppendLog(self.post.with_suffix(".log")).records())


@pytest.fixture
def gated(scene):
    paths = Paths(scene.top, scene.folder)
    paths.state.mkdir()
    with Ledger(paths) as ledger:
        ledger.open_shift([])
        yield Gated(scene, ledger, paths)


def test_it_allows_its_writes_ignored_files_caches_and_what_is_not_the_projects(gated):
    allowed = ["notes.md", gated.top / "new/deep.md", "new/.env", "x/__pycache__/y", ".agent/z"]
    for path in [*allowed, gated.scene.folder / "elsewhere.py", f"{gated.scene.top}2/a.py"]:
        assert not gated.edit(path)
    assert not gated.reports()


def test_a_denial_names_the_file_and_the_way_out_and_lasts_until_a_waiver(gated):
    told = gated.edit(gated.top / "a.py")
    assert told.startswith("Denied: a.py") and 'cockpit send cheap "' in told
    assert gated.reports() == [{"kind": "denied", "paths": ["a.py"]}]
    gated.keeper.waive("build-config", ["a.py"], "why", by_human=True)
    assert not gated.edit("a.py")
    assert gated.edit("b.py") and gated.edit("LAW.md")


def test_links_and_dots_lead_nowhere_that_is_closed(gated):
    (gated.top / "link.md").symlink_to("a.py")
    (gated.top / "theirs").symlink_to(gated.scene.top)
    assert "Denied: a.py" in gated.edit("link.md")
    assert "Denied: a.py" in gated.edit("x.md/../a.py")
    assert "Denied: a.py" in gated.edit("theirs/../a.py")
    assert "user's own checkout" in gated.edit("theirs/notes.md")
    assert "user's own checkout" in gated.edit(f"~/{gated.scene.top.name}/.env")
    assert "another worktree" in gated.edit("../worker/notes.md")
    assert "cockpit's gate" in gated.edit(gated.post)


def test_each_file_of_a_patch_counts(gated):
    patch = (
        "*** Begin Patch\n*** Add File: new.py\n+*** Add File: quoted.py\n*** Delete File: b.py\r\n"
        "*** Update File: notes.md\n*** Move to: ../my notes.txt\n*** End Patch"
    )
    keys = ("before", "cwd=cwd", "patch=command")
    assert gated.hook(*keys, command=["apply_patch", patch], cwd=str(gated.top / "src"))
    assert gated.reports()[0]["paths"] == ["src/new.py", "src/b.py", "my notes.txt"]
    assert not gated.hook(*keys, command="ls")


def test_it_fails_closed(gated):
    assert "names no file" in gated.hook("before", "path=input.file", input={"other": "notes.md"})
    for broken in ("{", "{}", "[]"):
        gated.post.write_text(broken)
        assert "cannot check" in gated.edit("notes.md")
    gated.post.unlink()
    assert "cannot check" in gated.edit("notes.md")


def test_a_change_in_the_users_checkout_during_a_command_is_reported_once_and_kept(gated):
    scene = gated.scene
    scene.sh("echo earlier > a.py")
    clock, earlier = scene.folder / "clock", os.stat(scene.top / "a.py").st_ctime
    wait_for(lambda: clock.touch() or clock.stat().st_ctime > earlier, "the files' clock to tick")
    assert not gated.shell("begins", "one") and not gated.shell("begins", "two")
    scene.sh("echo mine > b.py; echo key > .env; echo cache > c.pyc")
    assert not gated.shell("ended", "unknown")
    assert ": b.py. " in gated.shell("ended", "two")
    assert not gated.shell("ended", "one")
    assert gated.reports() == [{"kind": "outside", "paths": ["b.py"]}]
    assert (scene.top / "b.py").read_text() == "mine\n"
