"""The command line: parse, call the client, show."""

import sys
from importlib import import_module

import click

from cockpit.cli import options, output
from cockpit.core.errors import CockpitError, ExitCode, suggest

# Command -> the module that has it. Only the one that is run is loaded.
COMMANDS = {
    **dict.fromkeys(["up", "attach", "down", "status", "restart"], "shift"),
    **dict.fromkeys(["send", "wait", "show", "tasks", "cancel", "retry"], "tasks"),
    **dict.fromkeys(["diff", "path", "merge", "discard", "waive"], "branches"),
    **dict.fromkeys(["run", "runs", "approve"], "runs"),
    **dict.fromkeys(["peek", "keys"], "panes"),
    **dict.fromkeys(["health", "ask", "budget"], "models"),
    "dash": "dash",
    "audit": "audit",
    "doctor": "doctor",
    **dict.fromkeys(["report", "shifts", "events"], "reports"),
    **dict.fromkeys(["retro", "lessons"], "retro"),
    "mcp": "mcp",
    "demo": "demo",
}
_INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command:
        if cmd_name not in COMMANDS:
            ctx.fail(f"There is no command {cmd_name}. {suggest(cmd_name, COMMANDS)}")
        command: click.Command = getattr(
            import_module(f"{__name__}.{COMMANDS[cmd_name]}"), cmd_name
        )
        return command


@click.group(cls=_Commands, invoke_without_command=True)
@options.directory
@click.pass_context
def cockpit(context: click.Context) -> None:
    """Run a mixed team of coding agents in fixed terminal panes."""
    if context.invoked_subcommand is None:
        print(context.get_help())


def main() -> None:
    try:
        code = cockpit.main(prog_name="cockpit", standalone_mode=False)
    except CockpitError as error:
        code = output.fail(str(error), error.exit_code)
    except click.UsageError as error:
        command = error.ctx.command_path if error.ctx else "cockpit"
        code = output.fail(f"{error.format_message()}\nSee: {command} --help", ExitCode.BAD_INPUT)
    except click.Abort:
        code = _INTERRUPTED
    sys.exit(code)
