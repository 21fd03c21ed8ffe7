"""How close `build` comes to a perfect scheduler. Its agents are programs that sleep."""

import heapq
import json
import random
from functools import cache

from scripts.bench.timing import row, timed
from tests.harness import Project

BUILDER = """
    set -- $(sed -n 's/^Build the story \\(.*\\): \\(.*\\)/\\1 \\2/p'); sleep $2; echo $1 >$1.txt
"""


def stories(_rounds: int) -> None:
    independent = [_story(f"s{number}", 5, []) for number in range(20)]
    five, one = _build(independent, 5), _build(independent, 1)
    row("`build`, 20 stories of 5 s on 5 builders", five, one / 5, "a fifth of one builder's time")


def graphs(_rounds: int) -> None:
    for seed in (1, 2, 3):
        plan = _random_plan(random.Random(seed))
        work = f"`build`, a random DAG of 30 stories on 5 builders, seed {seed}"
        row(work, _build(plan, 5), _ideal(plan, 5) * 1000, "an ideal scheduler")


def _story(name: str, seconds: float, needs: list[str]) -> dict:
    facts = {"criteria": "it sleeps", "files": f"{name}.txt", "tier": "routine"}
    return {"id": name, "title": str(seconds), "minutes": seconds / 60, "needs": needs, **facts}


def _random_plan(dice: random.Random) -> list[dict]:
    plan: list[dict] = []
    for number in range(30):
        needs = [story["id"] for story in plan if dice.random() < 0.08]
        plan.append(_story(f"s{number}", round(dice.uniform(3, 7), 1), needs))
    return plan


def _build(plan: list[dict], builders: int) -> float:
    def program(name: str, script: str, **keys: object) -> dict:
        return {"name": name, "agent": "exec", "command": ["sh", "-c", script], **keys}

    with Project() as project:
        (planned := project.scratch / "plan.json").write_text(json.dumps(plan))
        project.up(
            program("architect", "echo 1. Sleep."),
            program("planner", f"cat {planned}"),
            program("builder", BUILDER, count=builders, worktree=True),
            program("reviewer", "echo Review: approve", count=2),
            check="true",
        )

        def run() -> None:
            ended = project.client.runs.wait(project.client.runs.start("build", "Sleep").id)
            assert ended.state == "done", ended.error

        return timed(run)


def _ideal(plan: list[dict], builders: int) -> float:
    """Only the sleeps take time. It knows each length, and starts the longest path first."""
    seconds = {story["id"]: float(story["title"]) for story in plan}

    @cache
    def path(name: str) -> float:
        return seconds[name] + max((path(s["id"]) for s in plan if name in s["needs"]), default=0)

    waiting, running, done, now = sorted(plan, key=lambda s: -path(s["id"])), [], set(), 0.0
    while waiting or running:
        for story in [s for s in waiting if done >= set(s["needs"])][: builders - len(running)]:
            waiting.remove(story)
            heapq.heappush(running, (now + seconds[story["id"]], story["id"]))
        now, name = heapq.heappop(running)
        done.add(name)
    return now
