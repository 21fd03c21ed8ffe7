"""The commands that set up a project, an editor and a shell."""

import os
import sys

import click

from cockpit.cli import COMPLETION_VARIABLE, output, progress
from cockpit.cli.overview import cockpit
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, Refused
from cockpit.core.gaps import Gap
from cockpit.core.paths import LAYOUT_FILE, LAYOUT_SCHEMA
from cockpit.core.records import CALLER_VARIABLE


@command
@click.option("--force", is_flag=True, help="Replace the layout that is there.")
@click.option("--dry-run", is_flag=True, help="Print the layout, and write nothing.")
def init(force: bool, dry_run: bool, as_json: bool) -> None:
    """Write a cockpit.yaml for this project, from what is installed.

    It looks for agents, exported keys, Ollama's models and the project's test command. The layout
    names a key's variable, and never holds its value. Then it checks the set-up, as `doctor` does.

    Example: cockpit init
    Example: cockpit init --dry-run
    """
    from cockpit.layout.starter import propose

    with Client() as client:
        file = client.paths.root / LAYOUT_FILE
        if CALLER_VARIABLE in os.environ and not dry_run:
            raise Refused("Refused: only the human writes the layout. To see one: --dry-run")
        if not (force or dry_run) and os.path.lexists(file):
            if as_json or not sys.stdin.isatty():
                raise BadInput(
                    f"{file} is already there.\n"
                    "See a new one: cockpit init --dry-run\nReplace it: cockpit init --force"
                )
            force = click.confirm(f"{file} is already there. Replace it?", abort=True, err=True)
        with progress.working("Looking at what is installed"):
            proposal = propose(client.paths.root, os.environ)
            if not dry_run:
                with file.open("w" if force else "x", encoding="utf-8") as layout:
                    layout.write(proposal.text)
            gaps = [] if dry_run else client.doctor()["gaps"]
    if as_json:
        written = {"file": None if dry_run else str(file), "layout": proposal.text, "gaps": gaps}
        output.print_json(written | {"found": proposal.found, "next": proposal.steps})
    elif dry_run:
        output.print_text(proposal.text.rstrip())
    else:
        for kind, found in proposal.found.items():
            output.print_text(f"{kind.capitalize() + ':':<8}{', '.join(found) or 'none found'}")
        output.print_heading(f"\nWrote {file}")
        for gap in gaps:
            output.print_text(f"\n{Gap(**gap)}")
        output.print_text("\n  ".join(["\nNext:", *proposal.steps]))


@command
def schema() -> None:
    """Print the JSON Schema of a layout, with which an editor completes and checks its keys.

    A layout from `init` names the installed copy in its first line. For a team, commit a copy, and
    start the layout with: `# yaml-language-server: $schema=cockpit.schema.json`

    Example: cockpit schema > cockpit.schema.json
    """
    print(LAYOUT_SCHEMA.read_text(encoding="utf-8"), end="")


@command
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
def completion(shell: str) -> None:
    """Print the script by which a shell completes cockpit's commands, options and names.

    It knows panes, pools, tasks, runs, flows, models and layouts. zsh needs `compinit` first.

    Example: cockpit completion bash >> ~/.bashrc
    Example: cockpit completion zsh >> ~/.zshrc
    Example: cockpit completion fish > ~/.config/fish/completions/cockpit.fish
    """
    from click.shell_completion import shell_complete

    shell_complete(cockpit, {}, "cockpit", COMPLETION_VARIABLE, f"{shell}_source")
