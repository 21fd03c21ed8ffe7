"""One working folder of a repository: where its HEAD is, and what differs from that."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath

from cockpit.worktrees.git import Git, GitError, nul_ended
from cockpit.worktrees.gitdir import GitDir, is_hash

SUBMODULE = "160000"
_FIELDS_BEFORE_PATH = {"1": 8, "u": 10}
_COMPARISONS_KEPT = 32


@dataclass(frozen=True)
class Head:
    branch: str | None
    commit: str


@dataclass(frozen=True)
class Change:
    """Between two commits."""

    path: str
    kind: str
    """A, D, M or T, as git has it."""
    submodule_commit: str | None


_compared: dict[tuple[str, str], list[Change]] = {}
"""Commits never change, and a task's are compared in each checkout that they reach."""


@dataclass
class Status:
    tracked: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)
    """Those of the tracked that are files still, with other contents."""
    new: list[str] = field(default_factory=list)
    """A repository inside the checkout is one entry, which ends with a slash."""
    free: list[str] = field(default_factory=list)
    free_but_staged: list[str] = field(default_factory=list)
    unmerged: list[str] = field(default_factory=list)
    submodules: list[str] = field(default_factory=list)
    """The changed ones. They are among the tracked."""

    @property
    def paths(self) -> list[str]:
        return sorted({*self.tracked, *(path.rstrip("/") for path in self.new)})


@dataclass(frozen=True)
class Checkout:
    git: Git
    is_free: Callable[[str], bool] = lambda path: False

    @property
    def top(self) -> Path:
        return self.git.folder

    @cached_property
    def gitdir(self) -> GitDir:
        return GitDir.of(self.top)

    def resolve(self, ref: str) -> str | None:
        if loose := self.gitdir.loose(ref):
            return loose
        if self.gitdir.is_packed_or_absent(ref):
            return self.gitdir.packed(ref)
        return self.git.attempt("rev-parse", "-q", "--verify", ref).output.strip() or None

    def branch(self) -> str | None:
        """The one that HEAD is on."""
        ref = self.gitdir.read("HEAD").removeprefix("ref: ")
        if ref == "refs/heads/.invalid":  # the refs are in a reftable
            ref = self.git.attempt("symbolic-ref", "-q", "HEAD").output.strip()
        return ref.removeprefix("refs/heads/") if ref.startswith("refs/heads/") else None

    def head(self) -> Head:
        branch = self.branch() or self.gitdir.branch_to_return_to()
        if commit := self.resolve(f"refs/heads/{branch}" if branch else "HEAD"):
            return Head(branch, commit)
        if not (self.top / ".git").exists():
            raise GitError(f"{self.top} is in no git repository. Run git init there, and commit.")
        self.git("rev-parse", "--git-dir")  # git says best what is wrong with a repository
        raise GitError(f"{self.top} has no commit yet. Make one first: git commit")

    def status(self, within: Iterable[str] = ()) -> Status:
        """Of all files, or of those at and below some paths."""
        status, paths = Status(), [f":(literal){path}" for path in within]
        options = ("--porcelain=v2", "-uall", "--no-renames", "--ignore-submodules=none")
        for entry in self.git.names("status", *options, "--", *paths):
            if entry[0] == "?":
                # Some agents make worktrees of their own inside the checkout.
                is_worktree = entry.endswith("/") and GitDir.of(self.top / entry[2:]).is_linked
                is_free = is_worktree or self.is_free(entry[2:])
                (status.free if is_free else status.new).append(entry[2:])
            elif entry[0] in _FIELDS_BEFORE_PATH:
                kind, states, submodule, *_, path = entry.split(" ", _FIELDS_BEFORE_PATH[entry[0]])
                if kind == "1" and "A" in states and self.is_free(path):
                    status.free_but_staged.append(path)
                    continue
                status.tracked.append(path)
                status.edited += [path] * (states == ".M" and submodule.startswith("N"))
                status.unmerged += [path] * (kind == "u")
                status.submodules += [path] * submodule.startswith("S")
        return status

    def touched_since(self, moment: float) -> dict[str, float]:
        """Uncommitted files, each with its time. A deleted one goes by that of its folder."""

        def touched(path: Path) -> float:
            return next(p for p in (path, *path.parents) if os.path.lexists(p)).lstat().st_ctime

        times = {name: touched(self.top / name) for name in self.status().paths}
        return {name: at for name, at in times.items() if at >= moment}

    def stage(self, status: Status) -> None:
        self.unstage(status.free_but_staged)
        paths = [path for path in status.new if not path.endswith("/")]
        if status.tracked == status.edited:  # git need not go through all files again
            paths += status.edited
        else:
            self.git("add", "--update")
        if paths:
            options = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.git("update-index", *options, stdin=nul_ended(paths))

    def unstage(self, paths: list[str]) -> None:
        """The files stay, untracked."""
        if paths:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=nul_ended(paths))

    def restore(self, paths: list[str], source: str) -> None:
        # git fails on a path below another one, which covers it anyway.
        named = set(paths)
        if paths := [path for path in paths if named.isdisjoint(folders_above(path))]:
            self.git.with_env(GIT_LITERAL_PATHSPECS="1")(
                *("restore", "--staged", "--worktree", f"--source={source}"),
                *("--pathspec-from-file=-", "--pathspec-file-nul"),
                stdin=nul_ended(paths),
            )

    def changes(self, start: str, end: str) -> list[Change]:
        if start == end:
            return []
        if (known := _compared.get((start, end))) is not None:
            return known
        fields = self.git.names("diff-tree", "-r", "--ignore-submodules=none", start, end, "--")
        changes = []
        for facts, path in zip(fields[::2], fields[1::2], strict=True):
            _, mode, _, commit, kind = facts.split()
            changes.append(Change(path, kind, commit if mode == SUBMODULE else None))
        if is_hash(start) and is_hash(end):
            if len(_compared) >= _COMPARISONS_KEPT:
                _compared.clear()
            _compared[start, end] = changes
        return changes


def folders_above(path: str) -> list[str]:
    return [str(parent) for parent in PurePosixPath(path).parents][:-1]


def overlap(paths: Iterable[str], changes: Iterable[Change]) -> list[str]:
    """The paths that the changes touch, also where one has a file and the other a folder."""
    changed = {change.path for change in changes}
    folders = {folder for path in changed for folder in folders_above(path)}
    return [p for p in paths if p in folders or not changed.isdisjoint([p, *folders_above(p)])]
