"""Questions about a folder that may be in no repository. None of them changes it or its index."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path

from cockpit.worktrees.checkout import Checkout
from cockpit.worktrees.git import Git, GitError, as_text
from cockpit.worktrees.gitdir import top_of


def is_repository(folder: Path) -> bool:
    return bool(_ask(folder, "rev-parse", "--git-dir"))


def unset_identity(folder: Path, env: Mapping[str, str]) -> list[str]:
    """Which of `user.name` and `user.email` git does not know there."""
    known = _ask(folder, "config", "--name-only", "--get-regexp", "^user", env=env).split()
    return [key for key in ("user.name", "user.email") if key not in known]


def uncommitted_changes(folder: Path, since: float) -> str:
    """A diff against HEAD of the files, new ones too, that were last written after `since`."""

    def recent(*listing: str) -> list[str]:
        names = _ask(folder, *listing, "-z").split("\0")[:-1]
        return [
            n for n in names if not (folder / n).exists() or (folder / n).stat().st_mtime >= since
        ]

    diff = ("--literal-pathspecs", "diff", "--no-color", "--no-ext-diff")
    changed = recent("diff", "HEAD", "--name-only", "--relative")
    new = recent("ls-files", "--others", "--exclude-standard")
    parts = [_ask(folder, *diff, "HEAD", "--", *changed)] if changed else []
    parts += [_ask(folder, *diff, "--no-index", "--", os.devnull, name) for name in new]
    return as_text("".join(parts))


def _ask(folder: Path, *arguments: str, env: Mapping[str, str] = os.environ) -> str:
    """Its output; nothing if git is missing."""
    try:
        git = Git.at(top_of(folder) or folder.absolute(), env)
        return git.attempt("-C", str(folder.absolute()), *arguments).output
    except GitError:
        return ""


def is_ignored(path: Path, env: Mapping[str, str]) -> bool:
    """Asked in its own folder, as that may be a submodule's. It need not exist."""
    folder = next(up for up in path.parents if up.is_dir())
    return bool(_ask(folder, "check-ignore", f"./{path.relative_to(folder)}", env=env))


def touched_since(
    top: Path, moment: float, is_free: Callable[[str], bool], env: Mapping[str, str]
) -> dict[str, float]:
    return Checkout(Git.at(top, env), is_free).touched_since(moment)
