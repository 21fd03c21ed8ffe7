"""Starts the loop that runs the program, and reads the layout's markers into its failures."""

import time

from cockpit.agents.base import Launch
from cockpit.agents.console import ConsoleAgent
from cockpit.agents.refusals import reset_time
from cockpit.agents.signals import BUSY, Condition, Ending, Failed, Limited, blocked
from cockpit.core.paths import write_private
from cockpit.core.records import Json
from cockpit.pane.view import View

_BUSY_SECONDS = 5


class Exec(ConsoleAgent):
    takes = frozenset({"role", "busy", "limited", "blocked"})
    needs = frozenset({"command"})
    obeys_text = True
    converses = False

    async def launch(self) -> Launch:
        briefing = write_private(self.seat.files / "briefing.md", self.seat.briefing)
        loop = [*self.program_command(__package__), str(briefing)]
        return Launch([*loop, *self.command, *self.seat.plan.args])

    def failure(self, record: Json) -> Ending:
        error, printed = record["error"], record["printed"]
        if self.marker("limited", printed):
            return Limited(error, reset_time(printed, time.time()))
        if self.marker("busy", printed):
            return Limited(error, time.time() + _BUSY_SECONDS)
        return Failed(error, needs_human=bool(self.marker("blocked", printed)))

    async def condition(self, view: View) -> Condition:
        condition = await super().condition(view)
        if condition == BUSY and (marker := self.marker("blocked", view.before_cursor)):
            return blocked(f"shows {marker!r}")
        return condition
