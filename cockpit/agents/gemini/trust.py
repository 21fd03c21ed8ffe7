"""Gemini CLI trusts by path, and a worktree lies far from the project that it is a copy of."""

import json
import os
from contextlib import suppress
from pathlib import Path

from cockpit.agents.base import Seat
from cockpit.agents.formats import commented_json
from cockpit.core.paths import write_private

VARIABLE = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"

_LEVELS = {"TRUST_FOLDER": True, "TRUST_PARENT": True, "DO_NOT_TRUST": False}


def trust_file(seat: Seat, users_folder: Path) -> Path:
    """The file that has the human's answers about folders."""
    users = Path(seat.plan.cwd, seat.env.get(VARIABLE) or users_folder / "trustedFolders.json")
    if not seat.plan.worktree:
        return users
    # Never the user's own, where a rule for their home would cover any project's worktree.
    if (trusted := _is_trusted(seat.users_cwd, users)) is None:
        return seat.files / "answered.json"
    rule = {seat.plan.cwd: "TRUST_FOLDER" if trusted else "DO_NOT_TRUST"}
    return write_private(seat.files / "trust.json", json.dumps(rule))


def _is_trusted(folder: Path, file: Path) -> bool | None:
    """As Gemini CLI decides it: by the longest rule that covers the folder."""
    rules = None
    with suppress(OSError, ValueError):
        rules = commented_json(file.read_text(encoding="utf-8"))
    covering = {
        path: _LEVELS.get(str(level))
        for path, level in (rules.items() if isinstance(rules, dict) else ())
        if folder.is_relative_to(
            os.path.realpath(os.path.dirname(path) if level == "TRUST_PARENT" else path)
        )
    }
    return covering[max(covering, key=len)] if covering else None
