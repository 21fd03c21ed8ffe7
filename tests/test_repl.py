import sys

import psutil
import pytest

from cockpit import processes
from tests.harness import lines_pane, program, wait_for

PYTHON = {"name": "py", "agent": "repl", "command": [sys.executable, "-q"], "prompt": ">>> $"}


def test_a_python_session_keeps_its_state_and_answers_without_echo(project):
    project.up(PYTHON)
    assert project.ask("py", "x = 21").answer == ""
    assert project.ask("py", "x * 2").answer == "42"
    assert project.ask("py", "print('no newline', end='')").answer == "no newline"
    assert project.ask("py", "print('  indented\\n\\nthen')").answer == "  indented\n\nthen"
    block = "def twice(n):\n    return 2 * n\n\nprint('one')\ntwice(4)"
    assert project.ask("py", block).answer == "one\n8"


def test_a_long_answer_that_quotes_the_prompt_is_whole(project):
    project.up(lines_pane())
    answer = project.ask("lines", r"say '\n'.join(f'ready> {n} ' + 'x' * 200 for n in range(3000))")
    assert answer.answer == "\n".join(f"ready> {n} " + "x" * 200 for n in range(3000))


def test_a_task_of_several_lines_ends_only_after_its_last(project):
    project.up(lines_pane(record="received"))
    slow = "say __import__('time').sleep(0.3) or '{}'"
    task = project.ask("lines", f"{slow.format('first')}\n\n\tmiddle\n{slow.format('last')}")
    assert task.answer.split() == ["first", "got", "0:", "got", "7:", "middle", "last"]


@pytest.mark.parametrize(
    "pane", [lines_pane("repl"), PYTHON | {"name": "repl"}], ids=["input", "readline"]
)
def test_a_draft_blocks_and_becomes_the_humans_task(project, pane):
    project.up(pane)
    project.client.keys("repl", "1 + ")
    project.wait_for_state("repl", "blocked", "draft")
    task = project.client.send("repl", "40 + 2")
    project.client.keys("repl", "1", "Enter")
    assert project.wait(task).answer in ("42", "got 6: 40 + 2")
    typed = project.client.tasks()[1]
    assert (typed.sender, typed.text, typed.state) == ("human", "1 + 1", "done")
    assert typed.answer in ("2", "got 5: 1 + 1")


def test_keys_typed_during_a_delivery_wait_for_it_and_none_is_lost(project):
    project.up(lines_pane(record="received"))
    gate = "say [0 for _ in iter(lambda: __import__('os').path.exists('open'), True)] and ''"
    task = project.client.send("lines", f"{gate}\nsecond line")
    wait_for((project.root / "received").exists, "the first line to be read")
    project.client.keys("lines", "mine")
    project.write("open", "")
    assert project.wait(task).answer.strip() == "got 11: second line"
    project.wait_for_state("lines", "blocked", "draft")
    project.client.keys("lines", "Enter")
    project.wait_for_screen("lines", "got 4: mine")
    assert (project.root / "received").read_text().splitlines() == [gate, "second line", "mine"]


def test_markers_show_a_question_a_limit_and_work_behind_the_prompt(project):
    project.up(lines_pane(blocked="Sure?", limited="over quota", busy="thinking"))
    asking = project.client.send("lines", "say input('Sure? ')")
    project.wait_for_state("lines", "blocked", "Sure?")
    project.client.keys("lines", "yes", "Enter")
    assert project.wait(asking).answer == "Sure? yes\nyes"

    assert project.ask("lines", r"say 'over quota is a phrase\nof two words'").state == "done"
    limited = project.client.send("lines", "say 'over quota, try again in 2h'")
    project.wait_for_state("lines", "limited", "over quota")
    project.client.cancel(limited.id)

    project.client.restart("lines")
    thinking = project.client.send("lines", "say 'think' + 'ing'")
    project.wait_for_screen("lines", "thinking\nready>")
    project.run("wait", thinking.id, "--timeout", 0.5, code=4)


def test_a_prompt_that_never_matches_is_unknown_and_gets_no_task(project):
    project.up(lines_pane(prompt="other> $", record="received"))
    assert "no prompt" in project.wait_for_state("lines", "unknown").reason
    assert "is unknown" in project.run("send", "lines", "x", "--timeout", 0.2, code=4).stderr
    assert not (project.root / "received").exists()


def test_the_humans_ctrl_c_is_no_answer(project):
    project.up(lines_pane())
    task = project.client.send("lines", "sleep")
    project.wait_for_screen("lines", "sleeping")
    project.client.keys("lines", "C-c")
    assert project.wait(task).state == "interrupted"
    assert project.ask("lines", "next").answer == "got 4: next"


def test_a_task_of_several_lines_can_be_cancelled_half_way(project):
    project.up(lines_pane(record="received"))
    task = project.client.send("lines", "sleep\nsecond\nthird")
    project.wait_for_screen("lines", "sleeping")
    project.wait_for_task(task, "sent")
    assert project.client.cancel(task.id).state == "cancelled"
    assert project.ask("lines", "next").answer == "got 4: next"
    assert (project.root / "received").read_text() == "sleep\nnext\n"


def test_output_past_the_prompt_is_named(project):
    project.up(lines_pane())
    with open(psutil.Process(project.pane("lines").pid).terminal(), "w") as terminal:
        terminal.write("news\n")
    project.wait_for_state("lines", "unknown", "press Enter")
    project.client.keys("lines", "Enter")
    assert project.ask("lines", "next").answer == "got 4: next"


@pytest.mark.parametrize("cut", ["the host is killed", "the task is cancelled"])
def test_half_a_line_is_never_acted_on(project, cut):
    project.up(lines_pane(command=program("halting")))
    task = project.client.send("lines", "x" * 12_000)
    wait_for((project.root / "halted").exists, "the first piece to be read")
    pane = project.pane("lines")
    agent = psutil.Process(pane.pid)
    if cut == "the host is killed":
        project.kill(pane.host_pid)
        project.write("go", "")
        wait_for(lambda: not processes.is_alive(agent), "the agent to end")
    else:
        assert project.client.cancel(task.id).state == "cancelled"
        project.write("go", "")
        assert project.ask("lines", "next").answer == "got 4"
    assert not (project.root / "long").exists()


def test_the_role_comes_ahead_of_the_first_task_after_each_start(project):
    project.write("role.md", "Be brief.\n")
    project.up(lines_pane(record="received", role="role.md"))
    project.ask("lines", "one")
    assert project.ask("lines", "two").answer == "got 3: two"
    project.client.restart("lines")
    project.ask("lines", "three")
    assert (
        project.root / "received"
    ).read_text() == "# Be brief.\n\none\ntwo\n# Be brief.\n\nthree\n"
