"""An adapter that someone else has installed, by its entry point."""

from tests.harness import lines_pane, wait_for

ADAPTER = """
from pathlib import Path
from cockpit.agents.repl import Repl

class Stubborn(Repl):
    async def forget(self, task_id, view):
        tries = Path(self.seat.plan.cwd, "..", f"{task_id}.tries")
        with tries.open("a") as file:
            file.write("x")
        return tries.read_text() == "xx" and not tries.with_name("never").exists()
"""


def cancelled(project):
    task = project.client.send("mine", "sleep")
    wait_for(lambda: project.client.peek("mine").rstrip().endswith("sleeping"), "it to sleep")
    project.wait_for_task(task, "running")
    assert project.client.cancel(task.id).state == "cancelled"
    return task.id


def test_it_is_asked_again_to_drop_a_task_and_at_last_the_human_is(project):
    project.write("../site/stubborn.py", ADAPTER)
    project.write("../site/stubborn-1.dist-info/METADATA", "Name: stubborn\nVersion: 1\n")
    entry_point = "[cockpit.agents]\nstubborn = stubborn:Stubborn\n"
    project.write("../site/stubborn-1.dist-info/entry_points.txt", entry_point)
    project.env["PYTHONPATH"] = str(project.scratch / "site")
    project.up(lines_pane("mine", agent="stubborn"))

    dropped = cancelled(project)
    assert project.ask("mine", "next").answer == "got 4: next"
    assert (project.scratch / f"{dropped}.tries").read_text() == "xx"

    project.write("../never", "")
    kept = cancelled(project)
    waiting = project.client.send("mine", "later")
    project.wait_for_state("mine", "blocked", f"task {kept} is still in the conversation")
    assert project.client.show(waiting.id).state == "queued"
    project.client.keys("mine", "Enter")
    assert project.wait(waiting).answer == "got 5: later"
