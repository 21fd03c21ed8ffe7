"""Notices an agent that has shown nothing new for long."""

import math
import re

from cockpit.agents.base import Agent
from cockpit.agents.signals import Condition
from cockpit.core.states import PaneState
from cockpit.core.text import span
from cockpit.pane.view import View

SILENCE_SECONDS = 300

_WORD = re.compile(r"[^\W\d]{3,}")


class Silence:
    """Only words count as a sign of life: a spinner and its clock go on while a model hangs."""

    def __init__(self, agent: Agent) -> None:
        self._agent = agent
        self._seconds = min(SILENCE_SECONDS, (agent.seat.plan.timeout or math.inf) / 2)
        self._words: list[str] = []

    def possible_hang(self, view: View, *, working: bool) -> Condition | None:
        words, self._words = self._words, _WORD.findall(view.text)
        if words != self._words:
            self._agent.reset_timer("silent")
        if not self._agent.has_held("silent", working, self._seconds):
            return None
        return Condition(PaneState.BUSY, f"nothing new for over {span(self._seconds)}: it may hang")
