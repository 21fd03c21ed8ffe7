"""What can be read from git's own folders without starting a process."""

import os
import re
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_OPERATIONS = {
    "rebase-apply/applying": "am",
    "rebase-apply": "rebase",
    "rebase-merge": "rebase",
    "MERGE_HEAD": "merge",
    "REVERT_HEAD": "revert",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "sequencer": "cherry-pick",
    "BISECT_LOG": "bisect",
}


def is_hash(name: str) -> bool:
    return bool(_COMMIT.fullmatch(name))


def top_of(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((up for up in (folder, *folder.parents) if os.path.exists(up / ".git")), None)


def main_checkout(folder: Path) -> Path:
    """The top of the checkout that a worktree belongs to. Outside a repository, the folder."""
    top = top_of(folder) or folder
    gitdir = GitDir.of(top)
    return gitdir.common.parent if gitdir.is_linked else top


def prefix_of(folder: Path) -> str:
    """What git's paths start with in that folder."""
    return "".join(f"{part}/" for part in folder.relative_to(top_of(folder) or folder).parts)


def read(path: Path | str) -> str:
    """Nothing if it is not there."""
    try:
        with open(path, "rb", buffering=0) as file:
            return os.fsdecode(file.read()).rstrip("\r\n")
    except OSError:
        return ""


def signature(path: Path) -> list[int]:
    """Changes when the file does. Empty if it is not there."""
    try:
        found = path.lstat()
    except OSError:
        return []
    return [found.st_mtime_ns, found.st_size]


@lru_cache(maxsize=1024)
def _resolved(folder: Path, link: str) -> Path:
    return (folder / link).resolve()


@dataclass(frozen=True)
class GitDir:
    """The folder with one checkout's HEAD and index.

    A task reads it some hundred times, so names are joined as text: `Path` is slower than the read.
    """

    path: Path

    @classmethod
    def of(cls, top: Path) -> "GitDir":
        link = read(f"{top}/.git").removeprefix("gitdir: ")
        return cls(_resolved(top, link or ".git"))

    def read(self, name: str) -> str:
        return read(f"{self.path}/{name}")

    def has(self, name: str) -> bool:
        return os.access(f"{self.path}/{name}", os.F_OK)

    @cached_property
    def common(self) -> Path:
        """The folder that all checkouts of the repository share."""
        return _resolved(self.path, self.read("commondir"))

    @property
    def is_linked(self) -> bool:
        """Whether it is that of a worktree, and not the repository's first checkout."""
        return self.has("commondir")

    def registered(self) -> list["GitDir"]:
        """Those of all the repository's worktrees."""
        try:
            names = os.listdir(f"{self.common}/worktrees")
        except OSError:
            return []
        found = (GitDir(_resolved(self.common, f"worktrees/{name}")) for name in names)
        return [gitdir for gitdir in found if gitdir.has("gitdir")]

    def linked_top(self) -> Path:
        return _resolved(self.path, os.path.dirname(self.read("gitdir")))

    def linked(self) -> dict[Path, "GitDir"]:
        return {gitdir.linked_top(): gitdir for gitdir in self.registered()}

    def may_hold(self, branch: str) -> bool:
        """A quick first look. With a reftable, HEAD always names the branch `.invalid`."""
        is_on = self.read("HEAD").endswith((f"/{branch}", "/.invalid"))
        return is_on or self.branch_to_return_to() == branch

    def loose(self, ref: str) -> str | None:
        """The commit, if a file of its own holds it."""
        content = self.read(ref) if ref == "HEAD" else read(f"{self.common}/{ref}")
        if ref == "HEAD" and content.startswith("ref: refs/"):
            return self.loose(content.removeprefix("ref: "))
        return content if is_hash(content) else None

    def packed(self, ref: str) -> str | None:
        """Ask after `loose`: git packs a ref before it removes its file."""
        before, found, _ = f"{read(f'{self.common}/packed-refs')}\n".partition(f" {ref}\n")
        return before.rpartition("\n")[2] if found else None

    def is_packed_or_absent(self, ref: str) -> bool:
        places = (f"{self.common}/{name}" for name in (ref, "reftable/tables.list"))
        return ref.startswith("refs/") and not any(map(os.path.isfile, places))

    def operations(self) -> list[str]:
        """The git commands that are half done here."""
        found = [name for mark, name in _OPERATIONS.items() if self.has(mark)]
        return [name for name in dict.fromkeys(found) if name != "rebase" or "am" not in found]

    def rebasing(self, fact: str) -> str:
        """`head-name` or `orig-head` of a rebase that is under way."""
        return self.read(f"rebase-merge/{fact}") or self.read(f"rebase-apply/{fact}")

    def branch_to_return_to(self) -> str | None:
        """Where a rebase or a bisection started."""
        name = self.rebasing("head-name") or self.read("BISECT_START")
        if not name or name == "detached HEAD" or is_hash(name):
            return None
        return name.removeprefix("refs/heads/")
