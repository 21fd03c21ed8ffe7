"""The errors that reach users. A message names the cause and the next step."""

from collections.abc import Iterable
from enum import IntEnum


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    BAD_INPUT = 2
    NOT_RUNNING = 3
    TIMED_OUT = 4
    REFUSED = 5
    INTERRUPTED = 130
    PIPE_CLOSED = 141


class CockpitError(Exception):
    exit_code = ExitCode.FAILED
    about: str | None = None
    """The id of the task or run that was waited for."""


class BadInput(CockpitError):
    exit_code = ExitCode.BAD_INPUT


class NotRunning(CockpitError):
    """No shift is open, or the pane is dead."""

    exit_code = ExitCode.NOT_RUNNING


class WaitTimeout(CockpitError):
    exit_code = ExitCode.TIMED_OUT


class Refused(CockpitError):
    """By the gate or a budget."""

    exit_code = ExitCode.REFUSED


class Interrupted(CockpitError):
    """By Ctrl-C, which leaves something going on."""

    exit_code = ExitCode.INTERRUPTED


class StorageError(CockpitError):
    """The ledger cannot be read or written."""


class StartOver(CockpitError):
    """This supervisor is leaving. The client puts the request to the next one."""


def error_named(name: str, message: str) -> CockpitError:
    """Rebuild an error that crossed a socket."""
    kinds = {k.__name__: k for k in CockpitError.__subclasses__() if k.__module__ == __name__}
    return kinds.get(name, CockpitError)(message)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The nearest right word, or else all of them."""
    from difflib import get_close_matches

    choices = list(dict.fromkeys(choices))
    if nearest := get_close_matches(word, choices, n=1):
        return f"Did you mean {nearest[0]}?"
    return f"Choose from: {', '.join(choices)}." if choices else "There are none."
