"""Children and their results, who may ask for what, and the gate's comparison after a turn."""

import json

import pytest

from tests.harness import Project, lines_pane, wait_for
from tests.harness.team import Latch, events, heard, script_pane, worktree

pytestmark = pytest.mark.xdist_group("delegation")


@pytest.fixture(scope="module")
def project():
    with Project() as project:
        project.write("app.py", "original\n")
        project.write(".gitignore", "build/\n")
        project.layout(
            script_pane(project, "lead", role="orchestrator"),
            script_pane(project, "w", count=2, worktree=True),
            script_pane(project, "junior", worktree=True, escalate_to="lead"),
            script_pane(project, "tester", writes=["tests/"]),
            lines_pane(),
            {"name": "shell"},
            check="true",
        )
        project.git("add", ".")
        project.git("commit", "-m", "Set up")
        project.up()
        yield project


def exit_code(project, pane, command):
    """What the command prints when that pane's agent runs it, and how it exits."""
    *said, code = project.ask(pane, f"{command} 2>&1; echo $?").answer.split("\n")
    return int(code), "\n".join(said)


def children(project, parent):
    return [task for task in project.client.tasks() if task.parent == parent.id]


def test_the_orchestrator_is_told_its_team_and_commands(project):
    project.ask("lead", "true")
    briefing = heard(project, "lead")
    assert "- w-2: exec" in briefing and "pool w" in briefing and "cockpit merge ID" in briefing
    assert "lines" not in briefing.partition("## Your team")[2].partition("## Commands")[0]


def test_a_parent_ends_after_its_children_and_gets_each_result_once(project):
    latch = Latch(project)
    script = f"""
        cockpit wait $(cockpit send w 'echo col""lected')
        cockpit send w 'echo fir""st'; cockpit send w '{latch.line}; echo sec""ond'
    """
    parent = project.client.send("lead", script)
    wait_for(lambda: "# first" in heard(project, "lead"), "the first result")
    project.wait_for_state("lead", "idle")
    assert project.client.show(parent.id).state == "running"
    latch.open()
    assert project.wait(parent).state == "done"
    told = heard(project, "lead")
    assert [told.count(f"# {word}\n") for word in ("collected", "first", "second")] == [0, 1, 1]
    assert [(t.sender, t.state) for t in children(project, parent)] == [("lead", "done")] * 3


def test_results_that_come_while_it_works_are_batched_and_outlast_the_supervisor(project):
    latch = Latch(project)
    parent = project.client.send("lead", f"cockpit send w true; cockpit send w false; {latch.line}")
    latch.wait_until_reached()
    for child in children(project, parent):
        project.wait(child)
    project.kill_supervisor()
    latch.open()
    project.wait(parent)
    _, results = project.client.turns(parent.id)
    assert all(child.id in results.text for child in children(project, parent))


def test_results_still_come_when_the_parent_has_failed(project):
    latch = Latch(project)
    parent = project.ask("lead", f"""cockpit send w '{latch.line}; echo or""phan'; false""")
    assert parent.state == "failed"
    latch.open()
    wait_for(lambda: "# orphan" in heard(project, "lead"), "the result")


def test_cancelling_a_parent_cancels_its_children(project):
    latch = Latch(project)
    parent = project.client.send("lead", f"cockpit send w-1 '{latch.line}'; cockpit send w-1 true")
    wait_for(lambda: len(children(project, parent)) == 2, "both children")
    latch.wait_until_reached()
    assert project.client.cancel(parent.id).state == "cancelled"
    assert [project.wait(child).state for child in children(project, parent)] == ["cancelled"] * 2


def test_what_needs_the_waiters_own_pane_is_refused(project):
    assert exit_code(project, "lead", "cockpit send lead true")[0] == 5
    latch, note = Latch(project), project.scratch / "queued"
    waiting = project.client.send("lead", f"{latch.line}; cockpit wait $(cat {note}); echo $?")
    latch.wait_until_reached()
    note.write_text(project.client.send("lead", "true").id)
    latch.open()
    assert project.wait(waiting).answer == "5"
    code, said = exit_code(project, "lead", "cockpit send junior 'echo Verdict: blocked' --wait")
    assert code == 1 and "lead itself waits for this task" in said


@pytest.mark.parametrize(
    ("pane", "commands"),
    [
        ("w-1", ["send w-2 true", "merge w-2", "cancel x", "retry x"]),
        (
            "lead",
            [
                *("discard w-1", "down --force", "keys w-1 Enter", "restart w-1", "budget 99"),
                *("send w true --check true", "send lines x"),
                "waive build-config --paths x --note y --pane lead",
            ],
        ),
        ("tester", ["waive build-config --paths app.py --note y"]),
    ],
)
def test_what_is_not_an_agents_to_ask_is_refused(project, pane, commands):
    script = "\n".join(f"cockpit {command} 2>/dev/null; echo $?" for command in commands)
    assert project.ask(pane, script).answer.split() == ["5"] * len(commands)


def test_an_agent_without_its_token_is_still_not_the_human(project):
    assert exit_code(project, "w-1", "env -u COCKPIT_CALLER cockpit send w-2 true")[0] == 5


def test_the_orchestrator_merges_but_not_a_change_to_its_own_rules(project):
    work = project.ask("w", "touch delegated")
    assert project.ask("lead", f"cockpit merge {work.id} >&2; ls delegated").answer == "delegated"
    assert (project.root / "delegated").exists()
    script = "mkdir protocols; echo free >protocols/orchestrator.md; cockpit merge lead"
    code, said = exit_code(project, "lead", script)
    assert code == 5 and "the team's rules" in said
    project.run("discard", "lead")


