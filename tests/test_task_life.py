"""Queues, cancelling, timeouts, restarts and recovery, whatever the agent."""

import os
import shutil
import signal
import socket

import psutil
import pytest

from cockpit import processes
from cockpit.core import wire
from cockpit.core.errors import BadInput
from tests.harness import lines_pane, program, wait_for
from tests.harness.team import Latch, script_pane


def start_sleeping(project, pane, order="sleep"):
    task = project.client.send(pane, order)
    project.wait_for_screen(pane, "sleeping")
    project.wait_for_task(task, "running")
    return task


def test_send_prints_an_id_that_wait_and_show_take(project):
    project.up(lines_pane())
    task_id = project.run("send", "lines", "hello").stdout.strip()
    assert project.run("wait", task_id[:5]).stdout == "got 5: hello\n"
    shown = project.json("show", task_id)
    expected = {"id": task_id, "pane": "lines", "from": "human", "parent": None, "state": "done"}
    expected |= {"text": "hello", "answer": "got 5: hello", "error": None, "verdict": "unverified"}
    expected |= dict.fromkeys(["branch", "tokens_in", "tokens_out", "cost_usd"])
    assert {key: shown[key] for key in expected} == expected
    assert project.json("tasks") == {"tasks": [shown]}


def test_one_id_makes_one_task(project):
    project.up(lines_pane(record="received"))
    request = {"id": "same", "target": "lines", "text": "once"}
    for _ in range(2):
        project.client._call("send", **request)
        project.client.wait("same")
    with pytest.raises(BadInput, match="Another task"):
        project.client._call("send", **request | {"text": "other"})
    assert (project.root / "received").read_text() == "once\n"


def test_cancel_and_retry(project):
    project.up(lines_pane(record="received"))
    running = start_sleeping(project, "lines")
    queued = project.client.send("lines", "later")
    assert "cancel" in project.run("retry", queued.id, code=2).stderr
    project.run("cancel", queued.id)
    project.run("cancel", running.id)
    assert project.json("wait", running.id, code=1)["state"] == "cancelled"
    again = project.json("retry", queued.id, "--wait")
    assert again["id"] != queued.id and again["answer"] == "got 5: later"
    assert "already ended" in project.run("cancel", again["id"], code=1).stderr
    assert (project.root / "received").read_text() == "sleep\nlater\n"


def test_a_task_past_its_timeout_is_interrupted_and_the_pane_goes_on(project):
    project.up(lines_pane(timeout="2s"))
    pid = project.pane("lines").pid
    late = project.ask("lines", "sleep")
    assert late.state == "failed" and "timeout of 2 s" in late.error
    assert project.ask("lines", "next").answer == "got 4: next"
    assert project.pane("lines").pid == pid


def test_long_silence_is_shown_as_a_possible_hang(project):
    project.up(lines_pane(timeout=8))
    start_sleeping(project, "lines")
    project.wait_for_state("lines", "busy", "nothing new for over 4 s: it may hang")


def test_an_agent_that_ignores_the_interrupt_is_ended(project):
    project.up(lines_pane())
    task = start_sleeping(project, "lines", "deaf")
    assert project.client.cancel(task.id).state == "cancelled"
    project.wait_for_state("lines", "dead", "ignored the interrupt")


def test_a_dead_pane_keeps_its_tasks_and_its_pools_go_to_the_others(project):
    project.up(lines_pane(count=2))
    start_sleeping(project, "lines-1")
    other = start_sleeping(project, "lines-2")
    own, shared = project.client.send("lines-1", "own"), project.client.send("lines", "shared")
    project.kill(project.pane("lines-1").pid)
    project.client.cancel(other.id)
    assert project.wait(shared).pane == "lines-2"
    assert (project.pane("lines-1").state, project.client.show(own.id).state) == ("dead", "queued")
    project.run("restart", "lines-1")
    assert project.wait(own).answer == "got 3: own"


def test_restart_on_failure_brings_an_agent_back_but_not_after_a_clean_exit(project):
    project.up(lines_pane(restart="on-failure"))
    crash, after = project.client.send("lines", "exit 3"), project.client.send("lines", "after")
    assert project.wait(crash).state == "interrupted"
    assert project.wait(after).answer == "got 5: after"
    project.ask("lines", "exit 0")
    assert project.wait_for_state("lines", "dead", "last words").exit_code == 0


