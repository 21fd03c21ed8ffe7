"""No multiplexer: hosts run unseen."""

import os

from cockpit.core.detach import start_detached
from cockpit.core.errors import BadInput
from cockpit.core.plan import PanePlan, Plan
from cockpit.mux.base import Mux


class Headless(Mux):
    def open(self, plan: Plan, missing: list[PanePlan]) -> None:
        env = {**os.environ, "TERM": "xterm-256color"}
        for pane in missing:
            start_detached(self.host_command(pane.name), env, self.paths.log)

    def attach(self, tab_number: int | None, pane: str | None) -> None:
        raise BadInput(
            "This cockpit has no multiplexer to attach to. See a pane with: cockpit peek PANE\n"
            "To attach, install tmux or Zellij, then: cockpit down; cockpit up"
        )

    def alert(self, title: str, line: str, pane: str | None) -> None:
        """Nobody is attached."""

    @property
    def is_around(self) -> bool:
        return False

    def close(self) -> None:
        """There is nothing but the hosts."""
