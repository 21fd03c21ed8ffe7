"""What is particular to aider."""

import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, Terminal, require, token, wait_for
from tests.harness.agents import AIDER
from tests.harness.agents.aider import edit
from tests.harness.agents.pictures import picture

pytestmark = pytest.mark.xdist_group("aider-files")


@pytest.fixture(scope="module")
def early(request):
    """A narrow aider in a folder of a repository that tries to reroute it, and a first task."""
    require("tmux")
    with Model() as model, Model() as decoy, Project() as project:
        wrong = f"{decoy.url}/v1"
        project.write(
            ".env", f"OPENAI_API_BASE={wrong}\nOPENAI_BASE_URL={wrong}\nOPENAI_API_KEY=x\n"
        )
        project.write(".aider.conf.yml", f"openai-api-base: {wrong}\nauto-commits: true\n")
        project.write("app/a file with a rather long name.py", "old = 1\n")
        project.git("add", "app")
        project.git("commit", "-m", "app")
        (project.home / ".gitconfig").unlink()
        project.layout(
            AIDER.pane(project, model, cwd="app"), models={"scripted": model.entry()}, mux="tmux"
        )
        with Terminal(["cockpit", "up"], project.env, project.root, 30, 20):
            wait_for(lambda: project.run("status", code=None).returncode == 0, "the shift to open")
            assert project.pane("aider").state == "starting"
            first = project.ask("aider", token())
            yield project, model, decoy, first


def test_a_task_sent_while_all_starts_waits_and_goes_through_the_proxy(early):
    _, _, decoy, first = early
    assert first.answer == f"answer to {first.text}"
    assert not decoy.requests


def test_it_creates_and_edits_its_own_files_unasked_and_commits_nothing(early):
    project, model, *_ = early
    long_name = "app/a file with a rather long name.py"
    project.write(long_name, "uncommitted = 1\n")
    # One question follows another, and aider does not log the same answer twice in a row.
    new = "".join(edit(f"app/{name}.py", "new = 1\n") for name in ("new", "second", "third"))
    model.on(mark := token(), new + edit(long_name, "old = 2\n"))
    assert project.ask("aider", mark).state == "done"
    assert (project.root / "app/third.py").read_text() == "new = 1\n"
    assert [task.sender for task in project.client.tasks() if task.text == "y"] == []
    assert (project.root / long_name).read_text() == "old = 2\n"
    assert project.git("rev-list", "--count", "HEAD") == "2\n"
    assert "[user]" not in (project.root / ".git/config").read_text()


@pytest.mark.parametrize("path", ["beside.txt", "app/link/escaped.txt"])
def test_a_file_outside_its_folder_is_the_humans_question(early, path):
    project, model, *_ = early
    if not (link := project.root / "app/link").exists():
        link.symlink_to(project.home)
    model.on(mark := token(), edit(path, "text\n"))
    task = project.client.send("aider", mark)
    assert "Create new file?" in project.wait_for_state("aider", "blocked").reason
    assert project.client.cancel(task.id).state == "cancelled"
    assert not (project.root / path).exists()


def test_any_other_question_blocks_the_pane(early):
    project, model, *_ = early
    model.on(mark := token(), edit("app/broken.py", "def (:\n"))
    task = project.client.send("aider", mark)
    project.wait_for_state("aider", "blocked", "lint")
    project.client.keys("aider", "n", "Enter")
    assert project.wait(task).state == "done"


def test_on_its_own_login_it_counts_tokens_and_turns_down_an_image_it_cannot_send(project, model):
    pane = AIDER.own_login(project, model)
    pane["args"].append("--no-stream")  # or its numbers are estimates
    project.up(pane)
    unseen = project.client.send("aider", mark := token(), attach=[picture(project, "shot.png")])
    assert project.wait(unseen).state == "interrupted"
    assert not model.asked(mark)

    model.on(mark := token(), "Show me notes.txt", Reply("Thanks.", tokens_in=20, tokens_out=2))
    release = model.hold(mark)
    task = project.client.send("aider", mark)
    model.wait_until_asked(mark)
    project.kill_supervisor()
    release.set()
    done = project.json("wait", task.id)
    assert (done["tokens_in"], done["tokens_out"], done["tokens_from"]) == (1020, 102, "agent")


def test_under_timeout_without_foreground_the_signal_and_the_cure_are_named(project, model):
    wrapped = ["sh", "-c", 'timeout 600 aider "$@"; true', "sh"]
    project.up(AIDER.own_login(project, model, command=wrapped))
    assert "--foreground" in project.wait_for_state("aider", "stopped", "SIGTTOU").reason
