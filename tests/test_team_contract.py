"""One contract for every real coding agent as a member of a team, all in one cockpit."""

import json

import pytest

from tests.harness import Model, Project, program, token, wait_for
from tests.harness.agents import AIDER, KITS
from tests.harness.site import Site
from tests.harness.team import events

pytestmark = pytest.mark.xdist_group("team")

CODERS = [kit for kit in KITS if kit.name not in ("chat", "exec")]
WITH_TOOLS = [kit for kit in CODERS if kit.has_tools]
ODD = """Ask @notes.txt, "it's" \\n $HOME ${PATH} {env:HOME} `x` ``` 世界\t🚀 !"""
ROLE = "\n".join(f"{n:03} {ODD}" for n in range(390))
SECRET = "it's {env:HOME} $s3cret"
CHECK = "test -f notes.txt && sh say.sh checked"


class Member:
    def __init__(self, kit, project, model, name=None):
        self.kit, self.project, self.model, self.name = kit, project, model, name or kit.name
        self.worktree = project.paths.worktrees / self.name
        self.mark = None
        """Of its newest task."""

    def send(self, *replies, mark=None, **options):
        self.mark = mark or token()
        self.model.on(self.mark, *replies, "Verdict: done")
        return self.project.client.send(self.name, self.mark, **options)

    def ask(self, *replies, **options):
        task = self.project.wait(self.send(*replies, **options))
        assert task.state == "done", task.error
        return task

    @property
    def request(self):
        about = [r for r in self.model.requests if self.mark in r.conversation]
        return [r for r in about if not self.kit.is_aside(r)][-1]

    def results(self):
        return [text for role, text in self.request.messages if role == "tool"]

    def assert_briefed(self):
        where = "system" if self.kit.has_system_prompt else "user"
        assert [role for role, text in self.request.messages if ROLE in text] == [where]
        assert self.kit.OWN_INSTRUCTIONS in self.request.conversation

    def noted(self, kind, task):
        return [event.detail for event in events(self.project, kind, task)]


@pytest.fixture(scope="module")
def target():
    with Site() as site:
        yield site


@pytest.fixture(scope="module")
def team(target):
    with Model() as model, Project("it's a project") as project:
        project.write("role.md", f"---\nconfined: true\n---\n{ROLE}")
        project.write("say.sh", 'echo "said $*"\n')
        project.write("touch.sh", 'echo changed >"$1"\n')
        project.git("add", ".")
        project.git("commit", "-m", "Add scripts")
        project.env["THE_SECRET"] = SECRET
        panes = []
        for kit in CODERS:
            pane = kit.pane(project, model, role="role.md", writes=["src/"])
            command = program("echo_server", project.scratch / f"{kit.name}.secret")
            server = {"command": command, "env": {"SECRET": "$THE_SECRET"}}
            allowed = ["sh say.sh hello", "sh touch.sh", "git ls-remote"]
            tools = {"allow": allowed, "mcp": {"extra": server}}
            panes.append(pane | tools if kit.has_tools else pane)
            kit.instruct(project)
        # Each agent's other requests, such as for a title, have no tools. So have all of aider's.
        model.is_aside = lambda r: not (r.tools or ROLE in r.conversation)
        models = {"scripted": model.entry()}
        project.up(*panes, models=models, check=CHECK, test_targets=[target.address])
        yield project, model


@pytest.fixture
def member(team, kit):
    project, model = team
    for task in project.client.tasks():
        if not task.state.final:
            project.client.cancel(task.id)
    return Member(kit, project, model)


def each(kits):
    return pytest.mark.parametrize("kit", kits, ids=lambda kit: kit.name)


@each(CODERS)
def test_a_task_starts_afresh_with_its_role_and_a_follow_up_goes_on(member):
    member.ask()
    first = member.mark
    member.assert_briefed()

    task = member.ask(member.kit.writes("src/new.txt", "new\n"))
    second = member.mark
    member.assert_briefed()
    assert first not in member.request.conversation
    assert task.verdict == "complete"
    assert member.project.git("diff", "--name-only", "main", task.branch) == "src/new.txt\n"

    if not member.kit.starts_slowly:
        member.project.client.restart(member.name)
    member.ask(continues=task.id)
    member.assert_briefed()
    assert first not in member.request.conversation
    # As a turn of its own, and not as cockpit's summary of one.
    assert any(second in text and member.mark not in text for _, text in member.request.messages)


def test_a_forbidden_edit_is_denied_even_with_the_supervisor_down(team):
    project, model = team
    members = [Member(kit, project, model) for kit in WITH_TOOLS]
    tasks, releases = [], []
    for member in members:
        releases.append(model.hold(mark := token()))
        tasks.append(member.send(member.kit.writes("forbidden.txt", "no\n"), mark=mark))
    for member in members:
        model.wait_until_asked(member.mark)
    project.kill_supervisor()
    for member, release in zip(members, releases, strict=True):
        release.set()
        (denial,) = wait_for(member.results, f"{member.name}'s result")
        assert "You may change only: src/" in denial
        assert not (member.worktree / "forbidden.txt").exists()
    for member, task in zip(members, tasks, strict=True):
        assert project.wait(task).commit is None
        assert member.noted("gate.denied", task) == ["forbidden.txt"]


@each([AIDER])
def test_without_hooks_a_forbidden_edit_is_set_aside(member):
    task = member.ask(member.kit.writes("forbidden.txt", "no\n"))
    assert "You may change only: src/" in member.request.prompt
    assert task.commit is None
    assert not (member.worktree / "forbidden.txt").exists()
    assert "forbidden.txt" in member.project.git("log", "--glob=refs/cockpit/*", "--name-only")


@each(WITH_TOOLS)
def test_the_check_and_allowed_commands_run_unattended(member):
    outside = member.project.root / f"{member.name}.txt"
    commands = CHECK, "sh say.sh hello -v 'a; b'", f'sh touch.sh "{outside}"'
    task = member.ask(*map(member.kit.runs, commands))
    checked, said, _ = member.results()
    assert "said checked" in checked
    assert "said hello -v a; b" in said
    assert "changed in the user's own checkout" in member.request.prompt
    assert member.noted("gate.outside", task) == [outside.name]
    assert outside.exists()

    assert member.kit.calls("extra", "echo").tool in json.dumps(member.request.body)
    assert (member.project.scratch / f"{member.name}.secret").read_text() == SECRET
    assert not any("s3cret" in " ".join(p.cmdline()) for p in member.project.processes())


@each(WITH_TOOLS)
def test_only_the_test_targets_are_addressed(member, target):
    kit, earlier = member.kit, target.connections
    with Site() as other:
        denied = [*filter(None, [kit.runs(other.visit), kit.fetches(other.url)])]
        task = member.ask(*denied, kit.runs(target.visit), kit.writes("src/at.txt", other.url))
    assert target.connections > earlier and not other.connections
    assert all(f"you may use: {target.address}" in told for told in member.results()[: len(denied)])
    assert member.noted("gate.denied", task) == [other.url] * len(denied)
    assert other.url in member.project.git("show", f"{task.branch}:src/at.txt")


@each(WITH_TOOLS)
def test_any_other_command_is_left_to_the_human(member):
    task = member.send(member.kit.runs("sh say.sh hello && sh say.sh goodbye"))
    member.project.wait_for_state(member.name, "blocked", "permission")
    assert member.project.client.cancel(task.id).state == "cancelled"
