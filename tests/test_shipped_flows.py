"""Each shipped flow from end to end, with real aider, Claude Code and proxy."""

import json
import re
import threading
from dataclasses import dataclass, field

import pytest

from cockpit.demo.model import Reply
from tests.harness import Project, token, wait_for
from tests.harness.agents.aider import edit
from tests.harness.agents.pictures import picture, pictures_in
from tests.harness.team import worktree
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("shipped flows")

DECISIONS = "1. The column is called user_id."


def in_role(request):
    roles = re.findall(r"You are the (\w+)|You (argue \w+)", request.conversation)
    return "".join(roles[-1]) if roles else ""


def test_chain_passes_each_stage_on_and_keeps_them_all(stage):
    def script(request):
        given = re.findall(r"```\n(\w+) after", request.prompt)
        return Reply(f"{in_role(request)} after [{''.join(given)}]")

    stage.model.script = script
    run = stage.run(
        "chain", "Why?", researcher="claude", analyst="dear", writer="aider", critic="chat"
    )
    assert [step["result"] for step in run["steps"]] == [
        "researcher after []",
        "analyst after [researcher]",
        "writer after [analyst]",
        "critic after [writer]",
    ]
    assert run["result"].startswith("writer after") and run["cost_usd"] > 0


def test_debate_has_three_rounds_in_which_each_side_hears_the_other(stage):
    heard = []

    def script(request):
        heard.append(request.prompt)
        return Reply(f"{in_role(request)} {len(heard)}")

    stage.model.script = script
    run = stage.run("debate", "Tabs", pro="cheap", con="dear")
    assert re.findall(r"argue (\w+ \d)", run["result"]) == [
        *("for 1", "against 2", "for 3", "against 4", "for 5", "against 6")
    ]
    assert all(f" {number}\n```" in prompt for number, prompt in enumerate(heard[1:], start=1))
    transcript = stage.project.run("show", run["id"], "--turns").stdout
    assert transcript.count("The motion: Tabs") == 6


def test_consensus_asks_all_voters_at_once_and_shows_the_judge_who_said_what(stage):
    together = threading.Barrier(3)

    def script(request):
        if in_role(request) == "judge":
            dissent = re.search(r"(\S+):\n```\nNo", request.prompt)[1]
            return Reply(f"Yes.\nDissent: {dissent}")
        together.wait(PATIENCE)
        return Reply("No" if request.body["model"] == "dear" else "Yes")

    stage.model.script = script
    run = stage.run("consensus", "Ship it?", voters="aider,dear", judge="cheap")
    assert run["result"] == "Yes.\nDissent: dear" and not together.broken


def test_look_shows_the_captured_picture_to_the_model(stage):
    stage.model.script = lambda request: Reply(f"I see {len(pictures_in(request))}.")
    shot = picture(stage.project, "shot.png")
    for viewer in ("dear", "chat"):
        run = stage.run("look", token(), f"--set=capture=cat '{shot}'", viewer=viewer)
        assert run["result"] == "I see 1."
        assert pictures_in(stage.model.requests[-1]) == [shot.read_bytes()]
    failed = stage.project.run(
        "run", "look", "x", "--set=capture=echo no", "--with=viewer=dear", "--wait", code=1
    )
    assert "picture printed no PNG" in failed.stderr


def story(id, *files, tier="routine", **more):
    return {
        "id": id,
        "title": f"The {id}",
        "criteria": ["it works"],
        "files": files,
        "tier": tier,
        **more,
    }


PLAN = [
    story("base", "base.py", tier="hard"),
    story("left", "left.py", needs=["base"], shares=["CHANGES"]),
    story("right", "right.py", needs=["base"], shares=["CHANGES"]),
    story("huge", "huge.py", needs=["base"]),
    story("top", "top.py", needs=["left", "huge"]),
]


