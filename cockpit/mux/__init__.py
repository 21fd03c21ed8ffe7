"""Creates, attaches, focuses and kills panes. No other package knows a multiplexer's name."""

import shutil
from importlib import import_module

from cockpit.core.errors import BadInput, suggest
from cockpit.core.paths import Paths
from cockpit.mux.base import Mux

MUX_VARIABLES = (
    *("TMUX", "TMUX_PANE"),
    *("ZELLIJ", "ZELLIJ_SESSION_NAME", "ZELLIJ_PANE_ID", "ZELLIJ_SOCKET_DIR"),
)
"""With these, a program can reach the multiplexer that it runs in."""

HEADLESS = "none"
_CLASSES = {"tmux": "tmux.Tmux", "zellij": "zellij.Zellij", HEADLESS: "headless.Headless"}
MUX_NAMES = tuple(_CLASSES)


def choose_mux(wanted: str | None) -> str:
    """The one that is wanted, or else the first that is installed."""
    installed = [name for name in MUX_NAMES if name == HEADLESS or shutil.which(name)]
    if wanted is None:
        return installed[0]
    if wanted not in MUX_NAMES:
        raise BadInput(f"There is no multiplexer {wanted}. {suggest(wanted, MUX_NAMES)}")
    if wanted not in installed:
        raise BadInput(f"{wanted} is not installed. Install it, or use --mux {installed[0]}")
    return wanted


def open_mux(name: str, paths: Paths) -> Mux:
    module, _, attribute = _CLASSES[name].partition(".")
    mux: Mux = getattr(import_module(f"{__name__}.{module}"), attribute)(paths)
    return mux
