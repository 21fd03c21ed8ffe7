"""`release` takes a small app with a planted bug through both teams. Only the model is scripted."""

import json
import re
from dataclasses import dataclass, field

import pytest

from cockpit.core.records import new_id
from cockpit.demo.model import Reply
from tests.harness import wait_for
from tests.harness.agents.aider import edit
from tests.harness.team import events
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("shipped flows")

GOAL = "A shop whose total is price times quantity, with a discount."
PLANTED = "def total(items):\n    return sum(price for price, quantity in items)\n"
MENDED = PLANTED.replace("sum(price", "sum(price * quantity")
DECISION, ANSWER = "1. Rates are whole percents.", "Ten percent."
SECRET = "sk-" + "a1b2" * 8
RUN = """\
mkdir -p audit/tests
export PYTEST_DISABLE_PLUGIN_AUTOLOAD=1
python -m pytest -q audit/tests -o 'python_files=*.py' --junitxml "$1"
"""
ROLE = re.compile(r"You (?:are the|are a|do the|review the) ([\w-]+(?: author)?)|You (review) work")


def a_test(name, expected):
    return f"import shop\n\ndef test_{name}():\n    assert {expected}\n"


@dataclass
class Teams:
    """The model's script, and the requests of each role."""

    fixes: bool
    questions: list = field(default_factory=list)
    asked: dict = field(default_factory=dict)

    def answer(self, request):
        if request.body["model"] == "dear" and not request.tools:
            return Reply("A title")
        said = "\n".join(text for role, text in request.messages if role == "user")
        task = said.rpartition("[end of task")[0]
        role = "".join(ROLE.findall(task)[-1]) if ROLE.search(task) else "review"
        self.asked.setdefault(role, []).append(request)
        if "taken your changes" in request.prompt:
            return Reply(self._cells(task))
        reply = getattr(self, role.replace(" ", "_"), lambda task: "Review: approve")(task)
        return Reply(reply if isinstance(reply, str) else json.dumps(reply))

    def requirements(self, task):
        criterion = {"given": "a price", "when": "it is discounted", "then": "it is lower"}
        stories = [{"title": "Discount", "criteria": [criterion]}]
        return {"stories": stories, "questions": self.questions, "needs": ["security"]}

    def architect(self, task):
        return DECISION

    def planner(self, task):
        story = {"id": "d", "title": "Add discounts", "criteria": "lower", "files": "discount.py"}
        return [story | {"tier": "routine", "speciality": "backend"}]

    def builder(self, task):
        if "Fix the bug" not in task:
            return (
                edit("discount.py", "RATE = 10\n") + "Verdict: complete\nLesson: Prices are cents."
            )
        return edit("shop.py", MENDED) if self.fixes else "Verdict: blocked"

    def scout(self, task):
        return "One Python module."

    def strategist(self, task):
        return [{"surface": s, "areas": ["totals", "refunds"]} for s in ("business", "source")]

    def hunter(self, task):
        surface = re.findall(r"on the surface (\w+)", task)[-1]
        finding = edit(f"audit/findings/{surface}.md", f"It ignores quantity. Key: {SECRET}\n")
        if surface == "source":
            return finding + edit("shop.py", MENDED) + self._cells(task)
        is_sent_back = "neither covered nor skipped" in task
        return finding + (self._cells(task) if is_sent_back else "[]")

    def triage(self, task):
        bug = {"title": "Totals ignore quantity", "severity": "high", "detail": "2 x 3 gives 2"}
        return {"bugs": [bug | {"findings": ["business.md", "source.md"]}], "rejected": []}

    def test_author(self, task):
        if "Write audit/run.sh" in task:
            return edit("audit/run.sh", RUN)
        if surface := re.findall(r"paths of the surface (\w+)", task):
            folder = "tests" if "project's own suite, in" in task else "audit/tests"
            baseline = a_test("empty", f"shop.total([]) == 0  # {new_id()}")
            return edit(f"{folder}/{surface[-1]}.py", baseline) + self._cells(task)
        # Its first try fails, but by a mistake of its own.
        function = "total" if "not by an assertion" in task else "totals"
        return edit("audit/tests/bug_1.py", a_test("bug_1", f"shop.{function}([(2, 3)]) == 6"))

    def _cells(self, task):
        states = {"totals": "covered", "refunds": "skipped"}
        cells = [
            {"area": area, "state": state, "note": f"So it is {SECRET}"}
            for area, state in states.items()
        ]
        return f"\n{json.dumps(cells)}\n"


@pytest.fixture(scope="module")
def project(stage):
    project, before = stage.project, stage.project.git("rev-parse", "HEAD").strip()
    project.write("shop.py", PLANTED)
    project.git("add", "shop.py")
    project.git("commit", "-m", "Open the shop")
    yield project
    for branch in project.git("branch", "--list", "cockpit/*", "--format=%(refname)").split():
        project.client.discard(branch.removeprefix("refs/heads/"))
    project.git("reset", "-q", "--hard", before)


