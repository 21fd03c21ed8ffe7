"""Creates and mends a worktree, and copies the ignored files that it needs."""

import os
import shutil
import tempfile
from collections.abc import Sequence
from pathlib import Path

from cockpit.worktrees import submodules
from cockpit.worktrees.checkout import Checkout
from cockpit.worktrees.free import Notes
from cockpit.worktrees.git import GitError, nul_ended, while_locked
from cockpit.worktrees.gitdir import GitDir, signature
from cockpit.worktrees.repository import Repository

INCLUDE = ".worktreeinclude"


def register(repository: Repository, path: Path) -> None:
    """Make `path` a worktree of the repository. Its files are neither written nor removed."""
    users, own = repository.checkout, GitDir.of(path)
    if (own.path / "HEAD").exists():
        if own.common == users.gitdir.common and own.is_linked:
            return
        raise GitError(f"{path} belongs to another repository. Move it away and try again.")
    if (path / ".git").is_dir():
        raise GitError(f"{path / '.git'} is damaged. Move it away and try again.")
    add = ("worktree", "add", "-q", "--force", "--no-checkout", "--detach")
    with repository.registering:
        if not _has_files(path):
            (path / ".git").unlink(missing_ok=True)
            users.git(*add, str(path), repository.head().commit)
            return
        if (gitdir := users.gitdir.linked().get(path)) is None:
            # git adds a worktree only in an empty folder.
            with tempfile.TemporaryDirectory(dir=path.parent) as empty:
                users.git(*add, str(Path(empty, path.name)), repository.head().commit)
                gitdir = GitDir.of(Path(empty, path.name))
                (gitdir.path / "gitdir").write_text(f"{path / '.git'}\n")
        (path / ".git").write_text(f"gitdir: {gitdir.path}\n")


def fill(checkout: Checkout) -> None:
    """Write the files that are missing."""
    if _has_files(checkout.top):
        checkout.git("reset", "-q")
        checkout.git.attempt("checkout-index", "--all", "-q", "-u")  # fails for those that exist
    else:
        checkout.git("reset", "-q", "--hard")


def _has_files(path: Path) -> bool:
    return path.is_dir() and any(name != ".git" for name in os.listdir(path))


def clear_stale_locks(checkout: Checkout) -> None:
    """An agent that is killed in the middle of a git command leaves them."""
    gitdir = checkout.gitdir
    locks = [gitdir.path / "index.lock", gitdir.path / "HEAD.lock"]
    locks += [gitdir.common / f"refs/heads/{name}.lock" for name in [checkout.branch()] if name]
    for _ in while_locked():
        if not (held := {lock: found for lock in locks if (found := signature(lock))}):
            return
        from cockpit.processes import find

        if not find(lambda p: p.name() == "git" and Path(p.cwd()).is_relative_to(checkout.top)):
            for lock, found in held.items():
                if signature(lock) == found:
                    lock.unlink(missing_ok=True)


def complete(repository: Repository, checkout: Checkout, skip: Sequence[str] = ()) -> None:
    """Bring what git does not: the submodules but those to `skip`, and the included files."""
    submodules.follow(checkout, repository.top, skip)
    if (repository.top / INCLUDE).is_file():
        notes = Notes.load(checkout.gitdir.path)
        _copy_included(repository.checkout, checkout.top, notes)
        notes.save(checkout.gitdir.path)


def _copy_included(users: Checkout, top: Path, notes: Notes) -> None:
    """Copy and note the ignored files that `.worktreeinclude` lists. An edited copy stays."""
    wanted = users.git.names("ls-files", "--others", "--ignored", f"--exclude-from={INCLUDE}")
    # The prefix keeps a name that starts with a colon from being read as a pathspec.
    asked = nul_ended(f"./{name}" for name in wanted if not name.endswith("/"))
    ignored = users.git.attempt("check-ignore", "-z", "--stdin", stdin=asked).output
    for name in (name.removeprefix("./") for name in ignored.split("\0")[:-1]):
        source, copy = users.top / name, top / name
        present = signature(copy)
        outdated = present == notes.leftovers.get(name) and present != signature(source)
        if (not present or outdated) and copy.parent.resolve().is_relative_to(top):
            _copy(source, copy, users.top)
            notes.leftovers[name] = signature(copy)
        notes.leftovers.setdefault(name, [])


def _copy(source: Path, copy: Path, users_top: Path) -> None:
    try:
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.unlink(missing_ok=True)
        if source.is_symlink() and not source.resolve().is_relative_to(users_top):
            copy.symlink_to(source.resolve())
        else:
            shutil.copy2(source, copy, follow_symlinks=False)
    except OSError as error:
        raise GitError(
            f"{source} cannot be copied to {copy}: {error.strerror}. Take it out of {INCLUDE}."
        ) from None
