"""Tasks in worktrees: their branches, checks, repairs and escalation, and the way to a merge."""

from pathlib import Path

import pytest

from cockpit.core.records import new_id
from tests.harness import Project, wait_for
from tests.harness.team import Latch, events, heard, script_pane, worktree

pytestmark = pytest.mark.xdist_group("task branches")

CHECK = 'echo "checked $(ls -d bad* 2>/dev/null)"; touch made-by-check; sh ./extra && ! ls bad*'
SHELL = {"agent": "repl", "command": ["sh"], "env": {"PS1": "ok> "}, "prompt": "ok> $"}


@pytest.fixture(scope="module")
def shared():
    with Project("it's a project") as project:
        project.write("extra", "")
        project.write("deps.txt", "one\n")
        project.write(".gitignore", ".env\ninstalled\n")
        project.write(".worktreeinclude", ".env\n")
        project.write(".env", "PRIVATE=1\n")
        (project.root / "empty").mkdir()
        project.write("install", "")
        project.layout(
            script_pane(project, "w", count=2, worktree=True, escalate_to="senior"),
            script_pane(project, "senior", worktree=True, timeout=600),
            script_pane(project, "shared", check="! ls wrong*"),
            script_pane(project, "local", check="sh installed"),
            script_pane(project, "nested", worktree=True, cwd="empty"),
            {"name": "typed", "worktree": True, "escalate_to": "senior", **SHELL},
            check=CHECK,
            setup="cat deps.txt >>installed; sh ./install",
            setup_files=["deps.txt", "install"],
        )
        project.git("add", ".")
        project.git("commit", "-m", "Set up")
        project.up()
        yield project


@pytest.fixture
def project(shared):
    start = head(shared)
    yield shared
    shared.git("checkout", "-qf", "main")
    shared.git("reset", "-q", "--hard", start)
    shared.git("clean", "-fdq", "--exclude=empty")


def head(project, ref="HEAD"):
    return project.git("rev-parse", ref).strip()


def commit(project, name, text):
    project.write(name, text)
    project.git("add", name)
    project.git("commit", "-m", f"Change {name}")


def branches(project):
    return project.git("branch", "--format=%(refname:short)").split()


def changed(project, task):
    return project.git("diff", "--name-only", f"main...{task.branch}").split()


def type_in(project, pane, line):
    project.wait_for_screen(pane, "ok>")
    (script := project.scratch / "typed.sh").write_text(line)
    project.client.keys(pane, f"sh {script}", "Enter")


def test_a_task_ends_as_a_checked_commit_and_is_merged(project):
    commit(project, "latest.txt", "latest\n")
    before = head(project)
    task = project.ask("w", "cat latest.txt .env >new.txt; git branch --show-current")
    assert (task.state, task.verdict, task.answer) == ("done", "complete", task.branch)
    assert head(project, f"{task.branch}^") == before == head(project)
    assert project.git("show", "--name-only", "--format=", task.branch).split() == ["new.txt"]
    assert "+latest" in project.run("diff", task.id).stdout
    trial = Path(project.run("path", task.id).stdout.strip())
    assert (trial / "new.txt").exists() and (trial / "installed").exists()
    assert project.json("show", task.id, cwd=trial)["branch"] == task.branch

    assert "The check passed" in project.run("merge", task.id).stdout
    assert (project.root / "new.txt").read_text() == "latest\nPRIVATE=1\n"
    assert project.git("status", "--porcelain") == ""
    assert task.branch not in branches(project) and not trial.exists()
    assert "already" in project.run("merge", task.id).stdout
    assert "+latest" in project.run("diff", task.id).stdout


def test_a_claim_can_lower_a_verdict_and_never_raise_it(project):
    said = "echo '**Verdict:** {}'; echo 'Evidence: ran it'; echo 'Open: the docs'"
    partial = project.ask("w", f"touch half; {said.format('partial')}")
    assert (partial.verdict, partial.evidence) == ("partial", "ran it")
    assert partial.open_points == "the docs"
    idle = project.ask("w", "true")
    assert (idle.verdict, idle.note, idle.branch) == ("unverified", "it changed no files", None)
    assert "changed nothing" in project.run("merge", idle.id, code=2).stderr
    assert f"cockpit/{idle.id}" not in branches(project)


