"""`cockpit mcp`, through the SDK's own client."""

import json
from contextlib import suppress

import psutil
import pytest

from cockpit.core.records import CALLER_VARIABLE
from tests.harness import Project, wait_for
from tests.harness.mcp import connected
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("mcp")


@pytest.fixture(scope="module")
def project():
    with Project() as project:
        shell = {"agent": "exec", "command": "sh", "delegable": True}
        lead = project.write("../lead.md", "---\ndelegates: true\n---\n")
        project.up(
            shell | {"name": "worker", "worktree": True, "check": "test -f notes.txt"},
            shell | {"name": "plain"},
            shell | {"name": "echo", "command": "cat"},
            shell | {"name": "lead", "role": str(lead), "command": ["sh", "-c", "tail -n 1 | sh"]},
        )
        yield project


@pytest.fixture(scope="module")
def tools(project):
    with connected(project) as tools:
        yield tools


def is_server(process, caller):
    with suppress(psutil.Error):
        return "mcp" in process.cmdline() and process.environ().get(CALLER_VARIABLE) == caller
    return False


def until(file):
    return f"until [ -e '{file}' ]; do sleep 0.05; done; echo went"


def test_work_is_sent_continued_read_and_merged(project, tools):
    project.write("draft", "")
    answer, note = tools.texts("send", target="worker", text="echo 1 > a; echo ok", wait=True)
    assert note.startswith("Note: ") and "uncommitted changes to draft" in note
    first = json.loads(answer)
    assert (first["state"], first["verdict"], first["answer"]) == ("done", "complete", "ok")
    second = tools("send", target="worker", text="echo 2 >> a", continues=first["id"])["id"]
    assert tools("wait", id=second)["state"] == "done"
    assert "+2" in tools.texts("diff", id=second)[0]
    assert "+2" in tools("send", target="echo", text="Look", review=second, wait=True)["answer"]
    assert (project.root / tools.texts("path", id=second)[0] / "a").read_text() == "1\n2\n"
    assert tools("merge", ids=[second])["into"] == "main"
    assert (project.root / "a").read_text() == "1\n2\n"
    assert tools("show", id=second)["landed"] == "merged"


def test_text_that_looks_like_json_stays_text_and_a_long_answer_is_cut(tools):
    for text in ('{"a":  null}', "null"):
        assert tools("send", target="echo", text=text, wait=True)["answer"] == text
    long = tools("send", target="plain", text="seq 100000", wait=True)["answer"]
    assert len(long) < 31_000 and long.startswith("1\n") and long.endswith("\n100000")
    assert [task["text"] for task in tools("tasks", last=1)["tasks"]] == ["seq 100000"]


def test_errors_are_tool_errors_in_cockpits_words(tools):
    assert "Did you mean worker?" in tools.texts("send", target="workr", text="x", fails=True)[0]
    assert "empty" in tools.texts("send", target="worker", text=" ", fails=True)[0]


def test_a_wait_holds_up_no_other_call(project, tools):
    task = tools("send", target="plain", text=until(go := project.scratch / "go"))["id"]
    waiting = tools.start("wait", id=task)
    assert "goes on" in tools.texts("wait", id=task, timeout=0, fails=True)[0]
    wait_for(lambda: "go'" in tools.texts("peek", pane="plain")[0], "the task to be typed")
    assert {pane["name"]: pane.get("task") for pane in tools("status")["panes"]}["plain"] == task
    assert tools("cancel", id=task)["state"] == "cancelled"
    assert "cancelled" in waiting.result(PATIENCE).content[0].text
    go.touch()
    assert tools("wait", id=tools("retry", id=task)["id"])["answer"] == "went"


def test_a_pane_has_its_own_rights_and_a_wait_that_it_gave_up_loses_no_result(project, tools):
    token, end, go = (project.scratch / name for name in ("token", "end", "go-child"))
    parent = project.client.send("lead", f"echo ${CALLER_VARIABLE} > {token}; {until(end)}")
    caller = wait_for(lambda: token.exists() and token.read_text().strip(), "the token")
    with connected(project, **{CALLER_VARIABLE: caller}) as own:
        assert tools.names - own.names == {"discard", "restart"}
        waiver = {"reason": "x", "paths": ["a"], "note": "x", "pane": "worker"}
        assert "the human's alone" in own.texts("waive", fails=True, **waiver)[0]
        child = own("send", target="plain", text=until(go))["id"]
        (server,) = [p for p in project.processes() if is_server(p, caller)]
        at_rest = len(server.net_connections("unix"))
        waiting = own.start("wait", id=child)
        wait_for(lambda: len(server.net_connections("unix")) > at_rest, "the wait to begin")
        waiting.cancel()
        wait_for(lambda: len(server.net_connections("unix")) == at_rest, "the wait to end")
        go.touch()
        assert project.client.wait(child, PATIENCE).parent == parent.id
    end.touch()
    project.wait(parent)
    assert child in project.client.turns(parent.id)[-1].text
