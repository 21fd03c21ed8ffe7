"""Keeps secrets out of the commits of chosen files."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace

from cockpit.worktrees.checkout import Checkout
from cockpit.worktrees.git import GitError


@dataclass(frozen=True)
class Redaction:
    covers: Callable[[str], bool]
    redact: Callable[[str], str]

    def inside(self, folder: str) -> "Redaction":
        return replace(self, covers=lambda path: self.covers(f"{folder}/{path}"))

    def apply(self, checkout: Checkout, paths: list[str]) -> None:
        """To the files themselves, but never through a link."""
        top = checkout.top.resolve()
        for file in (top / path for path in paths if self.covers(path)):
            try:
                if not file.is_file() or file.resolve() != file:
                    continue
                text, mode = os.fsdecode(file.read_bytes()), file.stat().st_mode
                if (redacted := self._of(text)) != text:
                    file.unlink()  # it may be read-only, or a hard link
                    file.write_bytes(os.fsencode(redacted))
                    file.chmod(mode)
            except OSError as error:
                raise GitError(f"{file} cannot be redacted: {error.strerror}.") from error

    def is_due_since(self, checkout: Checkout, base: str) -> bool:
        """Whether any commit after that one has a secret in such a file, or in its message."""
        git = checkout.git
        for commit in git("rev-list", f"{base}..HEAD", "--").split():
            files = (c for c in checkout.changes(base, commit) if not c.submodule_commit)
            names = [f"{commit}:{c.path}" for c in files if c.kind != "D" and self.covers(c.path)]
            texts = (git("cat-file", "-p", name) for name in (commit, *names))
            if any(self._of(text) != text for text in texts):
                return True
        return False

    def _of(self, text: str) -> str:
        return text if "\0" in text else self.redact(text)
