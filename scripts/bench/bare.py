"""The floor: an agent on a bare PTY. Paste, Enter, and wait for its own signal that it is done.

It has the flags and settings that cockpit would give it, but its hooks only ring a bell.
"""

import asyncio
import json
import os
import select
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from cockpit.agents import agent_class
from cockpit.agents.base import Launch, Route, Seat
from cockpit.core.bell import ring_command
from cockpit.layout import load_plan
from tests.harness import Project, Terminal, token

READY = {
    "claude": "manual mode on",
    "aider": "\n>",
    "codex": "Ask Codex",
    "gemini": "Type your message",
    "opencode": "Ask anything",
}
AT_REST = {
    "claude": lambda terminal: terminal.title.startswith("✳"),
    "aider": lambda terminal: terminal.paste_mode,
    "codex": lambda terminal: terminal.title == "Ready",
    "gemini": lambda terminal: terminal.title.startswith("◇"),
}
"""OpenCode's last signal is that itself."""
_RINGS = {"aider": 1}
"""In a turn. The others ring for the prompt and for the answer."""
_LOADING_SECONDS = 2
_GEMINI_PAUSE = 0.04
"""Gemini CLI takes an Enter for a line break until so long after it has handled a paste."""
_SWALLOWED_SECONDS = 2
_OPENCODE_PLUGIN = """
import fs from "node:fs"
async function tui(api, { bell }) {
  let was = "idle"
  api.event.on("session.status", ({ properties: { status } }) => {
    if (status.type !== was) fs.appendFileSync(bell, "\\n")
    was = status.type
  })
}
export default { id: "bare", tui }
"""


class Bare:
    def __init__(self, name: str, terminal: Terminal, bell: BinaryIO) -> None:
        self._name, self._terminal, self._bell = name, terminal, bell

    def ask(self) -> None:
        """Until its last hook."""
        self._rings(0)
        paste = f"\x1b[200~first line\n{token()}\nlast line\x1b[201~"
        heard = 0
        if self._name == "gemini":
            heard = self._enter_after_pause(paste)
        else:
            self._terminal.type(f"{paste}\r")
        while heard < _RINGS.get(self._name, 2):
            rung = self._rings(60)
            assert rung, self._terminal.text
            heard += rung

    def ask_and_rest(self) -> None:
        """Until it shows that the turn is over, and that no other hook has made it go on."""
        self.ask()
        if is_at_rest := AT_REST.get(self._name):
            _glance(lambda: is_at_rest(self._terminal))

    def _enter_after_pause(self, paste: str) -> int:
        self._terminal.type(paste)
        _glance(lambda: READY[self._name] not in self._terminal.text)
        time.sleep(_GEMINI_PAUSE)
        heard = 0
        while not heard:
            self._terminal.type("\r")
            heard = self._rings(_SWALLOWED_SECONDS)
        return heard

    def _rings(self, seconds: float) -> int:
        return len(self._bell.read(100)) if select.select([self._bell], [], [], seconds)[0] else 0


@contextmanager
def bare(project: Project, name: str, route: Route | None) -> Iterator[Bare]:
    """Runs the one pane of the project's layout."""
    os.mkfifo(path := project.scratch / "bell")
    launch = _launch(project, route, path)
    with (
        path.open("r+b", buffering=0) as bell,
        Terminal(launch.argv, launch.env, project.root, 120, 40) as terminal,
    ):
        terminal.wait_for(READY[name])
        time.sleep(_LOADING_SECONDS)
        yield Bare(name, terminal, bell)


def _glance(is_so: Callable[[], object]) -> None:
    """`wait_for` looks too seldom for a timing."""
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.0005)


def _launch(project: Project, route: Route | None, bell: Path) -> Launch:
    (plan,) = load_plan(project.root).panes
    (files := project.scratch / "files").mkdir()
    env = project.env | plan.env | {"NO_PROXY": "127.0.0.1"}
    seat = Seat(plan, route, env, files, bell, host=None, wake=None)
    agent = agent_class(plan.agent)(seat, {})
    agent.hook_command = lambda: ring_command(bell)
    launch = asyncio.run(agent.launch())
    argv, env = launch.argv, env | launch.env
    if plan.agent == "aider":
        argv += ["--notifications", "--notifications-command", ring_command(bell)]
    elif plan.agent == "opencode":
        (plugin := files / "bare.js").write_text(_OPENCODE_PLUGIN)
        settings = {"plugin": [[plugin.as_uri(), {"bell": str(bell)}]]}
        Path(env["OPENCODE_TUI_CONFIG"]).write_text(json.dumps(settings))
    return Launch(argv, env)
