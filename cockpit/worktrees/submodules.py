"""Submodules in worktrees. Each is a clone of the user's copy, which also gets its new commits."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from cockpit.worktrees.checkout import SUBMODULE, Checkout
from cockpit.worktrees.git import Git, GitError

_FETCH_SECONDS = 300
_LOCAL = {"protocol.file.allow": "always", "protocol.version": "2"}


def declared(checkout: Checkout) -> dict[str, str]:
    """Their names, by path."""
    if not (checkout.top / ".gitmodules").is_file():
        return {}
    query = ("config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$")
    entries = (entry.partition("\n") for entry in checkout.git.attempt(*query).output.split("\0"))
    return {path: key[len("submodule.") : -len(".path")] for key, _, path in entries if path}


def pointers(checkout: Checkout) -> dict[str, tuple[str, str]]:
    """The name and the commit of each, by path."""
    if not (names := declared(checkout)):
        return {}
    git = checkout.git.with_env(GIT_LITERAL_PATHSPECS="1")
    entries = (entry.partition("\t") for entry in git.names("ls-files", "--stage", "--", *names))
    return {
        path: (names[path], facts.split()[1])
        for facts, _, path in entries
        if facts.startswith(SUBMODULE) and path in names
    }


def is_there(top: Path) -> bool:
    return (top / ".git").exists()


def follow(checkout: Checkout, users_top: Path, skip: Iterable[str] = ()) -> None:
    """Put each at the commit that the index names. Whatever was in them must be saved by now."""
    for path, (name, commit) in pointers(checkout).items():
        if path in skip:
            continue
        inner, users = Checkout(checkout.git.inside(path)), users_top / path
        if not is_there(inner.top) or inner.resolve("HEAD") != commit:
            _update(checkout, path, name, commit, users)
        if is_there(inner.top):
            follow(inner, users)


def _update(checkout: Checkout, path: str, name: str, commit: str, users: Path) -> None:
    inner = Checkout(checkout.git.inside(path))
    # Settings instead of --init, which would write to the configuration that the user shares.
    settings = {f"submodule.{name}.active": "true"}
    if is_there(users):
        settings |= {f"submodule.{name}.url": str(users), **_LOCAL}
    git = checkout.git.using(settings, _FETCH_SECONDS)
    if not is_there(users) and not is_there(inner.top):
        # One that the user does without may well be out of reach. It gets one try.
        tried = checkout.gitdir.path / f"cockpit-unreachable-{commit}"
        if not tried.exists() and not git.attempt("submodule", "update", "--", path).ok:
            tried.touch()
        return
    update = ("submodule", "-q", "update", "--checkout", "--no-fetch", "--", path)
    if not git.attempt(*update).ok:
        if is_there(inner.top):
            obtain(inner, commit, [users, *(top / path for top in checkout.gitdir.linked())])
        git(*update)


def obtain(inner: Checkout, commit: str, copies: list[Path]) -> None:
    """Fetch the commit from another copy of the submodule, or else from where it comes from."""
    if inner.git.attempt("cat-file", "-e", commit).ok:
        return
    copies = [copy for copy in copies if is_there(copy)]
    if any(_fetch(inner.git, str(copy), commit) for copy in copies):
        return
    asked = (inner.git.inside(top).attempt("remote", "get-url", "origin") for top in copies)
    urls = dict.fromkeys(answer.output.strip() for answer in asked if answer.ok)
    if not any(_fetch(inner.git, url, commit) for url in urls):
        raise GitError(
            f"The commit {commit[:12]} of the submodule {inner.top} is nowhere to be found. "
            "Fetch it into your copy of that submodule, and try again."
        )


def _fetch(git: Git, source: str, commit: str) -> bool:
    """Under a ref, since git would in time delete a commit that has none."""
    options = ("-q", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
    wanted = (source, f"{commit}:refs/cockpit/kept/{commit}")
    return git.using(_LOCAL, _FETCH_SECONDS).attempt("fetch", *options, "--", *wanted).ok


def keep(inner: Checkout, users: Path) -> None:
    """Make its HEAD outlast a switch, and reach the user's copy and so the other worktrees."""
    if is_there(inner.top) and (commit := inner.resolve("HEAD")):
        inner.git("update-ref", f"refs/cockpit/kept/{commit}", commit)
        if is_there(users):
            _fetch(inner.git.inside(users), str(inner.top), commit)


def remove_dropped(checkout: Checkout, before: Iterable[str]) -> None:
    """git leaves the folder of a submodule that the new commit lacks. Its history is elsewhere."""
    for path in set(before) - set(pointers(checkout)):
        if (checkout.top / path / ".git").is_file() and f"{path}/" in checkout.status().new:
            shutil.rmtree(checkout.top / path)
