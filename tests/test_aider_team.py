"""aider in a worktree of a project that would get in its way. No proxy runs."""

import pytest

from tests.harness import Model, Project, token, wait_for
from tests.harness.agents import AIDER
from tests.harness.agents.aider import edit

pytestmark = pytest.mark.xdist_group("aider-team")


@pytest.fixture(scope="module")
def shift():
    with Model() as model, Project() as project:
        project.write(".aider.conf.yml", "read: HOUSE.md\nauto-test: true\ntest-cmd: 'false'\n")
        project.write("HOUSE.md", "House rules.\n")
        project.write("role.md", "ROLE: never mind closed.py.\n")
        project.write("closed.py", "closed = True\n")
        project.write("old.py", "content of old\n")
        project.write("src/configargparse.py", "raise SystemExit('the project shadows aider')\n")
        project.git("add", ".")
        project.git("commit", "-m", "More")
        # As an editable install of the project has it.
        project.write("../venv/pyvenv.cfg", "")
        project.write("../venv/bin/activate", "")
        project.write("../venv/lib/python3.11/site-packages/own.pth", f"{project.root}/src\n")
        project.env["VIRTUAL_ENV"] = str(project.scratch / "venv")
        project.up(AIDER.own_login(project, model, role="role.md", writes=["new*.py", "old.py"]))
        yield project, model


def ask(shift, text, *replies):
    project, model = shift
    model.on(mark := token(), *replies or ["Done."])
    assert (task := project.ask("aider", f"{text} {mark}")).state == "done"
    return task, model.asked(mark)[0].conversation


def test_each_task_has_the_role_and_the_users_reading_but_nothing_of_the_last(shift):
    first, seen = ask(shift, "FIRST, on old.py", edit("old.py", "broken (\n"))
    assert first.commit and "content of old" in seen and "closed = True" not in seen
    _, seen = ask(shift, "SECOND")
    assert "ROLE: never mind" in seen and "House rules." in seen
    assert "FIRST" not in seen and "content of old" not in seen
    shift[0].client.restart("aider")
    _, seen = ask(shift, "THIRD")
    assert "ROLE: never mind" in seen and "FIRST" not in seen and "SECOND" not in seen


def test_it_sees_the_files_of_the_branch_that_it_is_put_on(shift):
    project, _ = shift
    ask(shift, "Make one", edit("new_unmerged.py", "unmerged = True\n"))
    project.write("arrived.py", "arrived = True\n")
    project.git("rm", "-q", "old.py")
    project.git("add", "arrived.py")
    project.git("commit", "-m", "Move on")
    _, seen = ask(shift, "See arrived.py, old.py and new_unmerged.py")
    assert "arrived = True" in seen and "content of old" not in seen and "unmerged =" not in seen


def test_being_told_of_a_violation_leaves_it_at_no_question(shift):
    project, _ = shift
    changes = edit("closed.py", "closed = False\n") + edit("other.py", "other = 1\n")
    task, _ = ask(shift, "Go", changes, changes, "Verdict: complete")
    assert "closed.py" in project.client.turns(task.id)[-1].text
    assert (project.paths.worktrees / "aider/closed.py").read_text() == "closed = True\n"
    project.wait_for_state("aider", "idle")


def test_a_file_of_its_last_task_can_be_made_again_or_named(shift):
    for _ in range(2):
        assert ask(shift, "Go", edit("new_twice.py", "twice = True\n"))[0].commit
    assert not ask(shift, "Do not make new_twice.py")[0].commit


def test_the_same_prompt_typed_twice_is_two_tasks(shift):
    project, model = shift
    prompt = f"again {token()}"
    for count in (1, 2):
        project.wait_for_state("aider", "idle")
        project.client.keys("aider", prompt, "Enter")
        wait_for(
            lambda count=count: (
                [t.state for t in project.client.tasks() if t.text == prompt] == ["done"] * count
            ),
            "the typed task",
        )
    assert len(model.asked(prompt)) == 2
