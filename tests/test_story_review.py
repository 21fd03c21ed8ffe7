"""What `build` does with a story whose reviewer lets it down."""

import json

from tests.harness.waiting import PATIENCE

STORY = {"id": "a", "title": "A", "criteria": "it is there", "files": "a", "tier": "routine"}


def test_a_story_outlasts_a_reviewer_that_gives_no_finding(project):
    def program(name, script, **keys):
        return {"name": name, "agent": "exec", "command": ["sh", "-c", script], **keys}

    project.up(
        program("architect", f"echo '{json.dumps([STORY])}'"),
        program("builder", "echo built >>a", worktree=True),
        program("reviewer", "cat finding || echo Hm."),
    )
    runs = project.client.runs
    run = runs.wait(runs.start("build", "Make a").id, PATIENCE)
    assert run.state == "failed" and "its review failed" in run.error
    project.write("finding", "Review: approve")
    assert runs.wait(runs.retry(run.id).id, PATIENCE).state == "done"
    assert [task.pane for task in project.client.tasks()].count("builder") == 1
    assert "+built" in project.client.diff(run.id)
