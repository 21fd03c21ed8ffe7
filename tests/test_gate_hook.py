"""The hook as an agent runs it, on the file that a real keeper has written."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from unittest import mock

import pytest

from cockpit.core.appendlog import AppendLog
from cockpit.core.errors import Refused
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Role
from cockpit.core.records import new_id
from cockpit.gate import server
from cockpit.gate.keeper import Keeper
from cockpit.ledger import Ledger
from tests.harness import wait_for


class Gated:
    def __init__(self, scene, ledger, paths):
        self.ledger = ledger
        self.scene, self.paths, self.top = scene, paths, paths.worktrees / "lead"
        scene.sh(f'git worktree add -q --detach "{self.top}"')
        role = Role(delegates=True, waivers={"build-config": "it changes the build"})
        self.seat(writes=["*.md", "!LAW.md"], role=role)

    def seat(self, targets=None, **keys):
        plan = PanePlan("lead", "tab", "", worktree=str(self.top), **keys)
        self.keeper = Keeper(plan, self.paths, self.ledger, [".agent*"], targets)
        self.keeper.note_idle_workers(["cheap"])
        self.rules_file = self.keeper.rules_file

    def begin(self, **terms):
        task = self.ledger.add_task(new_id(), "lead", "lead", "human", "text", **terms)
        self.keeper.attend(task.id)
        return task

    def run(self, command):
        return self.hook("shell-begins", "call=command", "command=command", command=command)

    def fetch(self, url):
        return self.hook("fetch", "url=url", url=url)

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
        return list(AppendLog(self.rules_file.with_suffix(".log")).records())


@pytest.fixture
def gated(scene):
    paths = Paths(scene.top, scene.folder)
    paths.create()
    with Ledger(paths) as ledger:
        ledger.open_shift([])
        yield Gated(scene, ledger, paths)
    shutil.rmtree(paths.runtime)


@contextmanager
def answering(gated):
    """The supervisor's part."""
    loop = asyncio.new_event_loop()
    job = loop.create_task(
        server.serve_hooks(gated.paths.gate, [gated.rules_file], gated.scene.env)
    )
    thread = threading.Thread(target=loop.run_until_complete, args=[asyncio.wait([job])])
    thread.start()
    try:
        wait_for(gated.paths.gate.exists, "the gate's socket")
        yield
    finally:
        loop.call_soon_threadsafe(job.cancel)
        thread.join()
        loop.close()


def test_the_supervisor_decides_for_the_hook_which_decides_alone_once_that_is_gone(gated):
    def told():
        edits = ["notes.md", "a.py", "caf\udce9.py", f"~/{gated.scene.top.name}/a", "new/.env"]
        return [gated.edit(path) for path in [*edits, "/proc/self/cwd/a.py"]]

    with answering(gated), mock.patch.object(server, "decide", wraps=server.decide) as decide:
        answered = told()
    assert decide.called and list(map(bool, answered)) == [False, True, True, True, False, True]
    assert told() == answered


def test_a_supervisor_that_is_stopped_holds_nothing_up_and_is_handed_nothing(gated):
    with socket.create_server(str(gated.paths.gate), family=socket.AF_UNIX) as stopped:
        assert "Denied: a.py" in gated.edit("a.py")
        with stopped.accept()[0] as call:
            assert call.recv(1) == b""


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
    assert "cockpit's gate" in gated.edit(gated.rules_file)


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
        gated.rules_file.write_text(broken)
        assert "cannot check" in gated.edit("notes.md")
    gated.rules_file.unlink()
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


def test_an_edit_must_be_within_the_writes_of_both_pane_and_task(gated):
    gated.begin(writes=["docs/"])
    assert not gated.edit("docs/a.md")
    assert "In this task you may change only: docs/" in gated.edit("notes.md")
    assert "also be within: *.md" in gated.edit("docs/a.py")


def test_a_pane_without_writes_is_held_only_to_its_tasks(gated):
    gated.seat(targets=[])
    gated.begin(writes=[])
    assert "may change only: nothing" in gated.edit("a.py")
    with pytest.raises(Refused, match="cannot be waived"):
        gated.keeper.waive("why", ["a.py"], "note", by_human=True)
    gated.begin()
    assert not gated.edit("a.py") and not gated.shell("begins", "one")
    gated.scene.sh("echo mine > b.py")
    assert not gated.shell("ended", "one")


def test_a_confined_task_may_address_only_the_targets(gated):
    gated.seat(targets=["localhost:8000", "app.test"])
    task = gated.begin(confined=True)
    assert not gated.run("curl 127.0.0.1:8000") and not gated.fetch("https://app.test/a")
    assert "you may use: localhost:8000, app.test." in gated.run("curl other.test")
    assert "Denied: https://me:hunter22@other.test " in gated.fetch(
        "https://me:hunter22@other.test"
    )
    assert "names no URL" in gated.fetch("other.test")
    gated.keeper.collect(0)
    events = gated.ledger.events(gated.ledger.shift().id)
    assert [(e.task, e.detail) for e in events if e.kind == "gate.denied"] == [
        (task.id, "other.test:80"),
        (task.id, "https://me:[redacted]@other.test"),
    ]
    gated.begin()
    assert not gated.run("curl other.test") and not gated.fetch("https://other.test")


def test_a_confined_role_without_targets_may_address_nothing(gated):
    gated.seat(role=Role(confined=True))
    assert gated.keeper.has_hook
    assert "you may use: none." in gated.run("curl localhost")
    assert not gated.run("ls")


def test_what_a_task_redacts_adds_to_what_the_role_does(gated):
    gated.seat(role=Role(redacts=["findings/"]))
    covers = gated.keeper.redaction(gated.begin(redacts=["*.log", "!findings/*"]).id).covers
    assert covers("findings/a.md") and covers("x/a.log") and not covers("a.py")
