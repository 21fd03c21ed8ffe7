"""Creates, attaches, focuses and kills panes. No other package knows a multiplexer's name."""

import re
import shutil
import subprocess
from importlib import import_module

from cockpit.core.errors import BadInput, suggest
from cockpit.core.gaps import Gap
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
_OLDEST = {"tmux": (3, 3), "zellij": (0, 43)}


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


def mux_gaps(name: str) -> list[Gap]:
    if name not in _OLDEST:
        return []
    shown = subprocess.run([name, "-V"], capture_output=True, text=True).stdout
    version = re.search(r"(\d+)\.(\d+)", shown)
    if not version or tuple(map(int, version.groups())) >= _OLDEST[name]:
        return []
    problem = "{} is older than {}.{}.".format(shown.strip(), *_OLDEST[name])
    return [Gap(problem, f"conda install -c conda-forge {name}")]
