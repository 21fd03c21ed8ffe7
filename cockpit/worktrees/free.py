"""Which untracked files are nobody's work: caches, copied secrets, and what `setup` left."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import cache
from pathlib import Path

from cockpit.worktrees.checkout import folders_above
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
        (draft := gitdir / "cockpit.json.new").write_text(json.dumps(asdict(self)))
        draft.replace(gitdir / "cockpit.json")

    def covers(self, path: str) -> bool:
        return any(name in self.leftovers for name in (path.rstrip("/"), *folders_above(path)))
