"""One contract, for tmux, Zellij and none."""

import re
import socket

import psutil
import pytest

from cockpit import processes
from tests.harness import Terminal, lines_pane, require, token, wait_for
from tests.harness.agents import AIDER, CLAUDE
from tests.harness.agents.aider import edit

DETACH = {"tmux": ["\x02d"], "zellij": ["\x0f", "d"]}


@pytest.fixture(params=["tmux", "zellij", "none"])
def mux(request):
    require(*{request.param} - {"none"})
    return request.param


@pytest.fixture(params=["tmux", "zellij"])
def visible_mux(request):
    require(request.param)
    return request.param


def tabs(**panes):
    return [{"name": name, "panes": entries} for name, entries in panes.items()]


def test_a_whole_shift(project, model, mux):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        dead = model.entry(api_base=f"http://127.0.0.1:{closed.getsockname()[1]}/v1")
        aiders, claude = AIDER.pane(project, model, count=2), CLAUDE.pane(project, model)
        model.is_aside = lambda r: not r.tools and "software developer" not in r.messages[0][1]
        shown = project.up(
            mux=mux,
            models={"scripted": model.entry(), "dead": dead},
            tabs=tabs(dev=[aiders], premium=[claude, lines_pane()]),
        )
        assert shown.stdout.count("proxy: scripted") == 3
        assert [pane["state"] for pane in project.json("status")["panes"]] == ["idle"] * 4
        health = project.json("health", code=1)
    assert (health["healthy_count"], health["unhealthy_count"]) == (1, 1)
    assert {m["name"]: bool(m["error"]) for m in health["models"]} == {
        "scripted": False,
        "dead": True,
    }

    mark = token()
    text = "\n".join([f"Rewrite notes.txt {mark}", "", *(f"\tstep {n}" for n in range(18))])
    model.on(mark, "Done.\n\n" + edit("notes.txt", "second note\n"))
    assert project.run("send", "aider-1", "-", "--wait", stdin=text).stdout.startswith("Done.\n")
    assert (project.root / "notes.txt").read_text() == "second note\n"
    assert [text in request.prompt for request in model.asked(mark)] == [True]
    assert project.git("rev-list", "--count", "HEAD") == "1\n"

    mark = token()
    assert project.run("send", "claude", mark, "--wait").stdout == f"answer to {mark}\n"
    assert project.run("send", "lines", "hello", "--wait").stdout == "got 5: hello\n"

    release = model.hold(slow := token())
    busy = project.run("send", "aider-1", slow).stdout.strip()
    model.wait_until_asked(slow)
    assert project.json("send", "aider", token(), "--wait")["pane"] == "aider-2"
    release.set()
    project.run("wait", busy)

    report = project.json("report")
    assert " ".join(t["pane"] for t in report["tasks"]) == "aider-1 claude lines aider-1 aider-2"
    assert {task["state"] for task in report["tasks"]} == {"done"}
    assert report["tasks"][0]["cost_usd"] == pytest.approx(1000 * 1e-6 + 100 * 1e-5)
    assert busy in project.run("report").stdout

    project.run("down")
    wait_for(lambda: not project.processes(), "the last process to end")
    assert not project.paths.runtime.exists()
    assert len(project.json("report")["tasks"]) == 5
    project.run("status", code=3)


def test_a_line_of_12000_characters_reaches_input_whole(project, mux):
    project.up(lines_pane(record="received"), mux=mux)
    line = "".join(f"{n:05} " for n in range(2000))
    assert project.run("send", "lines", line, "--wait").stdout.startswith("got 12000: 00000")
    assert (project.root / "received").read_text() == line + "\n"


def test_a_killed_agent_is_dead_and_takes_no_task(project, mux):
    project.up(lines_pane(), mux=mux)
    project.ask("lines", "hello")
    project.kill(project.pane("lines").pid)
    assert project.wait_for_state("lines", "dead").exit_code == -9
    refusal = project.run("send", "lines", "touch x", code=3).stderr
    assert "signal 9" in refusal and "| got 5: hello" in refusal and "restart lines" in refusal
    assert not (project.root / "x").exists()
    project.run("restart", "lines")
    assert project.ask("lines", "again").answer == "got 5: again"


