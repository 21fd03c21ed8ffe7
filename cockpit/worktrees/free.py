"""Which untracked files are nobody's work: caches, copied secrets, and what `setup` left."""

import glob
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from cockpit.core.paths import replace_file
from cockpit.worktrees.checkout import Checkout, folders_above
from cockpit.worktrees.gitdir import read

CACHES = (
    *("__pycache__/", "*.py[co]", "*.egg-info/", ".venv/", ".tox/", ".nox/", ".hypothesis/"),
    *(".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".ipynb_checkpoints/"),
    *(".coverage", ".coverage.*", "htmlcov/", ".nyc_output/"),
    *("node_modules", ".eslintcache", "*.tsbuildinfo", ".parcel-cache/", ".turbo/", ".next/"),
    *(".gradle/", ".DS_Store"),
)
_INSTALLS = (".venv", "node_modules", ".egg-info")


@cache
def _matcher(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    from pathspec import GitIgnoreSpec

    return GitIgnoreSpec.from_lines([*CACHES, *patterns]).match_file


def matches(patterns: Sequence[str], path: str) -> bool:
    """Whether it is one of the usual caches, or fits the patterns."""
    return _matcher(tuple(patterns))(path)


def is_dispensable(patterns: Sequence[str], path: str) -> bool:
    """Whether it is a cache that a check can do without."""
    return matches(patterns, path) and not any(p.endswith(_INSTALLS) for p in path.split("/"))


@dataclass
class Notes:
    """What cockpit remembers about a worktree. It is kept in the worktree's own git folder."""

    filled: bool = False
    setup: str | None = None
    leftovers: dict[str, list[int]] = field(default_factory=dict)
    """Free files and folders. One that was copied has the signature of the copy."""

    @classmethod
    def load(cls, gitdir: Path) -> "Notes":
        return cls(**json.loads(read(gitdir / "cockpit.json") or "{}"))

    def save(self, gitdir: Path) -> None:
        replace_file(gitdir / "cockpit.json", json.dumps(asdict(self)))

    def covers(self, path: str) -> bool:
        return any(name in self.leftovers for name in (path.rstrip("/"), *folders_above(path)))


def adopt(checkout: Checkout, paths: Sequence[str]) -> None:
    """Each file alone, so that an agent's file beside it counts; a virtualenv as a whole."""
    venvs = {os.path.dirname(path) for path in paths if path.endswith("/pyvenv.cfg")}
    alone = [path.rstrip("/") for path in paths if venvs.isdisjoint(folders_above(path))]
    if paths:
        notes = Notes.load(checkout.gitdir.path)
        notes.leftovers = {path: [] for path in (*venvs, *alone)} | notes.leftovers
        notes.save(checkout.gitdir.path)


def setup_digest(command: str, files: Sequence[Path]) -> str:
    digest = hashlib.sha256(command.encode())
    for pattern in files:
        # The folders that exist are no pattern, whatever characters their names have.
        root = next(folder for folder in pattern.parents if folder.is_dir())
        rest = str(pattern.relative_to(root))
        names = [rest] if pattern.exists() else glob.glob(rest, root_dir=root, recursive=True)
        for path in (root / name for name in sorted(names)):
            for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
                if file.is_file():
                    digest.update(os.fsencode(file) + hashlib.sha256(file.read_bytes()).digest())
    return digest.hexdigest()
