"""What tests, benchmarks and the soak share. Everything in it is real but the model."""

from tests.harness.model import Model, token
from tests.harness.project import Project, chat_pane, free_port, lines_pane, program, require
from tests.harness.terminal import Terminal
from tests.harness.waiting import wait_for

__all__ = [
    "Model",
    "Project",
    "Terminal",
    "chat_pane",
    "free_port",
    "lines_pane",
    "program",
    "require",
    "token",
    "wait_for",
]
