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
    for path in (Path(os.path.expanduser(name)), root / name, named.get(name)):
        if path and path.is_file():
            return path
    raise BadInput(f"There is no {noun} file or ready {noun} {name}. {suggest(name, named)}")


def installed_agents() -> list[str]:
    programs = {name: agent_class(name).program for name in agent_names()}
    return [name for name, program in programs.items() if program and shutil.which(program)]


def default_layout() -> str:
    """A tab for each installed agent that can work on its own login, and a shell."""
    able = [name for name in installed_agents() if not agent_class(name).needs]
    panes = [{"name": name, "agent": name} for name in able]
    tabs = [{"name": pane["name"], "panes": [pane]} for pane in [*panes, {"name": "shell"}]]
    return json.dumps({"tabs": tabs})
