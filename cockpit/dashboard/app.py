"""The application, drawn in the terminal's own colours."""

from pathlib import Path

from textual.app import App

from cockpit.client import Client
from cockpit.dashboard.controls import Controls


class Dashboard(App[None]):
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, directory: Path | str = ".") -> None:
        """Raises `NotRunning` if no shift is open."""
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "textual-ansi", "none"
        with Client(directory) as client:
            self._controls = Controls(client)

    def get_default_screen(self) -> Controls:
        return self._controls
