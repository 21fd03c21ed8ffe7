import os
import subprocess

import pytest

from cockpit.cli import progress
from tests.harness import Project, Terminal, lines_pane, require, wait_for

pytestmark = pytest.mark.xdist_group("cli")


@pytest.fixture(scope="module")
def running():
    with Project() as project:
        project.up(
            lines_pane(),
            {"name": "cat", "agent": "exec", "command": "cat"},
            {"name": "slow", "agent": "exec", "command": "cat gate"},
            {"name": "shell"},
        )
        yield project


def test_status_has_the_documented_fields(running):
    status = running.json("status")
    assert status["supervisor_pid"] and status["proxy_url"] is None
    fields = {"name", "agent", "state", "reason", "task", "pid", "host_pid", "exit_code", "cwd"}
    assert all(fields <= pane.keys() for pane in status["panes"])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (["send", "line", "x"], "Did you mean lines?"),
        (["send", "shell", "x"], "takes no tasks"),
        (["send", "lines"], "in one way"),
        (["send", "lines", " \n"], "empty"),
        (["send", "lines", "--wiat"], "Did you mean '--wait'"),
        (["send", "lines", "a\n\x1b[201~b"], "Line 2"),
        (["send", "lines", "--file", "nowhere"], "cannot be read"),
        (["send", "lines", "--file", "/dev/zero"], "1 MiB"),
        (["show", "0000"], "no task 0000"),
        (["cancel", ""], "no task"),
        (["peek", "shel"], "Did you mean shell?"),
        (["report", "9"], "no shift 9"),
        (["stauts"], "Did you mean status?"),
        (["wait"], "To find one: cockpit tasks"),
        (["send", "lines", "no", "quotes"], "Put quotes around"),
        (["send", "lines", "--file", "."], "Is a directory"),
        (["send", "lines", "--file", "/bin/sh"], "not UTF-8"),
        (["send", "lines", "x", "--continue", ""], "it is empty"),
        (["show", "\udcff"], "not UTF-8"),
        (["wait", "k3x9", "--timeout", "nan"], "no number"),
        (["report", "-o", "no/such.html"], "cannot be written"),
        (["up", "~nobody-at-all/team.yaml"], "no layout file"),
        (["status", "-C", "notes.txt"], "is a file"),
    ],
)
def test_bad_input_exits_2_with_the_cause(running, command, message):
    assert message in running.json(*command, code=2)["error"]


def test_a_task_file_from_windows_with_colours_is_the_clean_text(running):
    (running.root / "task.txt").write_bytes("\ufeffé \x1b[1;31mred\x1b[0m\r\nnext".encode())
    assert running.json("send", "cat", "--file", "task.txt", "--wait")["answer"] == "é red\nnext"


def test_a_text_may_start_with_a_dash(running):
    for text in ("- Clean the cache", "--force is wrong", "-5"):
        assert running.json("send", "cat", text, "--wait")["answer"] == text


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("cockpit send cat - <&-", 2, "The task is empty"),
        ("cockpit status >&- 2>&-", 0, ""),
        ("cockpit status >/dev/full", 1, "No space left"),
        ("mkdir a; cd a; rmdir ../a; cockpit status", 2, "is gone"),
        ("mkdir b; cd b; rmdir ../b; cockpit audit findings", 2, "is gone"),
        ("COCKPIT_HOME=notes.txt cockpit up", 1, "Not a directory"),
        ("PYTHONIOENCODING=ascii cockpit send cat é --wait >&2", 0, r"\xe9"),
    ],
)
def test_broken_surroundings_are_named(running, line, code, message):
    surroundings = {"cwd": running.root, "env": running.env, "text": True}
    done = subprocess.run(line, shell=True, capture_output=True, **surroundings)
    assert done.returncode == code and message in done.stderr and "Error" not in done.stderr


def test_a_reader_that_has_had_enough_ends_it_quietly(running):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        ends = {"cwd": running.root, "env": running.env, "stdout": pipe, "stderr": subprocess.PIPE}
        for command, code in {"--help": 141, "status": 141, "show 0000 --json": 2}.items():
            done = subprocess.run(["cockpit", *command.split()], **ends)
            assert (done.returncode, done.stderr) == (code, b"")


@pytest.mark.parametrize("variables", [{}, {"NO_COLOR": "1"}])
def test_colour_is_only_for_a_terminal_that_wants_it(running, variables):
    with Terminal(["cockpit", "status"], running.env | variables, running.root) as terminal:
        terminal.wait_for("shell")
        assert (b"\x1b" in terminal.output) == (not variables)
    assert "\x1b" not in running.run("status").stdout


def test_a_wait_shows_progress_and_ctrl_c_leaves_the_task_going(running):
    os.mkfifo(gate := running.root / "gate")
    command = ["cockpit", "send", "slow", "x", "--wait"]
    with Terminal(command, running.env, running.root) as terminal:
        terminal.wait_for("Waiting for")
        terminal.type("\x03")
        assert terminal.wait_for_exit() == 130
        terminal.wait_for(f"cockpit cancel {(task := running.client.tasks()[-1]).id}")
        assert "goes on" in terminal.text and "Waiting for" not in terminal.text
    gate.write_text("let through")
    assert running.wait(task).answer == "let through"


def test_with_no_terminal_progress_is_one_line(monkeypatch, capsys):
    monkeypatch.setattr(progress, "SECONDS_TO_LINE", 0)
    with progress.working("Merging"):
        assert wait_for(lambda: capsys.readouterr().err, "the line") == "Merging...\n"


def test_an_answer_cannot_act_on_the_terminal(project):
    project.up({"name": "cli", "agent": "exec", "command": ["printf", r"\033]52;c;x\a[red]b"]})
    assert project.run("send", "cli", "x", "--wait").stdout == r"\x1b]52;c;x\x07[red]b" + "\n"
    assert project.client.wait(project.client.tasks()[0].id).answer == "\x1b]52;c;x\a[red]b"


def test_keys_and_peek_reach_the_shell(running):
    running.run("keys", "shell", "echo $((6 * 7))x", "Enter")
    running.wait_for_screen("shell", "42x")
    assert "42x" in running.json("peek", "shell")["screen"]


def test_with_nothing_running_commands_exit_3_and_create_nothing(project):
    for command in (["status"], ["send", "a", "b"], ["down"], ["report"], ["health"]):
        assert "cockpit up" in project.json(*command, code=3)["error"]
    assert not project.paths.state.exists()


def test_help_status_and_send_import_nothing_heavy(running):
    for command in (["--help"], ["status", "--json"], ["send", "lines", "x", "--wait"]):
        env = running.env | {"PYTHONPROFILEIMPORTTIME": "1"}
        run = subprocess.run(["cockpit", *command], cwd=running.root, env=env, capture_output=True)
        imported = {line.rpartition("| ")[2].strip() for line in run.stderr.decode().splitlines()}
        assert "click" in imported
        assert not imported & {"rich", "pydantic", "yaml", "asyncio", "sqlite3", "psutil", "httpx"}


def test_the_demo_edits_files_and_reports(project):
    require("aider")
    shown = project.run("demo").stdout
    for words in (
        "The model is scripted",
        "price * quantity",
        "(10, 'blue-mug')",
        "Done:      4 of 4",
    ):
        assert words in shown
