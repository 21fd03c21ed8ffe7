"""The user's checkout. Only `advance` changes it. `head` and `tip` are too quick for a thread."""

import os
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from cockpit.worktrees import free as free_files
from cockpit.worktrees.advance import fast_forward, refuse_if_busy
from cockpit.worktrees.checkout import Checkout, Head
from cockpit.worktrees.git import Git, GitError, as_text
from cockpit.worktrees.gitdir import GitDir, signature, top_of

HOOK_SECONDS = 300.0

_HOOKS = ["pre-commit", "prepare-commit-msg", "commit-msg", "post-commit"]
_HOOKS += ["pre-merge-commit", "post-merge"]
_IDENTITY = {"user.name": "cockpit", "user.email": "cockpit@localhost"}
_SAME_EVERY_TIME = {"GIT_AUTHOR_DATE": "@0 +0000", "GIT_COMMITTER_DATE": "@0 +0000"}


class Repository:
    def __init__(self, root: Path, env: Mapping[str, str]) -> None:
        self.top = top_of(root) or root.resolve()
        self.checkout = Checkout(Git.at(self.top, env))
        self.registering = threading.Lock()
        self._config: tuple[list[int], dict[str, str]] | None = None

    def head(self) -> Head:
        return self.checkout.head()

    def tip(self, branch: str) -> str | None:
        return self.checkout.resolve(f"refs/heads/{branch}")

    def stamp(self) -> object:
        """Differs after the user commits, switches or resets."""
        gitdir = self.checkout.gitdir
        stores = [gitdir.common / "packed-refs", gitdir.path / "logs/HEAD"]
        stores += [folder / "reftable/tables.list" for folder in (gitdir.common, gitdir.path)]
        return gitdir.read("HEAD"), gitdir.loose("HEAD"), str([*map(signature, stores)])

    def changed_files(self, free: Sequence[str] = ()) -> list[str]:
        return _sparing(self.checkout.git, free).status().paths

    def changed_since(self, moment: float, free: Sequence[str] = ()) -> list[str]:
        return list(_sparing(self.checkout.git, free).touched_since(moment))

    def snapshot(self, free: Sequence[str]) -> str:
        """A commit with no parent, so `files` and `diff` compare it directly with any other."""
        with tempfile.TemporaryDirectory(prefix="cockpit-index-") as folder:
            index = os.path.join(folder, "index")
            with suppress(FileNotFoundError):
                # With its time, by which git knows the entries that it must not trust.
                shutil.copy2(self.checkout.gitdir.path / "index", index)
            git = self.checkout.git.using(self.identity() | {"core.splitIndex": "false"})
            copy = _sparing(git.with_env(GIT_INDEX_FILE=index), free)
            copy.stage(copy.status())
            tree = copy.git("write-tree")
        return git.with_env(**_SAME_EVERY_TIME)("commit-tree", "-m", "Snapshot", tree)

    def can_be_copied(self, free: Sequence[str]) -> bool:
        """Whether a worktree at a snapshot would have all that a check may need."""
        ignored = ("--others", "--ignored", "--exclude-standard", "--directory")
        status = _sparing(self.checkout.git, free).status()
        left_out = [*self.checkout.git.names("ls-files", *ignored), *status.free]
        has_commit = self.checkout.resolve("HEAD") is not None
        return has_commit and all(free_files.is_dispensable(free, path) for path in left_out)

    def parent(self, commit: str) -> str:
        return self.checkout.git("rev-parse", f"{commit}^")

    def files(self, start: str, end: str) -> list[str]:
        """Changed between the merge base of the two and `end`; both names of a rename."""
        return self._compare(start, end, "--name-only", "--no-renames", "-z").split("\0")[:-1]

    def diff(self, start: str, end: str) -> str:
        prefixes = ("--src-prefix=a/", "--dst-prefix=b/")
        return as_text(self._compare(start, end, "--no-textconv", "--submodule=short", *prefixes))

    def _compare(self, start: str, end: str, *options: str) -> str:
        git = self.checkout.git.using({"core.quotePath": "false"})
        diff = ("diff", "--no-color", "--no-ext-diff", "--ignore-submodules=none", *options)
        for ends in ([f"{start}...{end}"], [start, end]):  # trees and snapshots have no merge base
            if (result := git.attempt(*diff, "--end-of-options", *ends, "--")).ok:
                return result.output
        raise git.failure("diff", result)

    def contains(self, branch: str, commit: str) -> bool:
        tip = self.tip(branch)
        return tip is not None and self.checkout.git.is_ancestor(commit, tip)

    def merges_as_it_is(self, commit: str, into: str) -> bool:
        """Whether merging it would be a fast-forward, in which no hook has a part."""
        git = self.checkout.git
        return not self.with_hooks(git) and git.is_ancestor(into, commit)

    def branches(self, folder: str) -> list[str]:
        return self._branches(f"refs/heads/{folder}")

    def is_redundant(self, branch: str) -> bool:
        """Whether another branch has all its commits, and no checkout is on it."""
        tip = self.tip(branch)
        others = tip and set(self._branches("--contains", tip, "refs/heads/")) - {branch}
        return bool(others) and not self.holders(branch)

    def _branches(self, *which: str) -> list[str]:
        return self.checkout.git("for-each-ref", "--format=%(refname:lstrip=2)", *which).split()

    def create_branch(self, branch: str, commit: str) -> None:
        self.checkout.git("update-ref", "--create-reflog", f"refs/heads/{branch}", commit)

    def delete_branch(self, branch: str, keep_as: str | None = None) -> None:
        if (tip := self.tip(branch)) is None:
            return
        self.refuse_if_held(branch)
        if keep_as:
            self.checkout.git("update-ref", "--create-reflog", keep_as, tip)
        result = self.checkout.git.attempt("update-ref", "-d", f"refs/heads/{branch}", tip)
        if not result.ok and self.tip(branch):  # a merge and a pane may both be deleting it
            raise self.checkout.git.failure("update-ref", result)

    def advance(self, branch: str, old: str, new: str) -> bool:
        """Fast-forward the user's branch. False if it is no longer at `old`."""
        return fast_forward(self, branch, old, new)

    def check_ready(self, branch: str) -> None:
        refuse_if_busy(self.holders(branch), branch)

    def holders(self, branch: str) -> list[Checkout]:
        """The checkouts that are on the branch, or will return to it."""
        gitdir = self.checkout.gitdir
        tops = {other.linked_top() for other in gitdir.registered() if other.may_hold(branch)}
        if gitdir.may_hold(branch):
            tops.add(self.top)
        if gitdir.is_linked:
            tops.add(gitdir.common.parent)
        return [
            checkout
            for top in sorted(tops)
            if (top / ".git").exists() and GitDir.of(top).common == gitdir.common
            if (checkout := Checkout(self.checkout.git.inside(top)))
            if branch in (checkout.branch(), checkout.gitdir.branch_to_return_to())
        ]

    def refuse_if_held(self, branch: str, but_by: Path | None = None) -> None:
        for holder in self.holders(branch):
            if holder.top != but_by:
                raise GitError(
                    f"The branch {branch} is checked out in {holder.top}. "
                    "Switch to another one there, and try again."
                )

    def identity(self) -> dict[str, str]:
        """Settings that give git a name and an address, where the user has not."""
        config = self._read_config()
        fallback = _IDENTITY | {"user.email": self.checkout.git.env.get("EMAIL", "")}
        return {k: fallback[k] or _IDENTITY[k] for k in _IDENTITY if not config.get(k)}

    def with_hooks(self, git: Git) -> Git | None:
        """`git`, running the user's hooks. None if they have none for commits or merges."""
        named = self._read_config().get("core.hookspath") or self.checkout.gitdir.common / "hooks"
        # A relative folder, such as husky's, is often ignored and so missing from a worktree.
        for folder in (top / os.path.expanduser(named) for top in (self.top, git.folder)):
            if any(os.access(f"{folder}/{hook}", os.X_OK) for hook in _HOOKS):
                return git.using({"core.hooksPath": str(folder)}, HOOK_SECONDS)
        return None

    def _read_config(self) -> dict[str, str]:
        version = signature(self.checkout.gitdir.common / "config")
        if self._config is None or self._config[0] != version:
            plain = Git(self.top, self.checkout.git.env, settings=())
            found = plain.attempt("config", "-z", "--get-regexp", r"^(user\.|core\.hookspath)")
            entries = (entry.partition("\n") for entry in found.output.split("\0"))
            self._config = version, {key: value for key, _, value in entries}
        return self._config[1]


def _sparing(git: Git, free: Sequence[str]) -> Checkout:
    """To which the files that fit those patterns are no change."""
    return Checkout(git, partial(free_files.matches, free))
