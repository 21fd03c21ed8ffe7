"""A task's limits: the addresses that it may use, its `writes`, and the redaction of its files."""

import pytest

from cockpit.core.addresses import is_among
from cockpit.core.secrets import Redactor
from cockpit.gate.addresses import in_shell
from cockpit.worktrees import Redaction
from tests.harness import Model, Project, token
from tests.harness.agents import CLAUDE
from tests.harness.repository import ASIDE
from tests.harness.site import Site
from tests.harness.team import events, script_pane, worktree
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("confinement")

KEY = "ghp_" + "a1B2" * 9
TARGETS = ["localhost:8000", "https://App.test/login", "db.test:5432", "web.test:443"]
# These lines are only read, and never run.
ON_TARGET = [
    "curl -sS -o out.json -H 'From: a@b.test' --max-time 5 127.0.0.1:8000/a?b=c 2>err.log",
    "curl -X POST 'http://[::1]:8000' -d a.b && curl HTTP://user:pw@APP.TEST.:9/x https://web.test",
    'curl "$BASE/x" "http://$HOST:1/" http://localhost:$PORT/ http://localhost:$(cat port)/',
    """python -c "post('http://localhost:8000',json={'to':'a@b.test'})" """,
    r"""printf 'http://localhost:8000\n'; echo "{\"at\": \"http://app.test\"}" """,
    "psql -h db.test -U me shop; psql -h /tmp; psql postgresql://me@db.test/shop sqlite:///a.db",
    "ssh -i key.pem me@app.test ls -p 1; scp a.txt app.test:b; nc -zw 1 db.test 5432; nc -l 9",
    "wget -qO- app.test; ping -c 1 db.test; mysql -phunter2 -h app.test; cat file:///a",
    "grep -r curl src.d; echo ssh other.test; which curl wget; grep 'https://[a-z]*' a",
    "# see https://other.test, isn't it\nls",
    "apply_patch <<'E'\n*** Begin Patch\n*** Add File: a\n+https://other.test\n*** End Patch\nE",
]
OFF_TARGET = {
    "curl http://localhost:8001/": "http://localhost:8001",
    "curl http://localhost": "http://localhost",
    "curl http://web.test": "http://web.test",
    "open https://app.test.evil.test": "https://app.test.evil.test",
    "open https://app.test%2eevil.test": "https://app.test%2eevil.test",
    "open https://myapp.test": "https://myapp.test",
    "open https://app.test:1@evil.test": "https://app.test:1@evil.test",
    "open 'https://evil.test#@app.test'": "https://evil.test",
    r"open 'https://evil.test\@app.test'": r"https://evil.test\@app.test",
    'open "https://app.test".evil.test': "https://app.test.evil.test",
    "open https://$STAGE.evil.test": "https://$STAGE.evil.test",
    "open http://evil.test:$PORT": "http://evil.test:*",
    "DB=redis://[::2] make": "redis://[::2]",
    "python <<E\nprint(1) # it's\nget('ws://evil.test')\nE": "ws://evil.test",
    "cd a\nA=1 timeout 5 /bin/curl 2>/dev/null --silent \\\n evil.test/x": "evil.test:80",
    "curl -x evil.test:3128 app.test": "evil.test:3128",
    'echo "$(wget -q evil.test)"': "evil.test:80",
    "bash -lc 'ls | ssh -p 2 app.test@evil.test ls'": "app.test@evil.test:2",
    "scp a.txt evil.test:b": "evil.test:22",
    "if nc -z localhost 22; then :; fi": "localhost:22",
    "psql --host=db.test -p5433": "db.test:5433",
    "redis-cli -h evil.test ping": "evil.test:6379",
    "apply_patch '*** Begin Patch\n*** End Patch'; ping evil.test": "evil.test:*",
}


def test_what_a_command_is_seen_to_address():
    def outside(line):
        return [address for address in in_shell(line) if not is_among(address, TARGETS)]

    assert {line: outside(line) for line in ON_TARGET} == {line: [] for line in ON_TARGET}
    assert {line: outside(line) for line in OFF_TARGET} == {k: [v] for k, v in OFF_TARGET.items()}


def redacting(scene, script, **options):
    redaction = Redaction(lambda path: path.endswith(".log"), Redactor())
    return scene.task(script, redaction=redaction, **options)