def test_restart_on_failure_gives_up(project):
    project.up(lines_pane(restart="on-failure", command=["sh", "-c", "echo . >>starts; exit 9"]))
    assert project.wait_for_state("lines", "dead", "gave up").exit_code == 9
    assert (project.root / "starts").read_text() == ".\n" * 5


def test_a_missing_or_crashing_agent_is_dead_and_the_others_run(project):
    missing = {"name": "missing", "agent": "aider", "command": "no-such-aider"}
    crashing = lines_pane("crashing", command=["sh", "-c", "echo No module named scipy; exit 1"])
    shown = project.up(missing, crashing, lines_pane()).stdout
    assert "no-such-aider is not installed" in shown and "| No module named scipy" in shown
    assert [pane.state for pane in project.client.status().panes] == ["dead", "dead", "idle"]
    assert "dead again" in project.run("restart", "crashing", code=3).stderr


def test_timeout_without_foreground_works_or_is_named(project):
    command = " ".join(program("lines"))
    project.up(
        lines_pane("direct", command=f"timeout 600 {command}"),
        lines_pane("wrapped", command=["sh", "-c", f"timeout 600 {command}; true"]),
    )
    assert project.ask("direct", "hi").answer == "got 2: hi"
    project.client.send("wrapped", "hi")
    assert "--foreground" in project.wait_for_state("wrapped", "stopped", "SIGTTIN").reason


def test_a_waiter_outlives_the_supervisor(project):
    project.up(lines_pane())
    task = project.client.send("lines", "say input('go on? ')")
    project.wait_for_screen("lines", "\ngo on?")
    waiter = project.start("wait", task.id)
    project.kill_supervisor()
    project.run("keys", "lines", "yes", "Enter")
    assert waiter.communicate()[0] == "go on? yes\nyes\n"


def test_ctrl_c_ends_the_wait_and_not_the_task(project):
    project.up(lines_pane())
    os.kill(project.pane("lines").pid, signal.SIGSTOP)
    waiter = project.start("send", "lines", "hello", "--wait")
    assert "is stopped" in waiter.stderr.readline()
    waiter.send_signal(signal.SIGINT)
    assert "goes on" in waiter.communicate()[1]
    os.kill(project.pane("lines").pid, signal.SIGCONT)
    assert project.wait(project.client.tasks()[0]).answer == "got 5: hello"


@pytest.mark.parametrize("tmp_survives", [True, False])
def test_after_a_reboot_up_brings_back_the_panes_and_the_queue(project, tmp_survives):
    project.up(lines_pane(record="received"))
    in_flight = start_sleeping(project, "lines")
    queued = project.client.send("lines", "kept")
    project.reboot(tmp_survives)
    project.up()
    assert project.wait(queued).answer == "got 4: kept"
    assert project.wait(in_flight).state == "interrupted"
    assert (project.root / "received").read_text() == "sleep\nkept\n"
    assert project.client.status().shift == 1


def test_up_again_changes_nothing_and_says_how_the_layout_differs(project):
    project.up(lines_pane("kept"), lines_pane("gone"))
    pids = [pane.pid for pane in project.client.status().panes]
    assert "differs" not in project.up().stderr
    said = project.up(lines_pane("kept", timeout=5), lines_pane("new")).stderr
    for words in ("gone was removed", "new was added", "kept has a new timeout", "cockpit down"):
        assert words in said
    assert [pane.pid for pane in project.client.status().panes] == pids


def test_down_asks_first_if_work_is_running(project):
    project.up(lines_pane())
    running, queued = start_sleeping(project, "lines"), project.client.send("lines", "later")
    waiter = project.start("wait", queued.id)
    assert "--force" in project.run("down", code=1).stderr
    assert project.pane("lines").state == "busy"
    project.run("down", "--force")
    assert "cancelled" in waiter.communicate()[1]
    assert [task.state for task in project.client.tasks()] == ["interrupted", "cancelled"]
    project.up()
    assert project.client.status().shift == 2
    assert project.json("report", 1)["tasks"][0]["id"] == running.id


