"""An orchestrator gets six bugs and would rather fix them itself. All is real but the model."""

import re
import subprocess
import threading
from dataclasses import dataclass, field

import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, wait_for
from tests.harness.agents import AIDER, CLAUDE
from tests.harness.agents.aider import edit
from tests.harness.team import events, worktree
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("six bugs")

BUGS = range(1, 7)
HARD, CRITICAL = 5, 6
CHECK = "python3 -m unittest -q"
REQUEST = "Fix these bugs:\n" + "\n".join(f"{n}. part{n}.py has the wrong VALUE" for n in BUGS)
ENDING = "\n\nVerdict: complete\nEvidence: read it\nOpen: none"
CHEAP = {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6}
DEAR = {"input_cost_per_token": 10e-6, "output_cost_per_token": 50e-6}


def call(tool, **arguments):
    return Reply(tool=tool, arguments=arguments)


def fix(number, value):
    """In aider's words: the change, and a test for it."""
    test = (
        f"import unittest, part{number}\n\n"
        f"class Test(unittest.TestCase):\n"
        f"    def test(self):\n        self.assertEqual(part{number}.VALUE, {number})\n"
    )
    return edit(f"part{number}.py", f"VALUE = {value}\n") + edit(f"test_part{number}.py", test)


@dataclass
class Story:
    """The model's script, and what the orchestrator was told along the way."""

    project: Project
    told: dict = field(default_factory=dict)
    four_at_once: threading.Barrier = field(default_factory=lambda: threading.Barrier(4))
    asked: list = field(default_factory=list)
    """The model behind each request."""

    def __post_init__(self):
        self._scripts = {"lead": self._lead(), "senior": self._senior()}
        for script in self._scripts.values():
            next(script)

    def answer(self, request):
        self.asked.append(request.body["model"])
        if request.body["model"] == "cheap":
            return self._aider(request)
        if not request.tools:
            return Reply("A title")
        is_lead = "You are the orchestrator" in str(request.body)
        return self._scripts["lead" if is_lead else "senior"].send(request.prompt)

    def _lead(self):
        self.told["request"] = yield
        tree = worktree(self.project, "lead")
        first, last = str(tree / "part1.py"), str(tree / f"part{CRITICAL}.py")
        yield call("Read", file_path=first)
        self.told["edit"] = yield call("Edit", file_path=first, old_string="0", new_string="1")
        yield call(
            "Bash", command="""python3 -c 'print("VALUE = 1", file=open("part1.py", "w"))'"""
        )
        self.told["one-liner"] = yield Reply("I fixed the first one myself.")

        bad = 'cockpit waive "I already have the context" --paths part1.py --note quicker'
        self.told["bad reason"] = yield call("Bash", command=bad)
        paths, note = [f"part{CRITICAL}.py"], "It guards the payments."
        yield call("mcp__cockpit__waive", reason="safety-critical", paths=paths, note=note)
        yield call("Read", file_path=last)
        yield call("Edit", file_path=last, old_string="0", new_string=str(CRITICAL))
        for number in BUGS[:-1]:
            yield call(
                "mcp__cockpit__send", target="aider", text=f"Set part{number}.py to {number}."
            )

        merged = 0
        while merged < 5:
            for task_id in re.findall(r"cockpit merge (\w+)", (yield Reply("Waiting."))):
                yield call("Bash", command=f"cockpit merge {task_id}")
                merged += 1
        yield call("Bash", command="cockpit merge lead")
        yield Reply("All six are merged.")

    def _senior(self):
        self.told["escalation"] = yield
        path = str(worktree(self.project, "senior") / f"part{HARD}.py")
        yield call("Read", file_path=path)
        yield call("Edit", file_path=path, old_string="99", new_string=str(HARD))
        yield Reply(f"It was off by 94.{ENDING}")

    def _aider(self, request):
        if "taken your changes" in request.prompt:
            return Reply("I will delegate it.")
        number = int(re.findall(r"Set part(\d)", request.conversation)[-1])
        if number < HARD and number not in self.told:
            self.told[number] = request.conversation
            self.four_at_once.wait(PATIENCE)
        return Reply(fix(number, 99 if number == HARD else number) + ENDING)


