"""Finds the layout: a file, a ready one by name, or one made of what is installed."""

import json
import os
import shutil
from pathlib import Path

from cockpit.agents import agent_class, agent_names
from cockpit.core.errors import BadInput, suggest
from cockpit.core.paths import LAYOUT_FILE, ready_files


def expand_path(text: str) -> str:
    return os.path.expandvars(os.path.expanduser(text))


def find_layout(root: Path, name: str | None) -> Path | None:
    if name is None:
        return root / LAYOUT_FILE if (root / LAYOUT_FILE).exists() else None
    return find_ready(root, "layouts", name, "layout")


def find_ready(root: Path, folder: str, name: str, noun: str) -> Path:
    named = ready_files(root, folder, ".yaml")
    for path in (Path(name).expanduser(), root / name, named.get(name)):
        if path and path.is_file():
            return path
    raise BadInput(f"There is no {noun} file or ready {noun} {name}. {suggest(name, named)}")


def default_layout() -> str:
    """A tab for each agent that is installed, on its own login, and a shell."""
    panes = [
        {"name": name, "agent": name}
        for name in agent_names()
        if (program := agent_class(name).program) and shutil.which(program)
    ]
    tabs = [{"name": pane["name"], "panes": [pane]} for pane in [*panes, {"name": "shell"}]]
    return json.dumps({"tabs": tabs})
