"""A checkout of cockpit's own, for one pane or for merges."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from cockpit.core.text import listing
from cockpit.worktrees import furnish, submodules
from cockpit.worktrees.advance import MERGE
from cockpit.worktrees.checkout import Checkout, Head, Status, overlap
from cockpit.worktrees.free import Notes, adopt, matches, setup_digest
from cockpit.worktrees.git import Conflict, Git, GitError
from cockpit.worktrees.gitdir import GitDir
from cockpit.worktrees.moving import Mover
from cockpit.worktrees.redaction import Redaction
from cockpit.worktrees.repository import Repository
from cockpit.worktrees.saving import Saved, Saver

_PLACEHOLDER = ".cockpit-keep"
"""An empty folder: git does not see it, and cannot remove the folder that it is in."""


class Worktree:
    """Free files, such as caches, are never committed, never a change, and never removed."""

    def __init__(
        self,
        repository: Repository,
        path: Path,
        free: Sequence[str] = (),
        cwds: Sequence[Path] = (),
    ) -> None:
        """`cwds` are folders in it where programs run. They stay, even with no tracked file."""
        self._cwds = [cwd for cwd in cwds if cwd != path]
        self.path = path
        self._top = path.resolve()
        self._repository = repository
        self._git = repository.checkout.git.inside(self._top)
        self._free = tuple(free)
        self._remembers = False
        self._found_clean: Status | None = None

    @contextmanager
    def looking_once(self) -> Iterator[None]:
        """For steps that follow at once: what `is_clean` has found serves the next `switch`."""
        self._remembers = True
        try:
            yield
        finally:
            self._remembers, self._found_clean = False, None

    def ensure(self) -> None:
        """Create it, detached at the user's HEAD, or mend it."""
        furnish.register(self._repository, self._top)
        if not self._notes().filled:
            furnish.fill(checkout := self._open())
            furnish.complete(self._repository, checkout)
            self._note(replace(self._notes(), filled=True))
        self._keep_cwds()

    def remove(self) -> None:
        """With its free and ignored files. It must have no others that are not committed."""
        self._require_clean(self._open())
        self._repository.checkout.git("worktree", "remove", "--force", str(self._top))
        shutil.rmtree(self._store(), ignore_errors=True)

    def head(self) -> Head:
        return self._open().head()

    def is_clean(self) -> bool:
        checkout = self._open()
        status = self._found_clean or checkout.status()
        is_clean = not status.paths and not checkout.gitdir.operations()
        self._found_clean = status if is_clean and self._remembers else None
        return is_clean

    def rests_at(self, commit: str) -> bool:
        """Whether it is detached there, and in the middle of nothing."""
        checkout = self._open()
        return checkout.head() == Head(None, commit) and not checkout.gitdir.operations()

    def switch(self, commit: str, branch: str | None = None) -> None:
        """Detach at the commit, or create or reset the branch there."""
        status, checkout = self._found_clean, self._open(to_write=True)
        Mover(self._repository, checkout).switch(
            status or self._require_clean(checkout), commit, branch
        )

    def start_over(self, commit: str, ref: str) -> None:
        """`ensure`, `sweep` and `switch`."""
        self.ensure()
        with self.looking_once():
            if not self.is_clean():
                self.sweep(ref)
            self.switch(commit)

    def carry(self, commit: str, branch: str | None = None) -> bool:
        """`switch` with the uncommitted changes. False, and nothing changes, if they overlap."""
        checkout = self._open(to_write=True)
        status = checkout.status()
        changes = checkout.changes(checkout.head().commit, commit)
        if overlap(status.paths, changes) or status.unmerged or checkout.gitdir.operations():
            return False
        Mover(self._repository, checkout).switch(status, commit, branch)
        return True

    def release(self) -> None:
        """Detach where it is."""
        if (checkout := self._open(to_write=True)).branch():
            checkout.git("update-ref", "--no-deref", "HEAD", checkout.head().commit)

    def commit(
        self,
        branch: str,
        since: str,
        message: str,
        permitted: Callable[[str], bool] | None = None,
        aside: str | None = None,
        hooks: bool = True,
        redaction: Redaction | None = None,
    ) -> Saved:
        """Save on the branch all that was done since a commit, and leave the worktree clean.

        If a path is not permitted, the whole state is saved at the ref `aside`, and that path's
        changes are taken out. If the hooks refuse, the commit is made without them. Commits that
        hold what `redaction` takes out are replaced by one that does not.
        """
        self._repository.refuse_if_held(branch, but_by=self._top)
        saver = replace(self._saver(message), redaction=redaction)
        hooked = self._with_hooks(saver.git) if hooks else None
        return saver.commit(
            branch, since, permitted, aside or f"refs/cockpit/aside/{branch}", hooked
        )

    def sweep(self, ref: str) -> list[str]:
        """Save what is uncommitted as a commit at the ref, and take it out. Returns the paths."""
        return self._saver("Keep what was not committed").sweep(ref)

    def rescue(self, ref: str) -> bool:
        """`sweep`, which also saves commits that are on no branch. Whether there was anything."""
        if self.sweep(ref):
            return True
        git = self._open().git
        if is_stray := not git("for-each-ref", "--count=1", "--contains", "HEAD"):
            git("update-ref", ref, "HEAD")
        return is_stray

    def follow(self, commit: str) -> bool:
        """Merge the commit in, without hooks. False, and nothing changes, on a conflict."""
        self._require_clean(checkout := self._open(to_write=True))
        try:
            Mover(self._repository, checkout).merge(checkout.git, commit, f"Merge {commit[:12]}")
        except Conflict:
            return False
        return True

    def take_in(self, commit: str) -> list[str]:
        """`follow`, but conflicts are committed with their markers. Returns their files."""
        if self.follow(commit):
            return []
        checkout = self._open(to_write=True)
        checkout.git.attempt(*MERGE, "--no-ff", "--no-commit", commit)
        checkout.stage(status := checkout.status())
        checkout.git("commit", "-q", "--no-verify", "-m", f"Merge {commit[:12]}, with conflicts")
        return status.unmerged

    def merge(self, commit: str, message: str) -> None:
        """Fast-forward or make a merge commit, in a clean worktree. An error undoes it."""
        checkout = self._open(to_write=True)
        git = self._with_hooks(checkout.git) or checkout.git
        Mover(self._repository, checkout).merge(git, commit, _as_message(message))

    def needs_setup(self, command: str, files: Sequence[Path]) -> bool:
        return self._notes().setup != setup_digest(command, files)

    def forget_setup(self) -> None:
        """Before `setup`: one that ends half way may have spoiled what the last one made."""
        self._note(replace(self._notes(), setup=None))

    def adopt_leftovers(self, command: str, files: Sequence[Path], ref: str) -> None:
        """After `setup`: new files are free, and changes to tracked ones are moved to the ref."""
        checkout = self._open(to_write=True)
        if (status := checkout.status()).tracked:
            self._saver("Keep what changed during setup").keep_tracked(ref)
            checkout.git("reset", "-q")
            checkout.restore(checkout.status().tracked, "HEAD")
            submodules.follow(checkout, self._repository.top)
            status = checkout.status()
        new = list(status.new)
        for path in status.submodules:
            inner = Checkout(checkout.git.inside(path))
            inner.git("reset", "-q", "--hard")
            new += [f"{path}/{name}" for name in inner.status().new]
        adopt(checkout, new)
        self._note(replace(self._notes(), setup=setup_digest(command, files)))

    def environment(self, env: Mapping[str, str], cwd: Path) -> dict[str, str]:
        """For programs that must run this worktree's code, and never the user's checkout."""
        from cockpit.worktrees.environment import Redirection

        return Redirection(self._repository.top, self._top, self._store()).apply(env, cwd.resolve())

    def _store(self) -> Path:
        """Not in the worktree's own git folder, which need not be there yet."""
        name = f"{self._top.name}-{hashlib.sha256(os.fsencode(self._top)).hexdigest()[:8]}"
        return self._repository.checkout.gitdir.common / "cockpit" / "python" / name

    def _open(self, to_write: bool = False) -> Checkout:
        notes = cache(self._notes)
        git = self._git.using(self._repository.identity()) if to_write else self._git
        checkout = Checkout(git, lambda path: notes().covers(path) or matches(self._free, path))
        if not checkout.gitdir.is_linked:
            raise GitError(f"The worktree {self.path} is gone. Restart its pane to get a new one.")
        if to_write:
            self._found_clean = None
            furnish.clear_stale_locks(checkout)
            self._keep_cwds()
        return checkout

    def _keep_cwds(self) -> None:
        for cwd in self._cwds:
            with suppress(FileExistsError, NotADirectoryError):  # this commit has a file there
                (cwd / _PLACEHOLDER).mkdir(parents=True)

    def _saver(self, message: str) -> Saver:
        return Saver(self._open(to_write=True), self._repository.checkout, _as_message(message))

    def _with_hooks(self, git: Git) -> Git | None:
        hooked = self._repository.with_hooks(git)
        return hooked and hooked.with_env(**self.environment(git.env, self._top))

    def _notes(self) -> Notes:
        return Notes.load(GitDir.of(self._top).path)

    def _note(self, notes: Notes) -> None:
        notes.save(GitDir.of(self._top).path)

    def _require_clean(self, checkout: Checkout) -> Status:
        status = checkout.status()
        unfinished = [f"a git {operation}" for operation in checkout.gitdir.operations()]
        if work := status.paths + unfinished:
            raise GitError(
                f"The worktree {self.path} has work that is not committed: {listing(work)}. "
                "Commit or remove it there, and try again."
            )
        return status


def _as_message(text: str) -> str:
    return text.replace("\0", "").encode(errors="replace").decode()