def test_changes_outside_its_writes_are_set_aside_however_they_are_made(project):
    script = """
        sed -i s/original/edited/ app.py; git commit -qam 'Its own commit'
        python3 -c 'open("new.py", "w")'
        echo plan >PLAN.md; mkdir -p build __pycache__; touch build/out __pycache__/app.pyc
    """
    task = project.ask("lead", script)
    (violation,) = events(project, "gate.violation", task)
    assert violation.detail.startswith("app.py, new.py (saved as refs/cockpit/")
    ref = violation.detail.rpartition(" ")[2].rstrip(")")
    assert project.git("show", f"{ref}:app.py") == "edited\n"
    tree = worktree(project, "lead")
    assert (tree / "app.py").read_text() == "original\n" and not (tree / "new.py").exists()
    assert (tree / "build/out").exists()
    project.run("merge", ref, code=5)
    project.run("merge", task.id)
    assert (project.root / "PLAN.md").exists()
    assert "Its own commit" not in project.git("log", "--format=%s").split("\n")

    code, said = exit_code(
        project, "lead", "touch sly.py; git add .; git commit -qm Sly; cockpit merge lead"
    )
    assert code == 5 and "sly.py" in said and not (project.root / "sly.py").exists()


def test_a_waiver_needs_a_listed_reason_and_covers_its_paths_for_one_task(project):
    for reason in ("'I already have the context'", '"it\'s faster"'):
        code, said = exit_code(project, "lead", f"cockpit waive {reason} --paths app.py --note x")
        assert code == 5 and "hidden-mechanism" in said and "cockpit send" in said
    assert exit_code(project, "lead", "cockpit waive build-config --paths '**' --note x")[0] == 5
    script = "cockpit waive build-config --paths Makefile --note CI; touch Makefile other.py"
    task = project.ask("lead", script)
    assert [e.detail.split()[0] for e in events(project, "gate.violation", task)] == ["other.py"]
    later = project.ask("lead", "echo more >Makefile")
    assert [e.detail.split()[0] for e in events(project, "gate.violation", later)] == ["Makefile"]
    project.run("merge", "lead")
    assert (project.root / "Makefile").read_text() == ""


def test_writes_hold_any_pane_and_the_human_can_waive_them(project):
    task = project.ask("tester", "mkdir -p tests; touch tests/test_a.py; echo x >app.py")
    assert task.verdict == "partial"
    assert project.git("diff", "--name-only", f"main...{task.branch}") == "tests/test_a.py\n"
    project.run("merge", project.ask("tester", "echo x >app.py").id, code=5)
    project.run("waive", "needed", "--pane", "tester", "--paths", "app.py", "--note", "This once")
    assert project.ask("tester", "echo x >app.py").verdict == "complete"


def test_a_change_in_the_users_checkout_is_reported_and_left(project):
    task = project.ask("lead", f"echo theirs >{json.dumps(str(project.root / 'outside.py'))}")
    assert [event.detail for event in events(project, "gate.outside", task)] == ["outside.py"]
    (project.root / "outside.py").unlink()


def test_its_worktree_follows_the_users_branch_and_keeps_its_own_edits(project):
    project.ask("lead", "echo mine >NOTES.md")
    project.write("later.py", "")
    project.git("add", "later.py")
    project.git("commit", "-m", "Later")
    tree = worktree(project, "lead")
    wait_for(lambda: (tree / "later.py").exists() and (tree / "NOTES.md").exists(), "it to follow")
    assert "later.py" not in project.run("diff", "lead").stdout
    project.git("checkout", "-qb", "other")
    assert "does not see your current branch" in project.run("send", "lead", ":", "--wait").stderr
    project.git("checkout", "-q", "main")
    project.run("merge", "lead")


def test_a_layout_can_keep_merging_for_the_human_and_a_project_can_edit_the_reasons():
    with Project() as project:
        role = "---\ndelegates: true\nwrites: []\nwaivers: {typo: one letter}\n---\nLead."
        project.write("protocols/orchestrator.md", role)
        project.up(script_pane(project, "lead", role="orchestrator"), merge="human")
        assert exit_code(project, "lead", "cockpit waive build-config --paths a --note b")[0] == 5
        script = "cockpit waive typo --paths a --note b && touch a && cockpit merge lead"
        code, said = exit_code(project, "lead", script)
        assert code == 5 and "merging, in this layout" in said
        project.run("merge", "lead")
        assert (project.root / "a").exists()


def test_the_orchestrator_is_told_how_to_send_a_lost_task_again(project):
    latch = Latch(project)
    parent = project.client.send("lead", f"cockpit send w-2 '{latch.line}'")
    latch.wait_until_reached()
    project.kill(project.pane("w-2").host_pid)
    project.wait(parent)
    (child,) = children(project, parent)
    assert "Start it again: cockpit restart w-2" in project.run("status").stderr
    assert f"cockpit retry {child.id}" in project.run("show", child.id).stderr
    project.client.restart("w-2")
    assert f"cockpit retry {child.id}" in heard(project, "lead")


def test_an_agent_may_read_a_colleagues_screen_but_not_the_humans_shell(project):
    assert exit_code(project, "w-1", "cockpit peek lines") == (0, "ready>")
    assert exit_code(project, "w-1", "cockpit peek shell")[0] == 5
    project.client.keys("shell", "echo private; exit", "Enter")
    assert "private" not in project.wait_for_state("shell", "dead").reason