def test_a_failed_check_goes_back_with_its_output(project):
    task = project.ask("w-1", "if [ -e bad-1 ]; then mv bad-1 good; else touch bad-1; fi")
    assert (task.verdict, task.repairs, task.pane) == ("complete", 1, "w-1")
    assert "# checked bad-1" in heard(project, "w-1")
    assert project.git("diff", "--name-only", f"main...{task.branch}").split() == ["good"]


def test_after_two_repairs_it_escalates_with_its_history_and_keeps_its_id(project):
    script = '[ $COCKPIT_PANE = senior ] && mv bad-2 mended || { touch bad-2; echo "I tried"; }'
    task = project.ask("w", script)
    assert (task.verdict, task.pane, task.repairs, task.escalations) == ("complete", "senior", 2, 1)
    kinds = [turn.kind for turn in project.client.turns(task.id)]
    assert kinds == ["task", "repair", "repair", "escalation"]
    assert len(events(project, "check.failed", task)) == 3
    assert heard(project, "senior").count("# I tried") == 3
    assert "Turn 4: escalation, to senior" in project.run("show", task.id, "--turns").stdout


def test_with_nowhere_to_go_it_fails_and_its_branch_is_kept(project):
    failed = project.json("send", "senior", "touch bad-3; echo Verdict: complete", "--wait", code=1)
    assert (failed["state"], failed["verdict"], failed["repairs"]) == ("failed", None, 2)
    assert "checked bad-3" in failed["error"]
    before = head(project)
    assert "checked bad-3" in project.run("merge", failed["id"], code=1).stderr
    assert head(project) == before and failed["branch"] in branches(project)
    ref = project.json("discard", failed["id"])["saved_as"]
    assert failed["branch"] not in branches(project)
    assert "bad-3" in project.git("ls-tree", ref)


def test_blocked_escalates_at_once(project):
    task = project.ask("w", "echo 'Verdict: blocked'; echo 'Open: no idea'")
    assert (task.state, task.verdict, task.pane) == ("failed", "blocked", "senior")
    assert (task.repairs, task.escalations) == (0, 1)
    assert "blocked: no idea" in task.error


def test_a_check_that_failed_before_costs_no_repair(project):
    commit(project, "bad-4", "")
    task = project.ask("w", "touch innocent")
    assert (task.state, task.verdict, task.repairs) == ("done", "unverified", 0)
    assert "already failed" in task.note
    assert "fails on main as it is" in project.run("merge", task.id, code=1).stderr
    cure = project.ask("w", "rm bad-4")
    project.run("merge", task.id, cure.id)
    assert (project.root / "innocent").exists()


def test_a_check_sent_with_a_task_is_its_goal(project):
    script = "[ -e first ] && touch goal; touch first"
    task = project.json("send", "w", script, "--check", "test -e goal", "--wait")
    assert (task["verdict"], task["repairs"]) == ("complete", 1)


def test_a_pane_in_the_users_checkout_is_checked_there(project):
    task = project.ask("shared", "if [ -e wrong ]; then mv wrong right; else touch wrong; fi")
    assert (task.verdict, task.repairs, task.branch) == ("complete", 1, None)
    assert "right" in project.run("diff", task.id).stdout
    assert project.ask("shared", "true").note == "it changed no files"


def test_a_follow_up_continues_the_branch_and_the_next_task_does_not(project):
    first = project.ask("w", "echo one >story")
    project.ask(first.pane, "test ! -e story")
    second = project.json("send", "w", "echo two >>story", "--continue", first.id, "--wait")
    assert (second["branch"], second["pane"]) == (first.branch, first.pane)
    assert f"This continues task {first.id}" in heard(project, first.pane)
    project.run("merge", second["id"])
    assert (project.root / "story").read_text() == "one\ntwo\n"
    assert project.client.show(first.id).landed == "merged"


def test_setup_runs_again_only_when_its_files_change(project):
    before = project.ask("senior", "cat installed").answer
    assert project.ask("senior", "cat installed").answer == before
    commit(project, "deps.txt", "two\n")
    assert project.ask("senior", "cat installed").answer == f"{before}\ntwo"


