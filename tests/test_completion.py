import subprocess

import pytest

from tests.harness import Project, Terminal, require

pytestmark = pytest.mark.xdist_group("completion")


@pytest.fixture(scope="module")
def used():
    """A cockpit that has a task and a run, and whose supervisor has died."""
    with Project() as project:
        project.up(
            {"name": "cat", "count": 2, "agent": "exec", "command": "cat"},
            {"name": "worker", "agent": "exec", "command": "sh", "worktree": True},
            {"name": "shell"},
        )
        project.task = project.ask("worker", "echo new > new.txt").id
        project.write("protocols/mine.yaml", "steps: {only: {run: 'true'}}")
        project.flow_run = project.client.runs.wait(project.client.runs.start("mine", "x").id).id
        project.kill_supervisor()
        yield project


def offered(project, *lines):
    """What fish would offer at the end of each line."""
    require("fish")
    script = "cockpit completion fish | source; for line in $argv; complete -C $line; echo =; end"
    command = ["fish", "--no-config", "-c", script, *lines]
    done = subprocess.run(
        command, cwd=project.root, env=project.env, capture_output=True, text=True
    )
    assert done.stderr == ""
    answers = f"\n{done.stdout}".split("\n=")[:-1]
    return [{row.split("\t")[0] for row in each.splitlines() if row} for each in answers]


def test_fish_knows_the_names_and_starts_no_supervisor(used):
    before = used.processes()
    expected = {
        "cockpit sta": {"status"},
        "cockpit send ": {"cat", "cat-1", "cat-2", "worker"},
        "cockpit peek s": {"shell"},
        "cockpit show ": {used.task, used.flow_run},
        "cockpit approve ": {used.flow_run},
        "cockpit merge ": {used.task},
        "cockpit run mi": {"mine"},
        "cockpit run debate x --with pro=w": {"pro=worker"},
        "cockpit up fu": {"full"},
        "cockpit up not": {"notes.txt"},
    }
    assert offered(used, *expected) == list(expected.values())
    assert set(used.processes()) <= set(before)


def test_it_knows_the_models_and_is_silent_about_what_is_wrong(project):
    project.layout({"name": "shell"}, models={"cheap": {"model": "ollama_chat/small"}})
    project.write("broken/cockpit.yaml", "tabs: [")
    lines = ["ask ", "-C broken ask ", "-C nowhere send ", "show ", "stauts x"]
    assert offered(project, *(f"cockpit {line}" for line in lines)) == [{"cheap"}, *[set()] * 4]
    assert not project.paths.state.exists()


def test_tab_completes_in_bash(used):
    start = used.home / "start.sh"
    start.write_text(used.run("completion", "bash").stdout + "\nPS1='ready> '")
    with Terminal(["bash", "--rcfile", start], used.env, used.root) as terminal:
        terminal.wait_for("ready>")
        terminal.type("cockpit se\two\t")
        terminal.wait_for("ready> cockpit send worker")