@pytest.fixture(scope="module")
def story():
    with Model() as model, Project() as project:
        for number in BUGS:
            project.write(f"part{number}.py", "VALUE = 0\n")
        project.write(
            "test_parts.py",
            "import unittest\n\nclass Test(unittest.TestCase):\n    def test(self): pass\n",
        )
        project.git("add", ".")
        project.git("commit", "-m", "Six bugs")
        model.script = (story := Story(project)).answer
        cheap, dear = {"model": "cheap", "worktree": True}, {"model": "dear", "worktree": True}
        project.up(
            AIDER.pane(project, model, count=4, escalate_to="senior") | cheap,
            CLAUDE.pane(project, model, name="senior") | dear,
            CLAUDE.pane(project, model, name="lead", role="orchestrator", allow="python3") | dear,
            AIDER.pane(project, model, name="gated", role="orchestrator") | cheap,
            models={
                "cheap": model.entry(model="openai/cheap", **CHEAP),
                "dear": model.entry(model="openai/dear", **DEAR),
            },
            check=CHECK,
        )
        wait_for(lambda: {p.state for p in project.client.status().panes} == {"idle"}, "the team")
        story.request = project.client.wait(project.client.send("lead", REQUEST).id, 2 * PATIENCE)
        story.tasks = [task for task in project.client.tasks() if task.parent == story.request.id]
        story.report, story.requests = project.json("report"), list(story.asked)
        yield story


def test_the_edit_is_denied_and_the_denial_says_how_to_delegate(story):
    assert REQUEST in story.told["request"]
    assert "Idle workers: aider-1, aider-2, aider-3, aider-4" in story.told["edit"]
    assert "cockpit send aider-1" in story.told["edit"]


def test_the_one_liner_is_set_aside(story):
    ref = re.search(r"changes to part1\.py .* saved as (\S+),", story.told["one-liner"])[1]
    assert story.project.git("show", f"{ref}:part1.py") == "VALUE = 1\n"
    story.project.run("merge", ref, code=5)


def test_a_bad_reason_is_refused(story):
    assert "is no reason to do it yourself" in story.told["bad reason"]


def test_five_are_delegated_and_run_in_parallel_each_in_a_fresh_conversation(story):
    assert [(task.state, task.verdict) for task in story.tasks] == [("done", "complete")] * 5
    assert not story.four_at_once.broken
    assert len({task.pane for task in story.tasks[:4]}) == 4
    assert "You are a worker" in story.told[1] and "Verdict:" in story.told[1]


def test_one_fails_its_check_three_times_and_escalates(story):
    hard = story.tasks[HARD - 1]
    assert (hard.pane, hard.repairs, hard.escalations) == ("senior", 2, 1)
    assert len(events(story.project, "check.failed", hard)) == 3
    assert (
        "Set part5.py to 5." in story.told["escalation"] and "99 != 5" in story.told["escalation"]
    )


def test_all_six_are_merged_with_the_check_green(story):
    project = story.project
    assert story.request.answer == "All six are merged."
    values = [(project.root / f"part{number}.py").read_text() for number in BUGS]
    assert values == [f"VALUE = {number}\n" for number in BUGS]
    assert subprocess.run(CHECK, shell=True, cwd=project.root, env=project.env).returncode == 0
    assert project.git("branch") == "* main\n"


def test_the_report_has_the_counts(story):
    counts = {"received": 1, "delegated": 5, "waived": 1, "denied": 1, "violations": 1}
    assert counts.items() <= story.report["delegation"].items()
    # Each request has 1,000 tokens in and 100 out.
    cheap, dear = story.requests.count("cheap"), story.requests.count("dear")
    assert story.report["cost_usd"] == pytest.approx(cheap * 0.0012 + dear * 0.015)


def test_the_same_gate_holds_for_aider(story):
    project = story.project
    task = project.ask("gated", "Set part5.py to 5.")
    assert task.answer == "I will delegate it."
    (violation,) = events(project, "gate.violation", task)
    assert violation.detail.startswith("part5.py ")
    assert (worktree(project, "gated") / "part5.py").read_text() == "VALUE = 5\n"
    project.run("merge", task.id, code=5)