@dataclass
class Build:
    """The model's script for `build`, and the prompts that it got for each role and story."""

    project: Project
    prompts: dict = field(default_factory=dict)
    both_begun: threading.Barrier = field(default_factory=lambda: threading.Barrier(3))
    go_on: threading.Event = field(default_factory=threading.Event)

    def answer(self, request):
        if request.body["model"] == "dear" and not request.tools:
            return Reply("A title")
        last_user = [text for role, text in request.messages if role == "user"]
        asked = re.findall(r"(Build|Review) the story (\S+):", "\n".join(last_user))
        key = asked[-1] if asked else in_role(request)
        is_tool_result = any(role == "tool" for role, _ in request.messages[-2:])
        if not is_tool_result:
            self.prompts.setdefault(key, []).append(request)
        count = len(self.prompts[key])
        if key == "architect":
            return Reply(DECISIONS)
        if key == "planner":
            halves = [story("one", "huge1.py"), story("two", "huge2.py", needs=["one"])]
            plan = [[story("a", "a.py", needs=["a"])], PLAN, halves][count - 1]
            return Reply(f"```json\n{json.dumps(plan)}\n```")
        if key[0] == "Review":
            rejects = key[1] == "top" and count == 1
            return Reply(
                "Name it better.\nReview: changes needed" if rejects else "Review: approve"
            )
        return self._build(key[1], count, request)

    def _build(self, name, count, request):
        if name == "huge":
            return Reply("Verdict: blocked\nOpen: it is two things")
        if name == "base":
            tree, tools = (
                worktree(self.project, "claude"),
                sum(r == "tool" for r, _ in request.messages),
            )
            return [
                Reply(tool="Read", arguments={"file_path": str(tree / "notes.txt")}),
                Reply(
                    tool="Write", arguments={"file_path": str(tree / "base.py"), "content": "1\n"}
                ),
                Reply("Found: the notes are stale\nVerdict: complete\nEvidence: wrote base"),
            ][tools]
        if name in ("left", "right"):
            if "conflicts with it in CHANGES" in request.conversation:
                return Reply(edit("CHANGES", "left\nright\n"))
            if not self.go_on.is_set():
                self.both_begun.wait(PATIENCE)
                self.go_on.wait(PATIENCE)
            return Reply(edit(f"{name}.py", "1\n") + edit("CHANGES", f"{name}\n"))
        if name == "top" and count == 1:
            return Reply(edit("top.py", "1\n") + edit("requirements.txt", "left-pad\n"))
        if "taken your changes" in request.prompt:
            return Reply("I will do without it.")
        file = {"huge/one": "huge1.py", "huge/two": "huge2.py"}.get(name, f"{name}.py")
        return Reply(edit(file, "better\n" if "Name it better" in request.conversation else "1\n"))


@pytest.fixture(scope="module")
def build(stage):
    project = stage.project
    stage.model.script = (build := Build(project)).answer
    build.start = project.git("rev-parse", "HEAD")
    roles = {"architect": "claude", "builder": "aider,claude"}
    run = project.client.runs.start("build", "Add the shop", roles, {"approve": "yes"})
    wait_for(lambda: "waits for you" in project.client.runs.show(run.id).progress, "the plan")
    build.bad_edit = project.run("approve", run.id, "--file", project.write("edit", "[1]"), code=2)
    project.run("approve", run.id)
    build.both_begun.wait(PATIENCE)
    project.kill_supervisor()
    build.go_on.set()
    build.run = project.client.runs.wait(run.id, 2 * PATIENCE)
    build.stories = next(s for s in build.run.steps if s.name == "built").result["stories"]
    return build


def test_build_puts_the_decisions_first_and_sends_a_bad_plan_back(build):
    assert (build.run.state, build.run.error) == ("done", None)
    planning = build.prompts["planner"]
    assert "a needs a" in planning[1].prompt and "cannot be used" in build.bad_edit.stderr
    for request in [
        planning[0],
        *(each[0] for key, each in build.prompts.items() if key[0] == "Build"),
    ]:
        assert DECISIONS in request.prompt


def test_build_uses_the_cheapest_pane_that_fits_and_passes_findings_on(build):
    builders = {story["id"]: story["builders"] for story in build.stories}
    assert builders["base"] == ["claude"]
    assert sorted(builders["left"] + builders["right"]) == ["aider-1", "aider-2"]
    assert "the notes are stale (It read notes.txt.)" in build.prompts["Build", "left"][0].prompt


def test_build_sends_back_a_stray_manifest_a_rejected_story_and_a_conflict(build):
    project, branch = build.project, f"cockpit/{build.run.id}"
    assert any("changes to requirements.txt" in r.prompt for r in build.prompts["Build", "top"])
    assert project.git("show", f"{branch}:top.py") == "better\n"
    assert project.git("show", f"{branch}:CHANGES") == "left\nright\n"
    for request in build.prompts["Review", "top"]:
        assert [role for role, _ in request.messages] == ["system", "user"]


def test_build_replans_what_fails_and_redoes_nothing_after_the_crash(build):
    states = {story["id"]: story["state"] for story in build.stories}
    assert (
        states.pop("huge") == "re-planned"
        and "it is two things" in build.prompts["planner"][2].prompt
    )
    assert states == dict.fromkeys(
        ["base", "left", "right", "top", "huge/one", "huge/two"], "merged"
    )
    assert len(build.prompts["architect"]) == len(build.prompts["Build", "base"]) == 1


def test_build_ends_with_a_summary_and_a_branch_that_only_merge_lands(build):
    project = build.project
    for part in (DECISIONS, "wrote base", "passed on the whole branch", "Cost: $", "Speed-up: "):
        assert part in build.run.result
    assert project.git("rev-parse", "HEAD") == build.start
    project.run("merge", build.run.id)
    added = ["CHANGES", "base.py", "huge1.py", "huge2.py", "left.py", "right.py", "top.py"]
    assert project.git("diff", "--name-only", build.start.strip(), "HEAD").split() == added
    wait_for(lambda: project.git("branch") == "* main\n", "the run's branches to go")
