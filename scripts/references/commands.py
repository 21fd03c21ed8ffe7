"""docs/commands.md, from the parser."""

import inspect
from collections.abc import Iterator

import click

from cockpit.cli.overview import SECTIONS, cockpit
from scripts.references import markdown

_INTRODUCTION = """\
`cockpit COMMAND --help` says the same, and `cockpit --version` gives the version. Each command
finds its cockpit from any folder of the project or of its worktrees, or by `-C DIR`. With `--json`
it prints one object on stdout, errors included: `{"error": ...}`. [Tasks and states](tasks.md) has
the exit codes.

Data goes to stdout. Notes and progress go to stderr: a spinner on a terminal, and elsewhere one
line after 5 s. There is no colour in a pipe, or with `NO_COLOR`."""
_OF_ALL = ("-C", "--json")


def page() -> str:
    root = click.Context(cockpit, info_name="cockpit")
    index = [
        [title, ", ".join(f"[`{name}`](#{name})" for name in section)]
        for title, section in SECTIONS.items()
    ]
    parts = [_INTRODUCTION, markdown.table(["For", "Commands"], index)]
    for title, section in SECTIONS.items():
        parts.append(f"## {title}")
        for name in section:
            parts += _command(cockpit.get_command(root, name), root)
    return markdown.page("Commands", "the help in cockpit/cli/", parts)


def _command(command: click.Command, parent: click.Context) -> Iterator[str]:
    context = click.Context(command, parent, command.name)
    options = [each for each in command.params if isinstance(each, click.Option)]
    json = ["[--json]" for option in options if "--json" in option.opts]
    usage = [context.command_path, *command.collect_usage_pieces(context)[1:], *json]
    yield f"### {context.command_path.removeprefix('cockpit ')}"
    yield f"`{' '.join(filter(None, usage))}`"
    yield inspect.cleandoc(command.help)
    own = [option for option in options if option.opts[0] not in _OF_ALL]
    yield markdown.table(["Option", "Meaning"], [_row(option, context) for option in own])
    yield "\n".join(["```text", *command.examples, "```"])
    for inner in getattr(command, "commands", {}).values():
        yield from _command(inner, context)


def _row(option: click.Option, context: click.Context) -> list[str]:
    default = f" Default: {option.default}." if option.show_default else ""
    return [f"`{option.get_help_record(context)[0]}`", option.help + default]