@pytest.fixture(scope="module")
def unfixed(stage, project):
    stage.model.script = (teams := Teams(fixes=False, questions=["How much off?"])).answer
    run = project.client.runs.start("release", GOAL, settings={"mode": "hunt", "rounds": "1"})
    wait_for(lambda: "waits for you" in project.client.runs.show(run.id).progress, "the question")
    teams.unanswered = project.run("approve", run.id, code=2)
    project.run("approve", run.id, ANSWER)
    teams.run = project.client.runs.wait(run.id, 2 * PATIENCE)
    teams.show = lambda path: project.git("show", f"cockpit/{run.id}:{path}")
    return teams


def test_open_questions_go_to_the_human_and_only_needed_roles_run(unfixed):
    assert "asks you something" in unfixed.unanswered.stderr
    assert ANSWER in unfixed.asked["architect"][0].prompt
    assert "Your speciality is the back end" in unfixed.asked["builder"][0].conversation
    assert {"security", "adversary", "operator"} <= set(unfixed.asked)
    assert not {"exploratory", "performance", "documenter"} & set(unfixed.asked)


def test_the_audit_knows_the_goal_and_nothing_of_the_builders(unfixed):
    for role in ("scout", "strategist", "hunter", "triage", "test author", "tests"):
        for request in unfixed.asked[role]:
            assert not re.search(f"{DECISION}|{ANSWER}|Given a price", request.conversation)
    assert GOAL in unfixed.asked["hunter"][0].conversation


def test_two_hunters_report_the_bug_and_the_ledger_has_it_once_with_a_red_test(unfixed):
    (bug,) = json.loads(unfixed.show("audit/bugs.json"))["bugs"]
    assert (bug["findings"], bug["state"]) == (["business.md", "source.md"], "open")
    assert bug["was_red"] and "shop.total(" in unfixed.show("audit/tests/bug_1.py")
    assert "business, refunds: skipped by a hunter. So it is" in unfixed.show("audit/REPORT.md")


def test_an_auditors_edit_to_the_app_is_stopped_and_its_evidence_is_redacted(project, unfixed):
    assert any(event.detail.startswith("shop.py") for event in events(project, "gate.violation"))
    assert unfixed.show("shop.py") == PLANTED
    assert SECRET not in project.git("log", "-p", f"cockpit/{unfixed.run.id}")


def test_without_the_fix_it_is_no_go(project, unfixed):
    verdict = project.run("wait", unfixed.run.id, code=1).stdout
    assert verdict.startswith("# NO-GO\n\n- B1 (high) is open: Totals ignore quantity\n\n")


def test_a_lesson_is_kept_only_when_the_human_says_so(project, unfixed):
    lesson = project.json("lessons")["lessons"][-1]
    assert lesson["lesson"] == "Prices are cents." and not (project.root / "AGENTS.md").exists()
    project.run("lessons", "--keep", lesson["id"])
    project.run("lessons", "--keep", lesson["id"], "--role", "ci")
    for path in (project.root / "AGENTS.md", project.root / "protocols/ci.md"):
        assert path.read_text().endswith("- Prices are cents.\n")
        path.unlink()


def test_with_the_fix_it_is_go(stage, project):
    stage.model.script = Teams(fixes=True).answer
    run = project.client.runs.wait(project.client.runs.start("release", GOAL).id, 2 * PATIENCE)
    assert run.result.startswith("# GO\n"), run.result
    assert "B1 (high, fixed)" in run.result and "Baseline tests that pass: 2" in run.result
    assert (project.root / "shop.py").read_text() == PLANTED
    project.run("merge", run.id)
    assert (project.root / "shop.py").read_text() == MENDED
    project.run("audit", "test", "B1")


@pytest.mark.parametrize(
    ("mode", "folder"), [("extend-suite", "tests"), ("new-suite", "audit/tests")]
)
def test_the_next_audit_writes_a_suite_and_knows_the_ledger(stage, project, mode, folder):
    stage.model.script = (teams := Teams(fixes=True)).answer
    run = project.json("run", "audit", GOAL, "--mode", mode, "--wait")
    assert "B1 (high, fixed)" in run["result"] and "hunter" not in teams.asked
    assert f"b/{folder}/business.py" in project.run("diff", run["id"]).stdout


@pytest.mark.parametrize(
    ("mode", "hunts", "most"),
    [
        ("full", True, None),
        ("hunt", True, None),
        ("new-suite", False, 18),
        ("extend-suite", False, 18),
    ],
)
def test_the_mode_is_the_choice_of_cost(project, mode, hunts, most):
    graph = project.json("run", "audit", "--mode", mode, "--dry-run")
    assert ("hunter" in graph["roles"], graph["tasks"]["most"]) == (hunts, most)
    assert ("baseline" in [step["name"] for step in graph["steps"]]) == (mode != "hunt")
    assert graph["roles"]["strategist"] == ["claude"]
    assert graph["roles"]["test-author"] == ["aider-1", "aider-2"]