def test_the_second_change_to_a_line_is_a_conflict(project):
    one, two = (project.client.send("w", f"echo {word} >notes.txt") for word in ("one", "two"))
    one, two = project.wait(one), project.wait(two)
    project.run("merge", one.id)
    assert "conflict with main in notes.txt" in project.run("merge", two.id, code=1).stderr
    assert project.git("status", "--porcelain") == "" and two.branch in branches(project)


def test_a_merge_leaves_the_users_own_work_alone(project):
    project.write("notes.txt", "mine\n")
    sent = project.run("send", "w", "cat notes.txt >seen")
    assert "will not see the uncommitted changes to notes.txt" in sent.stderr
    project.run("wait", sent.stdout.strip())
    project.run("merge", sent.stdout.strip())
    assert (project.root / "seen").read_text() == "first note\n"
    overlapping = project.ask("w", "echo theirs >notes.txt")
    assert "notes.txt" in project.run("merge", overlapping.id, code=1).stderr
    assert (project.root / "notes.txt").read_text() == "mine\n"


def test_a_task_merges_only_into_the_branch_that_it_started_from(project):
    task = project.ask("w", "touch for-main")
    project.git("checkout", "-qb", other := new_id())
    assert project.json("merge", task.id)["into"] == "main"
    assert "for-main" in project.git("ls-tree", "main")
    assert "for-main" not in project.git("ls-tree", other)


def test_a_commit_during_the_merges_check_makes_it_start_again(project):
    latch = Latch(project)
    commit(project, "extra", f"case $PWD in *.merge) {latch.line};; esac")
    merging = project.start("merge", project.ask("w", "touch theirs").id)
    latch.wait_until_reached()
    commit(project, "mine", "")
    latch.open()
    assert "done again" in merging.communicate()[1] and merging.returncode == 0
    assert (project.root / "theirs").exists() and (project.root / "mine").exists()


def test_a_cancelled_tasks_edits_are_committed_and_the_next_starts_clean(project):
    task = project.client.send("w-2", f"touch begun; {(latch := Latch(project)).line}")
    latch.wait_until_reached()
    cancelled = project.client.cancel(task.id)
    assert cancelled.state == "cancelled" and "begun" in project.git("ls-tree", cancelled.branch)
    assert project.ask("w-2", "ls begun 2>/dev/null; true").answer == ""


def test_a_check_can_be_cancelled_and_outlasts_the_supervisor(project):
    latch = Latch(project)
    task = project.client.send("senior", "touch slow", check=f"touch litter; {latch.line}")
    latch.wait_until_reached()
    assert "runs the check" in project.wait_for_state("senior", "busy", "check").reason
    assert project.client.cancel(task.id).state == "cancelled"

    latch = Latch(project)
    task = project.client.send("senior", "touch slow", check=f"touch litter; {latch.line}")
    latch.wait_until_reached()
    project.kill_supervisor()
    latch.open()
    task = project.wait(task)
    assert task.verdict == "complete" and len(project.client.turns(task.id)) == 1
    assert project.git("diff", "--name-only", f"main...{task.branch}").split() == ["slow"]


def test_a_panes_name_stands_for_its_work_outside_any_task(project):
    task = project.ask("w-1", "touch of-the-task")
    (worktree(project, "w-1") / "by-hand").write_text("by hand\n")
    assert project.ask("w-1", "ls by-hand 2>/dev/null; true").answer == ""
    assert "by-hand" in (diff := project.run("diff", "w-1").stdout) and "of-the-task" not in diff
    assert "by-hand" not in project.run("diff", task.id).stdout
    project.run("merge", "w-1")
    assert (project.root / "by-hand").exists()


def test_a_branch_that_the_user_merges_with_git_is_noticed(project):
    task = project.ask("w", "touch by-git")
    project.git("merge", "-q", task.branch)
    wait_for(lambda: project.client.show(task.id).landed == "merged", "the merge to be noticed")


def test_work_added_during_the_merges_check_stays_unmerged(project):
    latch = Latch(project)
    commit(project, "extra", f"case $PWD in *.merge) {latch.line};; esac")
    first = project.ask("w", "touch early")
    merging = project.start("merge", first.id)
    latch.wait_until_reached()
    late = project.wait(project.client.send("w", "touch late", continues=first.id))
    latch.open()
    assert "more work meanwhile" in merging.communicate()[0]
    assert (project.root / "early").exists() and changed(project, late) == ["late"]
    assert project.client.merge(late.id)["merged"] == [late.branch]


