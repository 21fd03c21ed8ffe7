"""Questions to git. None of them changes the checkout or its index."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path


def is_repository(folder: Path) -> bool:
    return bool(_git(folder, "rev-parse", "--git-dir"))


def unset_identity(folder: Path, env: Mapping[str, str]) -> list[str]:
    """Which of `user.name` and `user.email` git does not know there."""
    known = _git(folder, "config", "--name-only", "--get-regexp", "^user", env=env).split()
    return [key for key in ("user.name", "user.email") if key not in known]


def uncommitted_changes(folder: Path, since: float) -> str:
    """A diff against HEAD of the files, new ones too, that were last written after `since`."""

    def recent(*listing: str) -> list[str]:
        names = _git(folder, *listing, "-z").split("\0")[:-1]
        return [
            n for n in names if not (folder / n).exists() or (folder / n).stat().st_mtime >= since
        ]

    diff = ("--literal-pathspecs", "diff", "--no-color", "--no-ext-diff")
    changed = recent("diff", "HEAD", "--name-only", "--relative")
    new = recent("ls-files", "--others", "--exclude-standard")
    parts = [_git(folder, *diff, "HEAD", "--", *changed)] if changed else []
    return "".join([*parts, *(_git(folder, *diff, "--no-index", "--", os.devnull, n) for n in new)])


def _git(folder: Path, *arguments: str, env: Mapping[str, str] | None = None) -> str:
    """Its output; nothing if git is missing."""
    command = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        return subprocess.run(command, env=env, capture_output=True).stdout.decode(errors="replace")
    except FileNotFoundError:
        return ""
