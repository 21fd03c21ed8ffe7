"""The part of the client that asks models about a shift: `Client.observer`."""

from collections.abc import Callable
from typing import Any

from cockpit.core.records import Json, Task, new_id


class ObserverClient:
    def __init__(self, call: Callable[..., Any]) -> None:
        self._call = call

    def narrate(self, shift: int | None = None) -> None:
        """Have the layout's `observer` write a shift's narrative. This may cost money."""
        self._call("narrate", shift=shift)

    def retro(self, shift: int | None = None, pane: str | None = None) -> Task:
        """Ask the orchestrator what its protocol should change. Then `wait`, and `proposal`."""
        return Task.from_json(self._call("retro", id=new_id(), shift=shift, pane=pane))

    def proposal(self, task_id: str, *, apply: bool = False) -> Json:
        return dict(self._call("proposal", id=task_id, apply=apply))

    def keep_lesson(self, task_id: str, role: str | None = None) -> Json:
        """Add the lesson that a task has offered to AGENTS.md, or to a role's file."""
        return dict(self._call("keep_lesson", id=task_id, role=role))
