"""The list of commands. Only the one that is run is loaded, and `--help` loads none."""

from importlib import import_module
from typing import TYPE_CHECKING

import click

from cockpit import __version__
from cockpit.cli.parsing import Group, directory_option
from cockpit.core.errors import suggest

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

# Each command's module, and what it is for.
SECTIONS = {
    "Getting started": {
        "demo": ("demo", "See a short shift, with no key"),
        "init": ("setup", "Write a layout for this project"),
        "doctor": ("doctor", "Check the set-up"),
        "completion": ("setup", "Complete commands and names in your shell"),
        "schema": ("setup", "Print the layout's JSON Schema"),
    },
    "The shift": {
        "up": ("shift", "Start the panes"),
        "attach": ("shift", "Show them on this terminal"),
        "status": ("shift", "Show each pane's state"),
        "dash": ("dash", "Watch and steer it all on one screen"),
        "peek": ("panes", "Print a pane's screen"),
        "keys": ("panes", "Type into a pane"),
        "restart": ("shift", "Start a pane's agent again"),
        "down": ("shift", "End the shift"),
    },
    "Tasks": {
        "send": ("tasks", "Give a task to a pane or pool"),
        "wait": ("tasks", "Wait for a task or run"),
        "show": ("looking", "Show a task or run"),
        "tasks": ("looking", "List and search the tasks"),
        "cancel": ("tasks", "Stop a task or run"),
        "retry": ("tasks", "Send a task again, or go on with a run"),
    },
    "Work on branches": {
        "diff": ("branches", "Show what a task has changed"),
        "path": ("branches", "Check it out, to try it"),
        "merge": ("branches", "Check it, and merge it into your branch"),
        "discard": ("branches", "Delete its branch"),
        "waive": ("branches", "Let a gated pane change more files"),
    },
    "Flows": {
        "run": ("runs", "Run a flow of several agents"),
        "runs": ("runs", "List the runs"),
        "approve": ("runs", "Let a run go on that waits for you"),
        "audit": ("audit", "Keep the audit team's records"),
    },
    "Models": {
        "ask": ("models", "Put a question to a model, with no agent"),
        "health": ("models", "Try each model"),
        "budget": ("models", "Show or set the budgets"),
    },
    "Looking back": {
        "report": ("reports", "Report on a shift"),
        "shifts": ("reports", "List the shifts"),
        "events": ("reports", "List or follow what happens"),
        "retro": ("retro", "Have the orchestrator improve its protocol"),
        "lessons": ("retro", "List or keep what agents have learnt"),
    },
    "For other programs": {"mcp": ("mcp", "Offer the commands as MCP tools")},
}
COMMANDS = {name: entry for section in SECTIONS.values() for name, entry in section.items()}


class _Overview(Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            module = import_module(f"{__package__}.{COMMANDS[cmd_name][0]}")
            command: click.Command = getattr(module, cmd_name)
            return command
        if not ctx.resilient_parsing:
            ctx.fail(f"There is no command {cmd_name}. {suggest(cmd_name, COMMANDS)}")
        return None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        match args:
            case ["help", *rest]:
                args = [*rest, "--help"]
            case ["--json", *rest] if rest:
                args = [*rest, "--json"]
        return super().parse_args(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, section in SECTIONS.items():
            with formatter.section(title):
                for name, (_, purpose) in section.items():
                    formatter.write(f"  {name:<{width}}  {purpose}\n")

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        return [
            CompletionItem(name, help=purpose)
            for name, (_, purpose) in COMMANDS.items()
            if name.startswith(incomplete)
        ] or click.Command.shell_complete(self, ctx, incomplete)


@click.group(
    cls=_Overview,
    params=[directory_option()],
    context_settings={"help_option_names": ["-h", "--help"]},
)
@click.version_option(__version__, message="cockpit %(version)s")
def cockpit() -> None:
    """Run a mixed team of coding agents in fixed terminal panes.

    Example: cockpit init
    Example: cockpit up
    Example: cockpit send --help
    """
