"""The floor: an agent on a bare PTY. Paste, Enter, and wait for its own signal that it is done."""

import json
import os
import select
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from cockpit.agents.aider.adapter import QUIET_FLAGS
from cockpit.core.bell import ring_command
from cockpit.core.records import Json
from tests.harness import Project, Terminal

Ask = Callable[[str], None]


@contextmanager
def _bare(project: Project, pane: Json, argv: list[str], ready: str) -> Iterator[Ask]:
    os.mkfifo(project.scratch / "done")
    done = os.open(project.scratch / "done", os.O_RDWR)
    with Terminal(argv, project.env | pane["env"], project.root, 120, 40) as terminal:
        terminal.wait_for(ready)

        def ask(text: str) -> None:
            terminal.type(f"\x1b[200~first line\n{text}\nlast line\x1b[201~\r")
            if not select.select([done], [], [], 60)[0]:
                raise TimeoutError(terminal.text)
            os.read(done, 100)

        yield ask


def bare_claude(project: Project, pane: Json):
    hook = {"type": "command", "command": ring_command(project.scratch / "done")}
    settings = json.dumps({"hooks": {"Stop": [{"hooks": [hook]}]}})
    argv = ["claude", "--settings", settings, "--permission-mode", "manual"]
    return _bare(project, pane, argv, "manual mode on")


def bare_aider(project: Project, pane: Json):
    notify = ["--notifications", "--notifications-command", ring_command(project.scratch / "done")]
    return _bare(project, pane, ["aider", *QUIET_FLAGS, *notify, *pane["args"]], "\n>")
