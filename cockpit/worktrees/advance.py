"""Moves the user's branch forward, and changes nothing that is theirs."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.core.text import listing
from cockpit.worktrees import submodules
from cockpit.worktrees.checkout import Change, Checkout, folders_above, overlap
from cockpit.worktrees.git import GitError, while_locked
from cockpit.worktrees.gitdir import GitDir

if TYPE_CHECKING:
    from cockpit.worktrees.repository import Repository

MERGE = ("merge", "-q", "--commit", "--no-squash", "--no-autostash", "--no-verify-signatures")
"""Said in full, since the user's configuration may ask for the opposite of each."""
_FEW = 100


def fast_forward(repository: "Repository", branch: str, old: str, new: str, tries: int = 3) -> bool:
    ref = f"refs/heads/{branch}"
    # What held the lock may have been a commit or a switch, so everything is looked at after it.
    for holder in repository.holders(branch):
        _wait_for_locks(holder, ref)
    holders = repository.holders(branch)
    refuse_if_busy(holders, branch)
    if repository.tip(branch) != old:
        return False
    backwards = GitError(f"{new[:12]} does not continue {branch}. Merge {branch} into it first.")
    moves: list[tuple[Checkout, str]] = []
    if not holders:
        if not (git := repository.checkout.git).is_ancestor(old, new):
            raise backwards
        command, result = "update-ref", git.attempt("update-ref", "-m", "cockpit", ref, new, old)
    elif len(holders) > 1:
        places = listing([str(holder.top) for holder in holders])
        raise GitError(f"{branch} is checked out in {places}. Leave it in all but one of them.")
    else:
        holder = holders[0]
        moves = _plan(holder, old, new, holder.gitdir, ".")
        if holder.branch() != branch or repository.tip(branch) != old:
            return False
        git = repository.with_hooks(holder.git) or holder.git
        command, result = "merge", git.once(*MERGE, "--ff-only", "--no-overwrite-ignore", new)
    tip = repository.tip(branch)
    if result.ok and tip == old != new:
        raise backwards
    # The branch has moved even if a hook hangs afterwards.
    if result.ok or tip == new:
        for inner, commit in moves:
            inner.git("checkout", "-q", "--no-overwrite-ignore", "--detach", commit)
        return True
    if tip != old:
        return False
    if result.met_lock and tries > 1:
        return fast_forward(repository, branch, old, new, tries - 1)
    raise git.failure(command, result)


def refuse_if_busy(holders: list[Checkout], branch: str) -> None:
    for holder in holders:
        if operation := next(iter(holder.gitdir.operations()), None):
            way_out = "reset" if operation == "bisect" else "--abort"
            raise GitError(
                f"{branch} is in the middle of a git {operation} in {holder.top}. "
                f"Finish it, or run git {operation} {way_out}, and merge again."
            )


def _wait_for_locks(holder: Checkout, ref: str) -> None:
    """git writes the files before the branch, so a lock on that would stop it half way."""
    gitdir = holder.gitdir
    locks = [gitdir.path / "index.lock", gitdir.path / "HEAD.lock", gitdir.common / f"{ref}.lock"]
    for _ in while_locked():
        if not (held := [lock for lock in locks if lock.exists()]):
            return
    raise GitError(
        f"Another git command holds {held[0]}. Let it finish, or remove that file if none is "
        "running, and merge again."
    )


def _plan(
    holder: Checkout, old: str, new: str, main: GitDir, below: str
) -> list[tuple[Checkout, str]]:
    """The submodules that must move too, or the user's next `commit -a` would undo the merge."""
    _refuse_overlap(holder, changes := holder.changes(old, new))
    moves = []
    for change in changes:
        if (commit := change.submodule_commit) and submodules.is_there(holder.top / change.path):
            inner = Checkout(holder.git.inside(change.path))
            path = f"{below}/{change.path}"
            copies = [top / path for top in main.linked()]
            submodules.obtain(inner, commit, [inner.top, *copies])
            moves += [(inner, commit), *_plan(inner, inner.head().commit, commit, main, path)]
    return moves


def _refuse_overlap(holder: Checkout, changes: list[Change]) -> None:
    deleted = {change.path for change in changes if change.kind == "D"}
    theirs = set(overlap(holder.status(_places(holder.top, changes)).paths, changes))
    for change in changes:
        if change.kind == "A":
            theirs.update(set(_in_the_way(holder.top, change.path)) - deleted)
    if theirs:
        raise GitError(
            f"The merge would overwrite what is not committed in {holder.top}: "
            f"{listing(sorted(theirs))}. Commit, stash or move that, and merge again."
        )


def _places(top: Path, changes: list[Change]) -> set[str]:
    """Where an overlap can be. None are named if git is quicker to look everywhere."""

    def place(path: str) -> str:
        for name in reversed(folders_above(path)):
            if (at := top / name).is_symlink() or not at.is_dir() or submodules.is_there(at):
                return name
        return path

    return {place(change.path) for change in changes} if len(changes) <= _FEW else set()


def _in_the_way(top: Path, path: str) -> list[str]:
    """The files, ignored ones too, that a new file at `path` would replace."""
    for name in (*reversed(folders_above(path)), path):
        if (top / name).is_symlink() or (top / name).is_file():
            return [name]
    below = os.walk(top / path)
    return [os.path.relpath(Path(at, name), top) for at, _, names in below for name in names]
