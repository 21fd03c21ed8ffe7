"""Starts the conversation program, and hands it each task's images."""

import json

from cockpit.agents.base import Launch
from cockpit.agents.console import ConsoleAgent
from cockpit.agents.refusals import refusal
from cockpit.agents.signals import Ending
from cockpit.core.paths import write_private
from cockpit.core.records import Json, Task
from cockpit.pane.view import Keystrokes, View


class Chat(ConsoleAgent):
    needs = frozenset({"model"})
    sees_images = True
    needs_tools = False
    edits = False

    @property
    def command(self) -> list[str]:
        return self.program_command(__package__)

    async def launch(self) -> Launch:
        assert self.seat.route
        settings = vars(self.seat.route) | {"role": self.seat.briefing}
        write_private(self.seat.files / "settings.json", json.dumps(settings))
        return Launch([*self.command, str(self.seat.files)])

    def keystrokes(self, task: Task) -> Keystrokes:
        write_private(self.seat.files / "images.json", json.dumps({task.id: task.images}))
        return super().keystrokes(task)

    async def start_over(self, view: View) -> bool:
        history = self.seat.files / "history.json"
        return await self.enter(
            "/clear", view, lambda _: history.exists() and history.read_bytes() == b"[]"
        )

    def failure(self, record: Json) -> Ending:
        return refusal(record["error"], own_login=False)