def test_an_agent_that_breaks_setup_may_repair_it(project):
    task = project.ask("w-1", "if [ -s install ]; then : >install; else echo false >install; fi")
    assert (task.verdict, task.repairs) == ("complete", 1)
    assert "could not run" in heard(project, "w-1")
    broken = project.ask("senior", "echo false >install; echo Verdict: blocked")
    project.run("restart", "senior")
    mended = project.wait(project.client.send("senior", ": >install", continues=broken.id))
    assert mended.verdict == "complete"


def test_a_check_that_needs_ignored_files_has_its_baseline_in_the_users_checkout(project):
    runs = project.scratch / "runs"
    project.write("installed", f"echo >>{runs}; ! ls broken*")
    task = project.ask("local", "if [ -e broken ]; then mv broken whole; else touch broken; fi")
    assert (task.verdict, task.repairs) == ("complete", 1)
    project.ask("local", "true")
    assert runs.read_text().count("\n") == 3  # before the task, and after each of its turns
    project.write("broken-by-hand", "")
    task = project.ask("local", "touch innocent")
    assert (task.repairs, task.note) == (0, "the check already failed before the task")


def test_a_branch_with_anothers_commits_is_left_alone(project):
    theirs = project.git("commit-tree", "-p", "HEAD", "-m", "Theirs", "HEAD^{tree}").strip()
    project.git("branch", "cockpit/nested", theirs)
    task = project.ask("nested", "touch ours")
    (worktree(project, "nested") / "by-hand").touch()
    project.client.merge(task.id, "nested")
    assert (project.root / "empty/ours").exists() and (project.root / "by-hand").exists()
    assert head(project, "cockpit/nested") == theirs


def test_a_folder_with_no_tracked_file_stays_under_its_agent(project):
    for name in ("one", "two"):
        assert changed(project, project.ask("nested", f"touch {name}")) == [f"empty/{name}"]


def test_setup_loses_no_edit_and_leaves_no_work_when_it_is_cancelled(project):
    latch = Latch(project)
    commit(project, "install", f"touch half-made-$$; {latch.line}")
    cancelled = project.client.send("w-2", "true")
    latch.wait_until_reached()
    project.client.cancel(cancelled.id)
    commit(project, "install", (latch := Latch(project)).line)
    task = project.client.send("w-2", "true")
    latch.wait_until_reached()
    (worktree(project, "w-2") / "notes.txt").write_text("by a human\n")
    latch.open()
    project.wait(task)
    assert project.git("log", "--glob=refs/cockpit/leftovers", "--oneline", "-Sby a human")
    assert project.git("log", "--branches", "--oneline", "--", "half-made-*") == ""


def test_a_merge_tells_of_all_that_it_leaves(project):
    task = project.ask("w-2", "touch tried")
    (worktree(project, "w-2") / "by-hand").touch()
    trial = str(project.client.path(task.id))
    project.git("-C", trial, "commit", "--allow-empty", "-m", "While trying it")
    project.git("checkout", "-q", task.branch)
    said = project.run("merge", task.id).stdout
    assert "tried" in project.git("ls-tree", "main")
    assert f"{task.branch} is checked out" in said and "are on cockpit/w-2" in said
    ref = said.partition("It is kept as ")[2].split()[0].rstrip(".")
    assert project.git("log", "-1", "--format=%s", ref) == "While trying it\n"


def test_a_typed_prompt_takes_no_branch_that_awaits_escalation(project):
    busy, typing = Latch(project), Latch(project)
    project.client.send("senior", busy.line)
    busy.wait_until_reached()
    (script := project.scratch / "task.sh").write_text(
        '[ $COCKPIT_PANE = senior ] || { touch first; echo "Verdict: blocked"; }'
    )
    task = project.client.send("typed", f"sh {script}")
    wait_for(lambda: project.client.show(task.id).escalations, "the escalation")
    project.wait_for_state("typed", "idle")
    type_in(project, "typed", f"touch mine; {typing.line}")
    typed = wait_for(lambda: (last := project.client.tasks()[-1]).id != task.id and last, "a task")
    typing.open()
    typed = project.wait(typed)
    busy.open()
    assert changed(project, project.wait(task)) == ["first"] and "mine" in changed(project, typed)


