"""What every multiplexer does. Each method blocks."""

import math
import os
import sys
from abc import ABC, abstractmethod
from contextlib import suppress

from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.text import printable

SIDE_BY_SIDE = 3
"""A tab with more panes than this, and no sizes, is a grid."""


class Mux(ABC):
    def __init__(self, paths: Paths) -> None:
        self.paths = paths

    @abstractmethod
    def open(self, plan: Plan, missing: list[PanePlan]) -> None:
        """Run a host for each missing pane. If the whole session is gone, make all of it."""

    @abstractmethod
    def attach(self, tab_number: int | None, pane: str | None) -> None:
        """Show the session on this terminal until the user detaches."""

    @abstractmethod
    def close(self) -> None:
        """End the session."""

    @abstractmethod
    def alert(self, title: str, line: str, pane: str | None) -> None:
        """Call whoever is attached, whichever tab they are on."""

    @property
    @abstractmethod
    def is_around(self) -> bool:
        """Whether this process runs in one of the session's panes."""

    def host_command(self, pane: str) -> list[str]:
        files = self.paths.cache, self.paths.pane_socket(pane), self.paths.pane_bell(pane)
        # -P: the project's own modules must not shadow the host's.
        return [sys.executable, "-P", "-m", "cockpit.pane", *map(str, files)]


def notification(title: str, line: str) -> str:
    """A terminal shows this on the desktop, or ignores it."""
    return f"\x1b]9;{printable(f'{title}: {line}')}\x1b\\"


def write_to_terminal(device: str, text: str) -> None:
    """One that is gone, or takes nothing now, is passed over."""
    with suppress(OSError):
        terminal = os.open(device, os.O_WRONLY | os.O_NOCTTY | os.O_NONBLOCK)
        try:
            os.write(terminal, text.encode(errors="replace"))
        finally:
            os.close(terminal)


def arrange(panes: list[PanePlan]) -> list[list[PanePlan]]:
    """A tab's panes, row by row."""
    if len(panes) <= SIDE_BY_SIDE or any(pane.size for pane in panes):
        return [panes]
    across = math.ceil(math.sqrt(len(panes)))
    return [panes[first : first + across] for first in range(0, len(panes), across)]
