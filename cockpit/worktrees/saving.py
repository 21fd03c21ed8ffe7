"""Turns whatever an agent left in a worktree into commits."""

import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace

from cockpit.core.text import listing
from cockpit.worktrees import submodules
from cockpit.worktrees.advance import MERGE
from cockpit.worktrees.checkout import Checkout, Status
from cockpit.worktrees.git import Git, GitError
from cockpit.worktrees.gitdir import GitDir
from cockpit.worktrees.redaction import Redaction

_COMMIT = ("commit", "-q", "--cleanup=whitespace", "--allow-empty-message", "--file=-")
_ROUNDS = 8
"""Taking out a change to .gitignore uncovers more files, and a hook may change more."""


@dataclass(frozen=True)
class Saved:
    commit: str
    files: list[str]
    """Changed on the branch since the task began."""
    set_aside: list[str]
    hook_error: str | None


@dataclass(frozen=True)
class Saver:
    checkout: Checkout
    users: Checkout
    message: str
    redaction: Redaction | None = None

    @property
    def git(self) -> Git:
        return self.checkout.git

    def head(self) -> str:
        return self.checkout.head().commit

    def commit(
        self,
        branch: str,
        since: str,
        permitted: Callable[[str], bool] | None,
        aside: str,
        hooked: Git | None,
    ) -> Saved:
        allowed = permitted or (lambda path: True)
        tip = self.users.resolve(f"refs/heads/{branch}")
        left_behind = [self.checkout.gitdir.rebasing("orig-head"), tip, since]
        self._end_operations(since)
        on_branch = self.checkout.branch() == branch
        if not on_branch and self.checkout.branch():  # it may be one of the user's
            self.git("update-ref", "--no-deref", "HEAD", self.head())
        if agent_committed := self.head() != since:
            self._dissolve(
                [c.path for c in self.checkout.changes(since, "HEAD") if c.submodule_commit]
            )

        status = self._gather()
        hook_error = self._record(status, hooked if all(map(allowed, status.paths)) else None)
        if has_others := agent_committed or not on_branch:
            self._join([commit for commit in left_behind if commit], rewritten=on_branch)

        base = self._base(since) if agent_committed else since
        if has_others and self.redaction and self.redaction.is_due_since(self.checkout, base):
            self.git("reset", "-q", "--soft", base)
            self._record(self._gather(), None)
        set_aside: list[str] = []
        for turn in range(_ROUNDS):
            changes = self.checkout.changes(base, self.head())
            for path in (change.path for change in changes if change.submodule_commit):
                submodules.keep(Checkout(self.git.inside(path)), self.users.top / path)
            changed = [change.path for change in changes]
            touched = {*changed, *(self._in_history(base) if agent_committed or hooked else ())}
            free = self._untracked_in(base, [p for p in touched if self.checkout.is_free(p)])
            forbidden = {path for path in touched - free if not allowed(path)}
            if not free and not forbidden:
                break
            if forbidden:
                self._keep(f"{aside}-{turn + 1}" if set_aside else aside, self.head())
                set_aside = sorted({*set_aside, *forbidden})
            self.git("reset", "-q", "--soft", base)
            self.checkout.unstage(sorted(free))
            self.checkout.restore([path for path in changed if path in forbidden], base)
            submodules.follow(self.checkout, self.users.top)
            hook_error = self._record(self._gather(), None if turn else hooked) or hook_error
        else:
            raise self._restless([*free, *forbidden])

        commit = self.head()
        if not on_branch and (tip or commit != since):
            self.git("checkout", "-q", "--no-track", "-B", branch)
        if base != since:
            changed = [change.path for change in self.checkout.changes(since, commit)]
        return Saved(commit, changed, set_aside, hook_error)

    def sweep(self, ref: str) -> list[str]:
        swept: set[str] = set()
        self._end_operations(self.users.head().commit)
        for _ in range(_ROUNDS):
            status = self._gather()
            if not self._is_pending(status):
                return sorted(swept)
            self.checkout.stage(status)
            if status.paths:
                self._keep(ref, self._commit_tree(self.git("write-tree"), self.head()))
            swept.update(status.paths)
            before = submodules.declared(self.checkout)
            self.git("reset", "-q", "--hard")
            submodules.remove_dropped(self.checkout, before)
            submodules.follow(self.checkout, self.users.top)
        raise self._restless(status.paths)

    def keep_tracked(self, ref: str) -> None:
        """Save the changes to tracked files at the ref. A submodule's go to its own."""
        status = self.checkout.status()
        for path in status.submodules:
            if submodules.is_there(self.checkout.top / path):
                replace(self, checkout=Checkout(self.git.inside(path))).keep_tracked(ref)
        if status.tracked:
            self.checkout.stage(replace(status, new=[]))
            self._keep(ref, self._commit_tree(self.git("write-tree"), self.head()))

    def _restless(self, paths: list[str]) -> GitError:
        return GitError(
            f"Something keeps changing {listing(paths)} in {self.checkout.top}. "
            "Stop it, or add those files to .gitignore."
        )

    def _end_operations(self, fallback: str) -> None:
        """Forget a half done rebase or the like; the files stay. The next commit ends a merge."""
        for operation in self.checkout.gitdir.operations():
            if operation == "bisect":
                self.git("bisect", "reset", "HEAD")
            elif operation != "merge":
                self.git(operation, "--quit")
        if not self.checkout.resolve("HEAD"):  # after checkout --orphan
            self.git("update-ref", "--no-deref", "HEAD", fallback)

    def _gather(self) -> Status:
        """The status, once the work in submodules and inner repositories can be committed here."""
        status = self.checkout.status()
        inner = [path.rstrip("/") for path in status.new if path.endswith("/")]
        if not (repositories := [*status.submodules, *inner]):
            return status
        self._dissolve(repositories)
        for path in submodules.declared(self.checkout):
            if path in repositories and submodules.is_there(self.checkout.top / path):
                self._save_submodule(path)
        status = self.checkout.status()
        return self._gather() if any(path.endswith("/") for path in status.new) else status

    def _save_submodule(self, path: str) -> None:
        inner = Checkout(
            self.git.inside(path), lambda name: self.checkout.is_free(f"{path}/{name}")
        )
        users = Checkout(self.users.git.inside(path))
        saver = Saver(inner, users, self.message, self.redaction and self.redaction.inside(path))
        saver._record(saver._gather(), None)
        submodules.keep(inner, saver.users.top)
        self.git("update-index", "--add", "--", path)

    def _dissolve(self, paths: list[str]) -> None:
        """A repository that is no submodule becomes plain files, or no merge would bring them."""
        shelf = self.checkout.gitdir.common / "cockpit" / "repositories"
        for path in set(paths) - set(submodules.declared(self.checkout)):
            if submodules.is_there(inner := self.checkout.top / path):
                if not GitDir.of(inner).is_linked:
                    shelf.mkdir(parents=True, exist_ok=True)
                    shutil.move(inner / ".git", tempfile.mkdtemp(prefix=inner.name, dir=shelf))
                self.checkout.unstage([path])

    def _is_pending(self, status: Status) -> bool:
        merging = "merge" in self.checkout.gitdir.operations()
        return bool(status.paths or status.free_but_staged or merging)

    def _record(self, status: Status, hooked: Git | None) -> str | None:
        """Commit what is pending. Returns what the hooks had against it."""
        start, complaint = self.head(), None
        if self.redaction:
            self.redaction.apply(self.checkout, status.paths)
        # A formatter rewrites files and fails, and then passes.
        for git in (hooked, hooked) if hooked else ():
            if not self._is_pending(status):
                break
            self.checkout.stage(status)
            tree = self.git("write-tree")
            result = git.attempt(*_COMMIT, stdin=self.message)
            complaint = None if result.ok else result.complaint or "A hook refused the commit."
            self.checkout.stage(status := self._gather())
            if self.head() != start or result.code is None or self.git("write-tree") == tree:
                break
        if not self._is_pending(status):
            return complaint if self.head() != start else None
        if not hooked:
            self.checkout.stage(status)
        amend = ["--amend", "--allow-empty"] if self.head() != start else []
        result = self.git.attempt(*_COMMIT, *amend, stdin=self.message)
        if not result.ok and self._is_pending(self.checkout.status()):
            raise self.git.failure("commit", result)
        return complaint if result.ok else None

    def _join(self, commits: list[str], rewritten: bool) -> None:
        """Bring back what HEAD has left behind. An agent that rewrote its branch meant it."""
        merge = (*MERGE, "--ff", "--allow-unrelated-histories", "-m", self.message)
        for commit in dict.fromkeys(commits):
            if self.git.is_ancestor(commit, self.head()):
                continue
            if rewritten or not self.git.attempt(*merge, "-Xours", commit).ok:
                self.git("reset", "-q", "--hard")
                both = self._commit_tree("HEAD^{tree}", commit, self.head())
                self.git("reset", "-q", "--soft", both)
            submodules.follow(self.checkout, self.users.top)

    def _base(self, since: str) -> str:
        """Where the agent's own work starts: it may have merged the user's newer commits."""
        users = self.users.resolve("HEAD") or since
        shared = self.git.attempt("merge-base", "HEAD", users).output.strip()
        return shared if shared and self.git.is_ancestor(since, shared) else since

    def _in_history(self, base: str) -> list[str]:
        options = ("--format=", "--name-only", "--no-renames", "--no-show-signature", "--root")
        return self.git.names("log", *options, "-c", "--ignore-submodules=none", f"{base}..", "--")

    def _untracked_in(self, commit: str, paths: list[str]) -> set[str]:
        tracked = self.git.names("ls-tree", "-r", "--name-only", commit) if paths else []
        return set(paths).difference(tracked)

    def _keep(self, ref: str, commit: str) -> None:
        """What the ref held before stays in its history."""
        if earlier := self.checkout.resolve(ref):
            commit = self._commit_tree(f"{commit}^{{tree}}", commit, earlier)
        self.git("update-ref", ref, commit)

    def _commit_tree(self, tree: str, *parents: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", *options, tree, stdin=self.message)
