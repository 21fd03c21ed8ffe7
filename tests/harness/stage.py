"""One cockpit with real aider, Claude Code and proxy, for all tests of the shipped flows."""

from contextlib import contextmanager
from dataclasses import dataclass

from tests.harness.agents import AIDER, CLAUDE
from tests.harness.model import Model
from tests.harness.project import Project, chat_pane


@dataclass
class Stage:
    project: Project
    model: Model

    def run(self, flow, goal, *options, **roles):
        withs = [f"--with={role}={target}" for role, target in roles.items()]
        return self.project.json("run", flow, goal, *withs, *options, "--wait")


@contextmanager
def open_stage():
    with Model() as model, Project() as project:
        cheap, dear = {"model": "cheap", "worktree": True}, {"model": "dear", "worktree": True}
        project.up(
            AIDER.pane(project, model, count=2, escalate_to="claude") | cheap,
            CLAUDE.pane(project, model) | dear,
            chat_pane("chat", model="cheap", role="reviewer"),
            models={
                "cheap": model.entry(model="openai/cheap"),
                "dear": model.entry(model="openai/dear", output_cost_per_token=1e-3),
            },
            check="! grep -rs BROKEN --include=*.py .",
            test_targets=["localhost"],
        )
        yield Stage(project, model)