def test_a_killed_host_takes_its_agent_with_it_and_can_be_restarted(project, mux):
    project.up(lines_pane("one"), lines_pane("two"), mux=mux)
    task = project.client.send("one", "deaf")
    project.wait_for_screen("one", "sleeping")
    one, two = project.client.status().panes
    agent = processes.find(lambda process: process.pid == one.pid)[0]
    project.kill(one.host_pid)
    assert "interrupted" in project.run("wait", task.id, code=3).stderr
    wait_for(lambda: not processes.is_alive(agent), "the agent to end")
    project.run("restart", "one")
    assert project.ask("one", "back").answer == "got 4: back"
    assert project.pane("two").pid == two.pid


def test_up_brings_the_panes_back_after_the_multiplexer_died(project, visible_mux):
    project.up(lines_pane(count=2), mux=visible_mux)
    project.kill(psutil.Process(project.pane("lines-1").host_pid).ppid())
    project.wait_for_state("lines-1", "dead")
    project.wait_for_state("lines-2", "dead")
    wait_for(lambda: not any("lines.py" in " ".join(p.cmdline()) for p in project.processes()))
    project.up()
    assert project.ask("lines-2", "back").answer == "got 4: back"


def test_agents_cannot_reach_the_multiplexer(project, visible_mux):
    project.up(lines_pane(), mux=visible_mux)
    names = project.ask("lines", "say list(__import__('os').environ)").answer
    assert "'HOME'" in names and "TMUX" not in names and "ZELLIJ" not in names


def test_attached_a_person_switches_tabs_types_resizes_and_detaches(project, visible_mux):
    layout = tabs(first=[lines_pane("left", size=25), lines_pane("right")], second=[{"name": "sh"}])
    project.layout(mux=visible_mux, tabs=layout)
    columns = "say __import__('os').get_terminal_size().columns"
    with Terminal(["cockpit", "up"], project.env, project.root) as terminal:
        for text in ("left · idle", "right · idle", "first", "second"):
            terminal.wait_for(text)
        terminal.type("typed\r")
        terminal.wait_for("got 5: typed")
        wait_for(lambda: 36 <= int(project.ask("left", columns).answer) <= 41, "a quarter")
        terminal.resize(240, 50)
        wait_for(lambda: 56 <= int(project.ask("left", columns).answer) <= 61, "a quarter")
        project.client.send("right", "sleep")
        terminal.wait_for("right · busy")

        terminal.type("\x1b2")
        wait_for(lambda: "left · " not in terminal.text, "the second tab")
        terminal.type("echo $((6 * 7))x\r")
        terminal.wait_for("42x")
        project.kill(project.pane("right").host_pid)
        project.wait_for_state("right", "dead")
        project.run("restart", "right")
        terminal.type("\x1b1")
        terminal.wait_for("left · idle")
        terminal.wait_for("right · idle")
        for keys in DETACH[visible_mux]:
            before = terminal.text
            terminal.type(keys)
            wait_for(lambda before=before: terminal.text != before, "the key to be taken")
        assert terminal.wait_for_exit() == 0
    assert project.pane("left").state == "idle"


def test_attach_focuses_the_named_pane_and_another_tab_can_call(project, visible_mux):
    project.up(mux=visible_mux, tabs=tabs(a=[lines_pane("x")], b=[lines_pane("y", count=3)]))
    assert "needs a terminal" in project.run("attach", code=2).stderr
    with Terminal(["cockpit", "attach", "y-2"], project.env, project.root) as terminal:
        terminal.wait_for("y-2 · idle")

        def typed_there():
            terminal.type("k")
            return "k" in project.client.peek("y-2")

        wait_for(typed_there, "keys to reach y-2")

        seen = len(terminal.output)
        project.kill(project.pane("x").pid)
        notification = b"\x1b]9;cockpit: project: x is dead: repl was ended by signal 9\x1b\\"
        wait_for(lambda: notification in terminal.output, "the notification")
        sequences = rb"\x1b\][^\a\x1b]*(\a|\x1b\\)"
        wait_for(lambda: b"\a" in re.sub(sequences, b"", terminal.output[seen:]), "the bell")


def test_there_is_nothing_to_attach_to_without_a_multiplexer(project):
    project.up(lines_pane())
    assert "cockpit peek" in project.run("attach", code=2).stderr
