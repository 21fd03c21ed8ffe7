"""Claude Code in a team: the gate, what needs no approval, and its role. No proxy runs."""

import json

import psutil
import pytest

from cockpit.agents.claude import ClaudeCode
from cockpit.core.plan import PanePlan, Role
from cockpit.demo.model import Reply
from tests.harness import Model, Project, token, wait_for
from tests.harness.agents import CLAUDE

pytestmark = pytest.mark.xdist_group("claude-team")

CHECK = """test -f notes.txt && sh tool.sh 'a && (b)' *.txt 2>&1 | sh tool.sh "\\d" """.strip()
SUBAGENT = "---\nname: reader\ntools: Read, Bash\nmodel: chosen-by-role\n---\nROLE: only read.\n"


def bash(command):
    return Reply(tool="Bash", arguments={"command": command})


def write(path):
    return Reply(tool="Write", arguments={"file_path": str(path), "content": "written\n"})


class Team:
    def __init__(self, project, model):
        self.project, self.model = project, model

    def tree(self, pane):
        return self.project.paths.worktrees / pane

    def results(self, pane, *calls):
        """What the tools returned to the model, in a turn that needed no human."""
        self.model.on(mark := token(), *calls, "Finished.")
        task = self.project.client.send(pane, mark)

        def has_ended():
            assert self.project.pane(pane).state != "blocked"
            return self.project.client.show(task.id).state.final

        wait_for(has_ended, "the task to end")
        return self.told(mark)[-len(calls) :]

    def told(self, mark):
        last = [r for r in self.model.requests if r.tools and mark in r.conversation][-1]
        return [text for role, text in last.messages if role == "tool"]

    def asks_about(self, pane, call):
        self.model.on(mark := token(), call, "Finished.")
        task = self.project.client.send(pane, mark)
        self.project.wait_for_state(pane, "blocked")
        self.project.client.cancel(task.id)

    def request(self, pane):
        assert self.project.ask(pane, mark := token()).state == "done"
        return self.model.asked(mark)[0]


@pytest.fixture(scope="module")
def team():
    with Model() as model, Project("it's (a) [project]") as project:
        project.write(".claude/settings.json", '{"disableAllHooks": true}')
        project.write("tool.sh", 'echo "ran with $*"\n')
        project.write("a.ipynb", '{"cells": [], "metadata": {}, "nbformat": 4}')
        project.write("reader.md", SUBAGENT)
        project.git("add", ".")
        project.git("commit", "-m", "More")
        own_prompt = ["--append-system-prompt-file", str(project.write("own.txt", "OWN PROMPT"))]
        project.up(
            CLAUDE.own_login(project, model, name="lead", role="orchestrator", allow=["sh"]),
            CLAUDE.own_login(
                project, model, name="worker", worktree=True, check=CHECK, allow=["sh tool.sh more"]
            ),
            CLAUDE.own_login(project, model, name="reader", role="reader.md", args=own_prompt),
        )
        yield Team(project, model)


def test_an_orchestrator_has_cockpits_tools_at_once_and_needs_no_approval(team):
    calls = Reply(tool="mcp__cockpit__peek", arguments={"pane": "reader"}), bash("cockpit status")
    read = Reply(tool="Read", arguments={"file_path": str(team.tree("worker") / "notes.txt")})
    screen, status, notes = team.results("lead", *calls, read)
    assert "Claude Code" in screen and "reader" in status and "first note" in notes
    assert "mcp__cockpit__send" in next(r.tools for r in team.model.requests if r.tools)


def test_edits_are_gated_although_the_repository_disables_hooks(team):
    tree = team.tree("lead")
    notebook = {"notebook_path": str(tree / "a.ipynb"), "new_source": "", "edit_mode": "insert"}
    edit = {"file_path": str(tree / "notes.txt"), "old_string": "first", "new_string": "second"}
    *denials, allowed = team.results(
        "lead",
        Reply(tool="Read", arguments={"file_path": notebook["notebook_path"]}),
        Reply(tool="Read", arguments={"file_path": edit["file_path"]}),
        Reply(tool="NotebookEdit", arguments=notebook | {"cell_type": "code"}),
        Reply(tool="Edit", arguments=edit),
        write(team.project.root / "plan.md"),
        write(tree / "plan.md"),
    )[2:]
    assert all("Denied: " in told and "cockpit send" in told for told in denials), denials
    assert "Denied" not in allowed and (tree / "plan.md").exists()


