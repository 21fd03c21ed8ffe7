"""A retro's proposal: shown as a diff, applied by the human alone, in force after a restart."""

import re

import pytest

from cockpit.core.errors import BadInput, CockpitError
from cockpit.core.paths import shipped
from cockpit.layout import load_plan
from cockpit.observer.retro import RoleFile
from tests.harness import Project, Terminal

SHIPPED = (shipped("protocols") / "orchestrator.md").read_text()
RULE = "Name a test in every task."
BETTER = SHIPPED.replace('["*.md"]', '["*.md", "*.txt"]') + f"{RULE}\n"


def lead(script="cat", **keys):
    command = ["sh", "-c", script]
    return {"name": "lead", "agent": "exec", "command": command, "role": "orchestrator", **keys}


def propose(project, protocol, ending="END PROTOCOL"):
    answer = f"Tasks were vague.\nBEGIN PROTOCOL\n{protocol}{ending}\n"
    (project.scratch / "next").write_text(f"cat <<'EOF'\n{answer}EOF\n")


def ask(project):
    return project.wait(project.client.observer.retro()).id


def order(project, script):
    """Have the orchestrator run this, and return what it was told and what it printed."""
    (project.scratch / "next").write_text(script)
    task = project.ask("lead", "Go")
    return (project.scratch / "told").read_text(), task


@pytest.fixture(scope="module")
def shared():
    with Project() as project:
        project.up(lead(f"cat > {project.scratch}/told; . {project.scratch}/next"))
        yield project


@pytest.fixture
def team(shared):
    yield shared
    (shared.root / "protocols/orchestrator.md").unlink(missing_ok=True)


def test_it_is_applied_only_when_the_human_approves_and_holds_after_a_restart(team):
    copy = team.root / "protocols/orchestrator.md"
    order(team, "echo Done")
    propose(team, BETTER)
    shown = team.run("retro")
    told = (team.scratch / "told").read_text()
    assert "Done: 1 of 1" in told and "hidden-mechanism" in told
    assert f"\n+{RULE}\n" in shown.stdout and "what lead may do: writes" in shown.stdout
    task = re.search(r"cockpit retro --apply (\w+)", shown.stderr)[1]
    refused = order(team, f"cockpit retro --apply {task} 2>&1; echo exit $?")[1].answer
    assert "the human's alone" in refused and "exit 5" in refused and not copy.exists()

    for key, outcome in (("", "Nothing has been changed"), ("y", "cockpit restart lead")):
        assert not copy.exists()
        with Terminal(["cockpit", "retro", "--show", task], team.env, team.root) as terminal:
            terminal.wait_for("[y/N]")
            terminal.type(f"{key}\r")
            terminal.wait_for(outcome)
    assert (copy.read_text(), (shipped("protocols") / copy.name).read_text()) == (BETTER, SHIPPED)

    told, before = order(team, "echo 1 > new.txt")
    assert RULE not in told and not before.commit
    team.client.restart("lead")
    told, after = order(team, "echo 2 > new.txt")
    assert RULE in told and after.commit
    team.kill_supervisor()
    assert order(team, "echo 3 > new.txt")[1].commit
    assert team.client.report()["delegation"]["received"] == 5


@pytest.mark.parametrize(
    ("protocol", "ending", "cause"),
    [
        (SHIPPED.replace("delegates: true", "delegates: [", 1), "END PROTOCOL", "orchestrator.md"),
        ("Do it all yourself.\n", "END PROTOCOL", "changes `delegates`"),
        (f"{SHIPPED}Be\u202e good.\n", "END PROTOCOL", "a diff would not show"),
        (BETTER, "", "breaks off"),
    ],
    ids=["no YAML", "no front matter", "hidden text", "cut short"],
)
def test_a_proposal_that_is_no_sound_role_is_refused(team, protocol, ending, cause):
    propose(team, protocol, ending)
    with pytest.raises(CockpitError, match=f"(?s)refused: .*{cause}"):
        team.client.observer.proposal(ask(team), apply=True)
    assert not (team.root / "protocols/orchestrator.md").exists()


def test_the_humans_own_edit_is_neither_overwritten_nor_half_applied(team):
    propose(team, BETTER)
    task = ask(team)
    copy = team.write("protocols/orchestrator.md", f"{SHIPPED}Mine.\n")
    with pytest.raises(CockpitError, match="has changed since"):
        team.client.observer.proposal(task, apply=True)
    assert copy.read_text().endswith("Mine.\n")

    copy.write_text("It delegates no more.\n")
    running = team.pane("lead").pid
    with pytest.raises(BadInput, match="fixed for a shift"):
        team.client.restart("lead")
    assert team.pane("lead").pid == running


def test_it_is_about_the_users_own_role_file_and_never_a_shipped_one(project):
    def protocol(*role):
        project.layout(lead(role=list(role)))
        return RoleFile.of(load_plan(project.root).panes[0], project.root)

    mine = project.write("MINE.md", "Be brief.\n")
    assert protocol("./MINE.md", "orchestrator").target == mine
    assert (
        protocol("architect", "orchestrator").target == project.root / "protocols/orchestrator.md"
    )
    with pytest.raises(BadInput, match="never changes"):
        protocol(str(shipped("protocols") / "orchestrator.md"))
