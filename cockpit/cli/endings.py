"""What a command says, and exits with, when it does not get to its end."""

import os
import sys
from itertools import takewhile

import click

from cockpit.cli import output
from cockpit.core.errors import CockpitError, ExitCode
from cockpit.core.records import Json

_CURES = {
    "extra argument": ". Put quotes around a text of several words.",
    "Missing argument 'ID": " To find one: cockpit tasks",
}


def report(error: BaseException, words: list[str]) -> int:
    if isinstance(error, BrokenPipeError):  # the reader has had enough, as `head` does
        return _go_quiet(ExitCode.PIPE_CLOSED)
    message, code = _explain(error)
    facts: Json = {"id": error.about} if isinstance(error, CockpitError) and error.about else {}
    try:
        # Parsing itself may be what failed, so the flag is looked for in the raw words.
        if "--json" in takewhile("--".__ne__, words):
            output.print_json({"error": message} | facts)
        else:
            output.note(message)
        sys.stdout.flush()
    except OSError:
        return _go_quiet(code)
    return code


def _explain(error: BaseException) -> tuple[str, int]:
    match error:
        case CockpitError():
            return str(error), error.exit_code
        case click.UsageError():
            command = error.ctx.command_path if error.ctx else "cockpit"
            message = error.format_message()
            cure = next((cure for clue, cure in _CURES.items() if clue in message), "")
            return f"{message}{cure}\nSee: {command} --help", ExitCode.BAD_INPUT
        case click.ClickException():
            return error.format_message(), ExitCode.FAILED
        case click.Abort():
            return "Nothing has been changed.", ExitCode.INTERRUPTED
        case FileNotFoundError(filename=None):
            return "This folder is gone. Go to a folder of your project.", ExitCode.BAD_INPUT
        case OSError(filename=None):
            return f"The system refused: {error.strerror or error}.", ExitCode.FAILED
        case OSError():
            return f"{error.filename} cannot be used: {error.strerror}.", ExitCode.FAILED
    return "Interrupted.", ExitCode.INTERRUPTED


def _go_quiet(code: int) -> int:
    """Python would try again at its exit to write what is left, and complain."""
    for stream in sys.stdout, sys.stderr:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return code
