import subprocess

import pytest

from cockpit.cli import COMMANDS
from tests.harness import Project, lines_pane, require

pytestmark = pytest.mark.xdist_group("cli")


@pytest.fixture(scope="module")
def running():
    with Project() as project:
        project.up(
            lines_pane(), {"name": "cat", "agent": "exec", "command": "cat"}, {"name": "shell"}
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
        (["send", "lines", "--wiat"], "no option --wiat"),
        (["send", "lines", "a\n\x1b[201~b"], "Line 2"),
        (["send", "lines", "--file", "nowhere"], "cannot be read"),
        (["send", "lines", "--file", "/dev/zero"], "1 MiB"),
        (["show", "0000"], "no task 0000"),
        (["cancel", ""], "no task"),
        (["peek", "shel"], "Did you mean shell?"),
        (["report", "9"], "no shift 9"),
        (["stauts"], "Did you mean status?"),
        (["wait"], "Missing argument"),
    ],
)
def test_bad_input_exits_2_with_the_cause(running, command, message):
    assert message in running.json(*command, code=2)["error"]


def test_a_task_file_from_windows_with_colours_is_the_clean_text(running):
    (running.root / "task.txt").write_bytes("\ufeffé \x1b[1;31mred\x1b[0m\r\nnext".encode())
    assert running.json("send", "cat", "--file", "task.txt", "--wait")["answer"] == "é red\nnext"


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


def test_help_lists_every_command(project):
    listed = project.run("--help").stdout
    assert all(f"  {command} " in listed for command in COMMANDS)


def test_status_and_send_import_nothing_heavy(running):
    for command in (["status", "--json"], ["send", "lines", "x", "--wait"]):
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
