"""The command line: parse, call the client, show."""

import sys
from importlib import import_module
from typing import Any

import typer
from typer.core import TyperGroup

from cockpit.cli import output
from cockpit.cli.options import Directory
from cockpit.core.errors import CockpitError, ExitCode

# Command -> the module that has it. Only the one that is run is loaded and built.
COMMANDS = {
    **dict.fromkeys(["up", "attach", "down", "status", "restart"], "shift"),
    **dict.fromkeys(["send", "wait", "show", "tasks", "cancel", "retry"], "tasks"),
    **dict.fromkeys(["peek", "keys"], "panes"),
    "health": "models",
    "report": "reports",
    "demo": "demo",
}


class _Commands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in COMMANDS:
            self.commands = dict.fromkeys(COMMANDS, self)  # for typer's "Did you mean"
            return None
        function = getattr(import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name)
        single = typer.Typer(add_completion=False, rich_markup_mode=None)
        single.command(context_settings=getattr(function, "context_settings", None))(function)
        return typer.main.get_command(single)


app = typer.Typer(
    cls=_Commands,
    add_completion=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)


@app.callback(invoke_without_command=True)
def _cockpit(context: typer.Context, directory: Directory = None) -> None:
    """Run a mixed team of coding agents in fixed terminal panes."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    try:
        code = typer.main.get_command(app).main(prog_name="cockpit", standalone_mode=False)
    except CockpitError as error:
        code = output.fail(str(error), error.exit_code)
    except typer.TyperException as error:
        command = getattr(getattr(error, "ctx", None), "command_path", "cockpit")
        code = output.fail(f"{error.format_message()}\nSee: {command} --help", ExitCode.BAD_INPUT)
    except typer.Abort:
        code = ExitCode.FAILED
    sys.exit(code)
