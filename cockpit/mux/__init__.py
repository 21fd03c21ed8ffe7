"""Creates, attaches, focuses and kills panes. No other package knows a multiplexer's name."""

import re
import shutil
import subprocess
from importlib import import_module

from cockpit.core.errors import BadInput, CockpitError, suggest
from cockpit.core.gaps import Gap
from cockpit.core.paths import Paths
from cockpit.core.records import Status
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


def attach(paths: Paths, running: Status, pane: str | None) -> None:
    tab_of = {each.name: each.tab for each in running.panes}
    if pane and pane not in tab_of:
        raise BadInput(f"There is no pane {pane}. {suggest(pane, tab_of)}")
    tabs = list(dict.fromkeys(tab_of.values()))
    try:
        open_mux(running.mux, paths).attach(tabs.index(tab_of[pane]) + 1 if pane else None, pane)
    except CockpitError:
        if paths.shift.exists():  # else it was `down` that ended the multiplexer
            raise


def mux_gaps(name: str) -> list[Gap]:
    if name not in _OLDEST:
        return []
    shown = subprocess.run([name, "-V"], capture_output=True, text=True).stdout
    version = re.search(r"(\d+)\.(\d+)", shown)
    if not version or tuple(map(int, version.groups())) >= _OLDEST[name]:
        return []
    problem = "{} is older than {}.{}.".format(shown.strip(), *_OLDEST[name])
    return [Gap(problem, f"conda install -c conda-forge {name}")]
