"""Runs git, so that it never waits for a terminal and is never misled by the environment."""

import os
import re
import shutil
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from cockpit.core.errors import CockpitError
from cockpit.core.text import excerpt, span

LOCK_SECONDS = 5.0
"""How long another git process may hold a lock."""

_MISLEADING = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|NAMESPACE|CONFIG|DIFF_OPTS|\w+_PATHSPECS"
    r"|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|QUARANTINE_PATH|(AUTHOR|COMMITTER)_DATE)"
)
_UNATTENDED = {"GIT_TERMINAL_PROMPT": "0", "GIT_EDITOR": ":", "GIT_OPTIONAL_LOCKS": "0"}
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.filesRefLockTimeout": f"{LOCK_SECONDS * 1000:.0f}",
    "core.safecrlf": "false",  # it would refuse to save a file
    "commit.gpgSign": "false",  # it may ask for a passphrase on the user's terminal
    "maintenance.auto": "false",
    "rerere.enabled": "false",
    "submodule.recurse": "false",
}
# git fails on a worktree that another process has half made.
_BUSY = re.compile(r"^(fatal|error): .*(\.lock': File exists|failed to read .*/commondir)", re.M)


class GitError(CockpitError):
    pass


class Conflict(GitError):
    def __init__(self, message: str, files: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.files = list(files)


@dataclass(frozen=True)
class Result:
    code: int | None
    """None if it ran out of time."""
    output: str
    complaint: str

    @property
    def ok(self) -> bool:
        return self.code == 0

    @property
    def met_lock(self) -> bool:
        return bool(_BUSY.search(self.complaint))


@dataclass(frozen=True)
class Git:
    """git in one folder. It runs no hook unless `core.hooksPath` is among the settings."""

    folder: Path
    env: Mapping[str, str]
    settings: tuple[tuple[str, str], ...] = tuple(_SETTINGS.items())
    seconds: float | None = None

    @classmethod
    def at(cls, top: Path, env: Mapping[str, str]) -> "Git":
        # Without the ceiling, a checkout that lost its .git would act on the repository above it.
        ceiling = {"GIT_CEILING_DIRECTORIES": str(top.parent), "LANGUAGE": "en"}
        return cls(top, {**without_repository(env), **_UNATTENDED, **ceiling})

    def inside(self, path: str | Path) -> "Git":
        """For another checkout, such as a submodule."""
        return replace(Git.at(self.folder / path, self.env), settings=self.settings)

    def using(self, settings: Mapping[str, str], seconds: float | None = None) -> "Git":
        merged = dict(self.settings) | dict(settings)
        return replace(self, settings=tuple(merged.items()), seconds=seconds)

    def with_env(self, **variables: str) -> "Git":
        return replace(self, env={**self.env, **variables})

    def __call__(self, *arguments: str, stdin: str = "") -> str:
        """Its output, or `GitError`."""
        if not (result := self.attempt(*arguments, stdin=stdin)).ok:
            raise self.failure(arguments[0], result)
        return result.output.removesuffix("\n")

    def names(self, command: str, *arguments: str) -> list[str]:
        return [name for name in self(command, "-z", *arguments).split("\0") if name]

    def is_ancestor(self, commit: str, of: str) -> bool:
        return commit == of or self.attempt("merge-base", "--is-ancestor", commit, of).ok

    def failure(self, command: str, result: Result) -> GitError:
        return GitError(
            f"git {command} failed in {self.folder}:\n{result.complaint}\n"
            "Put that right and try again."
        )

    def attempt(self, *arguments: str, stdin: str = "") -> Result:
        """Again and again while another git process is in the way."""
        for _ in while_locked():
            if not (result := self.once(*arguments, stdin=stdin)).met_lock:
                break
        return result

    def once(self, *arguments: str, stdin: str = "") -> Result:
        settings = [word for key, value in self.settings for word in ("-c", f"{key}={value}")]
        command = ["git", "-C", str(self.folder), *settings, *arguments]
        # Hooks write to stderr. A daemon that one of them starts would hold a pipe open for ever.
        with tempfile.TemporaryFile() as errors:
            try:
                process = subprocess.Popen(
                    command,
                    executable=_program(self.env.get("PATH")),
                    env=self.env,
                    stdin=subprocess.PIPE if stdin else subprocess.DEVNULL,
                    stdout=subprocess.PIPE,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                message = f"git cannot be run: {error.strerror}. Install git 2.34 or newer."
                raise GitError(message) from None
            with process:
                try:
                    output, _ = process.communicate(os.fsencode(stdin), self.seconds)
                except subprocess.TimeoutExpired as late:
                    _end_group(process)
                    return Result(None, "", f"It ran past its timeout of {span(late.timeout)}.")
            errors.seek(0)
            complaint = excerpt(errors.read() or output, 2000) if process.returncode else ""
            return Result(process.returncode, os.fsdecode(output), complaint)


@cache
def _program(path: str | None) -> str | None:
    return shutil.which("git", path=path or os.defpath)


def _end_group(process: subprocess.Popen[bytes]) -> None:
    # Asked first, git removes its locks.
    for ending in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError, PermissionError, subprocess.TimeoutExpired):
            os.killpg(process.pid, ending)
            process.wait(2)


def while_locked() -> Iterator[None]:
    """Yields again and again, for as long as a lock is worth waiting for."""
    yield
    deadline = time.monotonic() + LOCK_SECONDS
    while time.monotonic() < deadline:
        time.sleep(0.05)
        yield


def without_repository(env: Mapping[str, str]) -> dict[str, str]:
    """Without the variables that point git at one repository, as in a hook."""
    return {name: value for name, value in env.items() if not _MISLEADING.fullmatch(name)}


def nul_ended(paths: Iterable[str]) -> str:
    return "".join(f"{path}\0" for path in paths)


def as_text(output: str) -> str:
    """Output keeps bytes that are not UTF-8, so that paths survive. Text for people must not."""
    return os.fsencode(output).decode(errors="replace")