@pytest.mark.parametrize(
    "then",
    [
        "git add .",
        "git add .; git commit -qm mine; git checkout -q --detach main",
        "git add .; git commit -qm mine; echo '[redacted] 1' > a.log; git commit -qam hidden",
        f"echo '[redacted] 1' > a.log; git add .; git commit -qm 'found {KEY}'",
    ],
    ids=["staged", "committed", "in history", "in a message"],
)
def test_a_secret_is_in_no_commit(scene, then):
    script = f"echo '{KEY} 1' > a.log; echo x > a.py; {then}"
    _, saved = redacting(scene, script, permitted=lambda path: path != "a.py")
    assert (saved.files, saved.set_aside) == (["a.log"], ["a.py"])
    assert scene.sh("git show task:a.log") == "[redacted] 1"
    assert KEY not in scene.sh(f"git log -p task {ASIDE}")


def test_redaction_changes_nothing_else(scene):
    (theirs := scene.folder / "theirs").write_text(KEY)
    tree, _ = redacting(
        scene,
        f"echo fine > fine.log; git add .; git commit -qm mine; echo {KEY} > other.txt\n"
        rf"printf '\0 {KEY}' > binary.log; printf '\351 {KEY}\r\n' > odd.log; chmod 555 odd.log"
        f"\nln -s '{theirs}' link.log",
    )
    assert (tree.path / "odd.log").read_bytes() == b"\xe9 [redacted]\r\n"
    assert scene.sh("git ls-tree task odd.log").startswith("100755")
    assert scene.sh("git grep -l ghp_ task").split() == ["task:binary.log", "task:other.txt"]
    assert theirs.read_text() == KEY
    assert "mine" in scene.sh("git log --format=%s task")


def test_a_target_that_is_no_address_is_refused():
    with Project() as project:
        project.layout({"name": "shell"}, test_targets=["localhost", "*.test"])
        assert "'*.test' is no test target" in project.run("up", "-d", code=2).stderr


@pytest.fixture(scope="module")
def team():
    with Model() as model, Site() as target, Project() as project:
        project.write("protocols/witness.md", "---\nredacts: [findings/]\n---\nTake notes.")
        project.write("protocols/tester.md", "---\nwrites: [tests/]\n---\nWrite tests.")
        project.write("protocols/mine.yaml", 'steps: {test: {role: tester, text: "{{ goal }}"}}')
        project.up(
            CLAUDE.own_login(project, model, worktree=True, allow=["git ls-remote"]),
            script_pane(project, "sh", worktree=True, role="witness"),
            test_targets=[target.url],
            roles={"tester": "claude"},
        )
        yield project, model, target


def test_a_roles_files_are_redacted_and_a_pane_without_writes_is_not_gated(team):
    project, *_ = team
    outside = project.root / "outside.txt"
    script = f"mkdir findings; echo {KEY} | tee findings/a.md > b.md; touch '{outside}'"
    task = project.ask("sh", script)
    assert project.git("show", f"{task.branch}:findings/a.md") == "[redacted]\n"
    assert project.git("show", f"{task.branch}:b.md") == f"{KEY}\n"
    assert outside.exists() and not events(project, "gate.outside")
    waive = ("waive", "why", "--pane", "sh", "--paths", "a", "--note", "b")
    assert "needs no waiver" in project.run(*waive, code=2).stderr


def test_the_limits_of_a_flows_task_hold_before_the_call_and_end_with_it(team):
    project, model, _ = team
    edits = CLAUDE.writes("app.py", "no\n"), CLAUDE.writes("tests/a.py", "yes\n")
    model.on(mark := token(), *edits, "Verdict: done")
    run = project.client.runs.wait(project.client.runs.start("mine", mark).id, PATIENCE)
    task = project.client.show(run.steps[0].task)
    assert [event.detail for event in events(project, "gate.denied", task)] == ["app.py"]
    assert any("this task you may change only: tests/" in r.conversation for r in model.requests)
    assert project.git("diff", "--name-only", task.base, task.commit) == "tests/a.py\n"
    assert not events(project, "gate.violation")

    with Site() as other:
        model.on(mark := token(), edits[0], CLAUDE.runs(other.visit), "Verdict: done")
        assert project.ask("claude", mark).commit
        assert other.connections and (worktree(project, "claude") / "app.py").exists()