def test_a_follow_up_that_never_began_leaves_no_conflict(project):
    first = project.ask("w-1", "echo theirs >notes.txt")
    commit(project, "notes.txt", "mine\n")
    commit(project, "install", (latch := Latch(project)).line)
    follow_up = project.client.send("w-1", "true", continues=first.id)
    latch.wait_until_reached()
    project.client.cancel(follow_up.id)
    wait_for(lambda: head(project, first.branch) == first.commit, "the branch to be as it was")


@pytest.mark.parametrize("rebooted", [False, True])
def test_down_keeps_and_lists_all_work_and_it_can_be_merged_afterwards(rebooted):
    with Project() as project:
        project.up(script_pane(project, "w", count=2, worktree=True))
        done = project.ask("w-1", "touch finished")
        assert (done.verdict, done.note) == ("unverified", "no check ran")
        (worktree(project, "w-1") / "untracked").touch()
        running = project.client.send("w-2", f"touch begun; {(latch := Latch(project)).line}")
        latch.wait_until_reached()
        if rebooted:
            project.reboot()
        listed = project.run("down", "--force").stdout
        for name in (done.id, running.id, "w-1"):
            assert f"cockpit/{name}" in listed
            project.run("merge", name)
        assert all((project.root / name).exists() for name in ("finished", "begun", "untracked"))
        assert branches(project) == ["main"]
        wait_for(lambda: not project.processes(), "nothing to be left running")


def test_down_saves_the_work_of_a_pane_that_has_left_the_layout():
    with Project() as project:
        project.up(script_pane(project, "old", worktree=True))
        task = project.client.send("old", f"touch precious; {(latch := Latch(project)).line}")
        latch.wait_until_reached()
        project.reboot()
        project.up(script_pane(project, "new"))
        assert f"cockpit/{task.id}  old   touch precious" in project.run("down").stdout
        assert "precious" in project.git("ls-tree", f"cockpit/{task.id}")


def test_a_setup_that_fails_is_named_and_a_check_has_a_timeout():
    with Project() as project:
        project.up(
            script_pane(project, "broken", worktree=True, setup="echo no compiler; false"),
            script_pane(project, "slow", worktree=True, check="[ ! -e x ] || sleep 99"),
            check_timeout=1,
        )
        assert "no compiler" in project.wait_for_state("broken", "dead").reason
        script = "if [ -e x ]; then mv x y; else touch x; fi"
        assert project.ask("slow", script).repairs >= 1
        assert "timeout of 1 s" in heard(project, "slow")


def test_no_more_checks_run_at_once_than_the_layout_allows():
    with Project() as project:
        project.up(script_pane(project, "w", count=2, worktree=True), checks_at_once=1)
        latch, lock = Latch(project), project.scratch / "checking"
        check = f"mkdir {lock} || exit 1; {latch.line}; rmdir {lock}"
        tasks = [project.client.send(f"w-{n}", "touch x", check=check) for n in (1, 2)]
        latch.wait_until_reached()
        for n in (1, 2):
            project.wait_for_state(f"w-{n}", "busy", "runs the check")
        latch.open()
        assert [(t.verdict, t.repairs) for t in map(project.wait, tasks)] == [("complete", 0)] * 2


def test_an_empty_branch_that_a_crash_has_left_goes_and_one_with_work_stays():
    with Project() as project:
        project.up(script_pane(project, "w", worktree=True))
        empty, used = (f"cockpit/{project.ask('w', 'true').id}" for _ in range(2))
        project.wait_for_state("w", "idle")
        work = project.git("commit-tree", "-p", "main", "-m", "Mine", "main^{tree}").strip()
        for name, commit in {empty: "main", used: work, "cockpit/mine": "main"}.items():
            project.git("branch", name, commit)
        project.run("down")
        left = project.git("branch", "--format=%(refname:short)").split()
        assert sorted(left) == sorted([used, "cockpit/mine", "main"])


def test_discard_says_the_same_again_and_saves_a_branch_that_git_has_lost():
    with Project() as project:
        project.up(script_pane(project, "w", worktree=True))
        task = project.ask("w", "touch new")
        (project.root / ".git/refs/heads" / task.branch).unlink()
        outcome = project.client.discard(task.id)
        assert project.git("rev-parse", outcome["saved_as"]).strip() == task.commit
        assert project.client.discard(task.id) == outcome
