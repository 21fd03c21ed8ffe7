"""Brings a worktree to another commit, and with it all that git leaves behind."""

import os
from dataclasses import dataclass

from cockpit.core.text import listing
from cockpit.worktrees import furnish, submodules
from cockpit.worktrees.advance import MERGE
from cockpit.worktrees.checkout import Checkout, Status
from cockpit.worktrees.free import adopt
from cockpit.worktrees.git import Conflict, Git, Result
from cockpit.worktrees.repository import Repository


@dataclass(frozen=True)
class Mover:
    repository: Repository
    checkout: Checkout

    def switch(self, status: Status, commit: str, branch: str | None) -> None:
        git = self.checkout.git
        if branch:
            self.repository.refuse_if_held(branch, but_by=self.checkout.top)
        place = ("--no-track", "-C", branch) if branch else ("--detach",)
        # Told no commit, git does not go through the files.
        target = [] if self.checkout.resolve("HEAD") == commit else [commit]
        if not (result := self._move(git, status, commit, "switch", "-q", *place, *target)).ok:
            raise git.failure("switch", result)

    def merge(self, git: Git, commit: str, message: str) -> None:
        start = self.checkout.head().commit
        merge = (*MERGE, "--ff", "--no-edit", "-m", message, commit)
        if (result := self._move(git, Status(), commit, *merge)).ok:
            return
        files = self.checkout.status().unmerged
        self.checkout.git("reset", "-q", "--hard", start)
        if files:
            raise Conflict(
                f"Both sides changed {listing(files)}. Resolve that on the branch.", files
            )
        raise git.failure("merge", result)

    def _move(self, git: Git, status: Status, commit: str, *command: str) -> Result:
        """Run a command that brings the commit's files, and let all else follow."""
        checkout = self.checkout
        start, before = checkout.head().commit, submodules.declared(checkout)
        checkout.unstage(status.free_but_staged)
        result = git.attempt(*command)
        if "untracked working tree files would be overwritten" in result.complaint:
            # A free file gives way to a tracked one of its name, as an ignored one does.
            tracked = set(checkout.git.names("ls-tree", "-r", "--name-only", commit))
            for path in tracked.intersection(checkout.status().free):
                (checkout.top / path).unlink()
            result = git.attempt(*command)
        if result.ok:
            submodules.remove_dropped(checkout, set(before) - set(status.submodules))
            furnish.complete(self.repository, checkout, skip=status.submodules)
            moved = checkout.changes(start, checkout.head().commit)
            if any(os.path.basename(change.path) == ".gitignore" for change in moved):
                # What only the last commit's .gitignore hid is not the next task's work.
                adopt(checkout, list(set(checkout.status().new) - set(status.new)))
        return result