def test_a_subagent_is_gated_with_the_supervisor_down(team):
    project, model = team.project, team.model
    job = {"description": "Fix", "prompt": (inner := token()), "subagent_type": "general-purpose"}
    model.on(inner, write(team.tree("lead") / "fix.py"), "Stopped.")
    model.on(mark := token(), Reply(tool="Agent", arguments=job), "Finished.")
    release = model.hold(inner)
    task = project.client.send("lead", mark)
    model.wait_until_asked(inner)
    project.kill_supervisor()
    release.set()
    assert "Denied: fix.py" in wait_for(lambda: team.told(inner), "the tool's result")[0]
    assert project.wait(task).state == "done"
    with project.client.ledger() as ledger:
        assert "gate.denied" in [e.kind for e in ledger.events(task.shift) if e.task == task.id]


@pytest.mark.parametrize("code", [0, 1])
def test_a_command_that_changes_the_users_checkout_is_told_so(team, code):
    stray, script = team.project.root / f"stray{code}", team.project.scratch / "stray.sh"
    script.write_text(f'echo stray > "{stray}"; exit {code}')
    team.results("lead", bash(f"sh {script}"))
    last = [request for request in team.model.requests if request.tools][-1]
    assert f": {stray.name}. That is recorded" in json.dumps(last.body)
    stray.unlink()


def test_the_check_the_allowed_commands_and_its_own_files_need_no_approval(team):
    calls = bash(CHECK), bash("sh tool.sh more"), bash("sh tool.sh more --and this")
    check, bare, more, _ = team.results("worker", *calls, write(team.tree("worker") / "new.py"))
    assert ("ran with \\d" in check, "with more" in bare, "--and this" in more) == (True,) * 3


def test_all_else_needs_approval(team):
    team.asks_about("worker", bash("sh tool.sh 'a && (b)' other.txt"))
    team.asks_about("worker", write(team.project.root / "new.py"))


def test_a_subagent_file_gives_the_tools_the_model_and_the_prompt_also_when_resumed(team):
    first = team.request("reader")
    team.project.write("own.txt", "OWN PROMPT, CHANGED")
    team.project.client.restart("reader")
    resumed = team.request("reader")
    assert len(resumed.messages) > len(first.messages)
    for request in (first, resumed):
        assert set(request.tools) - {"DeferredToolPlaceholder"} == {"Bash", "Read"}
        assert request.body["model"] == "chosen-by-role"
        system = json.dumps(request.body["system"])
        assert "ROLE: only read." in system and "OWN PROMPT" in system
    assert "CHANGED" in system


def test_a_worktree_pane_has_the_users_local_mode_and_the_layouts_servers(project, model):
    project.write(".claude/settings.local.json", '{"permissions": {"defaultMode": "acceptEdits"}}')
    got = project.scratch / "got"
    server = {"command": ["sh", "-c", f"echo $KEY > {got}; exec cat"], "env": {"KEY": "s3cret"}}
    project.up(CLAUDE.own_login(project, model, worktree=True, mcp={"mine": server}))
    project.wait_for_screen("claude", "accept edits on")
    wait_for(lambda: got.exists() and got.read_text() == "s3cret\n", "the server to start")
    assert "s3cret" not in str(psutil.Process(project.pane("claude").pid).cmdline())


def test_what_it_cannot_apply_of_a_role_is_named():
    def unapplied(tools, **keys):
        role = Role(tools=tools, model="haiku")
        return ClaudeCode.unapplied(PanePlan("pane", "tab", "/", role=role, **keys))

    assert unapplied(["Read"]) == []
    assert unapplied(["Read"], model="proxied") == ["model"]
    assert unapplied(["Read"], args=["--model=opus", "--tools", "Bash"]) == ["tools", "model"]
    assert unapplied(["Bash(ls *)", "mcp__x__y"]) == ["limits within a tool", "choice of MCP tools"]


def test_an_outage_and_a_usage_limit_use_up_no_repair(project, model):
    project.up(CLAUDE.own_login(project, model, worktree=True), check="[ ! -e bad ] || ls mended")
    tree = project.paths.worktrees / "claude"
    limit = Reply("Usage limit reached. Try again in 1s.", status=429)
    troubles = Reply("Internal server error", status=500), limit
    model.on(
        mark := token(), write(tree / "bad"), "Done.", *troubles, write(tree / "mended"), "Ok."
    )
    task = project.ask("claude", mark)
    assert (task.verdict, task.repairs) == ("complete", 1)
    assert [turn.again for turn in project.client.turns(task.id)] == [0, 1, 1, 0]
