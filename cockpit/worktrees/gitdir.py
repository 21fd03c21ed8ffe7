"""What can be read from git's own folders without starting a process."""

import os
import re
from dataclasses import dataclass
from functools import cached_property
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


def read(path: Path) -> str:
    """Nothing if it is not there."""
    try:
        return os.fsdecode(path.read_bytes()).rstrip("\r\n")
    except OSError:
        return ""


def signature(path: Path) -> list[int]:
    """Changes when the file does. Empty if it is not there."""
    try:
        found = path.lstat()
    except OSError:
        return []
    return [found.st_mtime_ns, found.st_size]


@dataclass(frozen=True)
class GitDir:
    """The folder with one checkout's HEAD and index."""

    path: Path

    @classmethod
    def of(cls, top: Path) -> "GitDir":
        link = read(top / ".git").removeprefix("gitdir: ")
        return cls((top / (link or ".git")).resolve())

    @cached_property
    def common(self) -> Path:
        """The folder that all checkouts of the repository share."""
        return (self.path / read(self.path / "commondir")).resolve()

    @property
    def is_linked(self) -> bool:
        """Whether it is that of a worktree, and not the repository's first checkout."""
        return (self.path / "commondir").exists()

    def registered(self) -> list["GitDir"]:
        """Those of all the repository's worktrees."""
        return [GitDir(link.parent) for link in (self.common / "worktrees").glob("*/gitdir")]

    def linked_top(self) -> Path:
        return (self.path / read(self.path / "gitdir")).parent.resolve()

    def linked(self) -> dict[Path, "GitDir"]:
        return {gitdir.linked_top(): gitdir for gitdir in self.registered()}

    def may_hold(self, branch: str) -> bool:
        """A quick first look. With a reftable, HEAD always names the branch `.invalid`."""
        is_on = read(self.path / "HEAD").endswith((f"/{branch}", "/.invalid"))
        return is_on or self.branch_to_return_to() == branch

    def loose(self, ref: str) -> str | None:
        """The commit, if a plain file holds it. Otherwise git must be asked."""
        content = read(self.path / ref if ref == "HEAD" else self.common / ref)
        if ref == "HEAD" and content.startswith("ref: refs/"):
            return self.loose(content.removeprefix("ref: "))
        return content if is_hash(content) else None

    def lacks(self, ref: str) -> bool:
        """Whether it surely is no ref. git packs one before it removes its file."""
        if not ref.startswith("refs/") or os.path.isfile(self.common / ref):
            return False
        is_packed = f" {ref}\n" in read(self.common / "packed-refs") + "\n"
        return not is_packed and not os.path.exists(self.common / "reftable")

    def operations(self) -> list[str]:
        """The git commands that are half done here."""
        found = [name for mark, name in _OPERATIONS.items() if (self.path / mark).exists()]
        return [name for name in dict.fromkeys(found) if name != "rebase" or "am" not in found]

    def rebasing(self, fact: str) -> str:
        """`head-name` or `orig-head` of a rebase that is under way."""
        return read(self.path / "rebase-merge" / fact) or read(self.path / "rebase-apply" / fact)

    def branch_to_return_to(self) -> str | None:
        """Where a rebase or a bisection started."""
        name = self.rebasing("head-name") or read(self.path / "BISECT_START")
        if not name or name == "detached HEAD" or is_hash(name):
            return None
        return name.removeprefix("refs/heads/")