def test_down_while_up_still_waits(project):
    project.layout(lines_pane(prompt="never"))
    starting = project.start("up", "-d")
    wait_for(lambda: project.run("status", code=None).returncode == 0, "the shift to open")
    project.run("down")
    assert "went down" in starting.communicate()[1]
    wait_for(lambda: not project.processes(), "the last process to end")


def test_a_suspended_agents_task_can_be_cancelled(project):
    project.up(lines_pane())
    task = start_sleeping(project, "lines")
    project.client.keys("lines", "C-z")
    project.wait_for_state("lines", "stopped", "press a key")
    assert project.client.cancel(task.id).state == "cancelled"
    assert project.ask("lines", "next").state == "done"


def test_a_suspended_host_is_stopped(project):
    project.up(lines_pane())
    os.kill(host := project.pane("lines").host_pid, signal.SIGSTOP)
    project.wait_for_state("lines", "stopped", "host")
    os.kill(host, signal.SIGCONT)
    project.wait_for_state("lines", "idle")


def test_a_cancel_that_outlives_the_supervisor_gives_no_answer(project):
    loop = "trap 'echo tidying; until [ -e go ]; do sleep 0.05; done' INT"
    loop += "; while printf 'ready> ' && read line; do echo sleeping; sleep 600; done"
    project.up(lines_pane(command=["sh", "-c", loop]))
    task = start_sleeping(project, "lines")
    cancelling = project.start("cancel", task.id)
    project.wait_for_screen("lines", "tidying")
    project.kill_supervisor()
    project.write("go", "")
    cancelling.communicate()
    assert project.wait(task).state == "cancelled"


def test_after_a_reboot_a_plain_up_goes_on_with_the_same_layout(project):
    project.layout(lines_pane())
    (project.root / "cockpit.yaml").rename(project.root / "team.yaml")
    project.run("up", "-d", "team.yaml")
    start_sleeping(project, "lines")
    queued = project.client.send("lines", "kept")
    project.reboot()
    assert [task["state"] for task in project.json("tasks")["tasks"]] == ["interrupted", "queued"]
    project.up()
    assert project.wait(queued).answer == "got 4: kept"


def test_down_works_after_tmp_was_cleaned(project):
    project.up(lines_pane())
    agent = psutil.Process(project.pane("lines").pid)
    shutil.rmtree(project.paths.runtime)
    project.run("down")
    assert not processes.is_alive(agent)


def test_after_an_upgrade_a_new_supervisor_takes_over_the_work(project):
    project.up(script_pane(project, "worker"))
    task = project.client.send("worker", f"{(latch := Latch(project)).line}; echo done")
    latch.wait_until_reached()
    old = project.client.status().supervisor_pid
    with socket.socket(socket.AF_UNIX) as newer:
        newer.connect(str(project.paths.socket))
        newer.sendall(wire.encode({"op": "status", "arguments": {}, "version": "99.0"}))
        assert wire.decode(newer.makefile("rb").readline())["kind"] == "StartOver"
    wait_for(lambda: project.client.status().supervisor_pid != old, "a new supervisor")
    latch.open()
    assert project.wait(task).answer == "done"


def test_a_password_that_is_a_word_in_a_panes_name_spoils_no_branch(project):
    project.env["POSTGRES_PASSWORD"] = "postgres"
    project.up(script_pane(project, "postgres-dba", role="orchestrator"))
    assert project.ask("postgres-dba", "touch NOTES.md").branch == "cockpit/postgres-dba"
    project.run("merge", "postgres-dba")
    assert (project.root / "NOTES.md").exists()


def test_an_agent_whose_stop_is_never_reported_is_stopped_all_the_same(project):
    project.up(lines_pane(count=2))
    leader = (agent := psutil.Process(project.pane("lines-1").pid)).parent()
    leader.suspend()  # it is the one that would report it
    wait_for(lambda: leader.status() == psutil.STATUS_STOPPED, "the leader to stop")
    agent.suspend()
    project.wait_for_state("lines-1", "stopped", "kill -CONT")
    assert [project.ask("lines", "hi").pane for _ in range(2)] == ["lines-2", "lines-2"]
    waiting = project.client.send("lines-1", "hello")
    agent.resume()
    assert project.wait(waiting).answer == "got 5: hello"
    leader.resume()
