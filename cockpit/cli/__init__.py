"""The command line: parse, call the client, show."""

import gc
import io
import os
import sys

import click

from cockpit.cli.overview import cockpit
from cockpit.core.errors import CockpitError, ExitCode

COMPLETION_VARIABLE = "_COCKPIT_COMPLETE"


def main() -> None:
    _open_streams()
    try:
        code = _run(sys.argv[1:])
        sys.stdout.flush()
    except (CockpitError, click.ClickException, click.Abort, KeyboardInterrupt, OSError) as error:
        from cockpit.cli.endings import report

        code = report(error, sys.argv[1:])
    gc.freeze()  # or Python would look through all its objects once more before it exits
    sys.exit(code)


def _run(words: list[str]) -> int:
    if instruction := os.environ.get(COMPLETION_VARIABLE):
        from click.shell_completion import shell_complete

        return shell_complete(cockpit, {}, "cockpit", COMPLETION_VARIABLE, instruction)
    try:
        with cockpit.make_context("cockpit", words) as context:
            return cockpit.invoke(context) or ExitCode.OK
    except click.exceptions.Exit as end:
        return end.exit_code


def _open_streams() -> None:
    """One that the caller has closed is empty, and no text is an error to one that is open."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, stream := open(os.devnull, mode))  # noqa: SIM115
            os.set_inheritable(stream.fileno(), True)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
