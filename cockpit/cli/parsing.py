"""What all commands have in common in how their words are read, and in their help."""

import os
import re
from collections.abc import Callable
from itertools import islice
from typing import Any

import click

from cockpit.core.errors import BadInput

_EXAMPLE = re.compile(r"\s*^ *Example: (.*)", re.MULTILINE)
_OPTION = re.compile(r"--[A-Za-z][\w-]*(=\S*)?|-[A-Za-z]\S*")


def directory_option() -> click.Option:
    return click.Option(
        ["-C"],
        type=click.Path(file_okay=False, readable=False),
        metavar="DIR",
        callback=_change_directory,
        expose_value=False,
        help="Run as if in DIR.",
    )


def _change_directory(
    _context: click.Context, _option: click.Parameter, folder: str | None
) -> None:
    """As with git and make, other relative paths then start from there."""
    if folder:
        try:
            os.chdir(folder)
        except OSError as error:
            raise BadInput(f"-C {folder}: {error.strerror}. Name a folder of yours.") from None


class _Text(click.types.StringParamType):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            value.encode()
        except UnicodeEncodeError:
            self.fail("it is not UTF-8 text. Convert it.", param, ctx)
        return value


class WithExamples(click.Command):
    """Each `Example:` line of its docstring comes at the end of its help, and is not wrapped."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.examples: list[str] = _EXAMPLE.findall(self.help or "")
        self.help = _EXAMPLE.sub("", self.help or "").strip()

    def format_epilog(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Examples" if self.examples[1:] else "Example"):
            formatter.write("".join(f"  {example}\n" for example in self.examples))


class Command(WithExamples):
    """It takes `-C`, and `--json` if its function has `as_json`."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        for parameter in self.params:
            if parameter.type is click.STRING:
                parameter.type = _Text()
        self.params.append(directory_option())
        if "as_json" in self.callback.__annotations__:
            words = "Print one JSON object."
            self.params.append(click.Option(["--json", "as_json"], is_flag=True, help=words))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Text may start with a dash, as a list does. click would read its letters as options."""
        options = [each for each in self.get_params(ctx) if isinstance(each, click.Option)]
        has_value = {name: not each.is_flag for each in options for name in each.opts}
        named, plain, words = list[str](), list[str](), iter(args)
        for word in words:
            if word == "--":
                plain += words
            elif word.partition("=")[0] in has_value or _OPTION.fullmatch(word):
                named += [word, *islice(words, has_value.get(word, 0))]
            else:
                plain.append(word)
        if any(word.startswith("-") for word in plain):
            args = [*named, "--", *plain]
        return super().parse_args(ctx, args)


class Group(WithExamples, click.Group):
    command_class = Command

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        return super().parse_args(ctx, args if args or ctx.resilient_parsing else ["--help"])


def command(function: Callable[..., int | None]) -> Command:
    return click.command(cls=Command)(function)
