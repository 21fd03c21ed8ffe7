"""Data goes to stdout, and everything else to stderr. Agents' text is shown, never obeyed."""

import json
import os
import shutil
import sys
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cockpit.core.records import Json
from cockpit.core.text import printable

if TYPE_CHECKING:
    from rich.status import Status

_STYLES = {
    **dict.fromkeys(["idle", "done", "healthy"], "green"),
    **dict.fromkeys(["busy", "sent", "running"], "cyan"),
    **dict.fromkeys(["blocked", "limited", "stopped", "unknown", "interrupted"], "yellow"),
    **dict.fromkeys(["dead", "failed", "unhealthy", "crashed", "died", "violation"], "red"),
}
_NARROWEST = 24
_spinners: list["Status"] = []


def print_json(data: Json) -> None:
    print(json.dumps(data))


def print_text(text: str) -> None:
    print(printable(text))


def print_heading(text: str) -> None:
    print(click.style(printable(text), bold=True) if _is_coloured() else printable(text))


def print_wrapped(text: str, prefix: str = "") -> None:
    room = shutil.get_terminal_size().columns - len(prefix) if sys.stdout.isatty() else sys.maxsize
    for line in printable(text).split("\n"):
        for part in textwrap.wrap(line, max(room, 24)) or [""]:
            print(f"{prefix}{part}".rstrip())


def _is_coloured() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def print_diff(text: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"} if _is_coloured() else {}
    for line in printable(text).removesuffix("\n").split("\n"):
        print(click.style(line, fg=colours[line[0]]) if line[:1] in colours else line)


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def fail(message: str, code: int) -> int:
    # Parsing itself may be what failed, so the flag is looked for in the raw words.
    if "--json" in sys.argv[1:]:
        print_json({"error": message})
    else:
        note(message)
    return code


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty are left out. The last one wraps, or goes below the others."""
    # Not rich, which takes a millisecond for each row.
    cells = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    if not (shown := [n for n in range(len(headings)) if any(row[n] for row in cells)]):
        return
    widths = {n: max(len(headings[n]), *(len(row[n]) for row in cells)) + 2 for n in shown[:-1]}
    indent, on_terminal = sum(widths.values()), sys.stdout.isatty()
    columns = shutil.get_terminal_size().columns if on_terminal else sys.maxsize
    longest = max(len(row[shown[-1]]) for row in cells)
    if is_below := columns - indent < min(longest, _NARROWEST):
        indent = 4
    room = max(columns - indent, 1)
    coloured = _is_coloured()

    def line(row: Sequence[str]) -> str:
        *first, last = (row[n].ljust(widths.get(n, 0)) for n in shown)
        lines = last.split("\n")
        if len(last) > room:
            lines = [part for each in lines for part in textwrap.wrap(each, room)]
        parts = [*first, ("\n" + " " * indent).join(["", *lines] if is_below else lines)]
        for place, n in enumerate(shown):
            if coloured and headings[n] == "state" and row[n] in _STYLES:
                parts[place] = click.style(parts[place], fg=_STYLES[row[n]])
        return "\n".join(map(str.rstrip, "".join(parts).rstrip().split("\n")))

    heading = line([heading.upper() for heading in headings])
    print(click.style(heading, dim=True) if coloured else heading, *map(line, cells), sep="\n")


@contextmanager
def working(message: str) -> Iterator[None]:
    """A spinner, where there is someone to see it."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console

    with Console(stderr=True).status(printable(message).replace("[", r"\[")) as spinner:
        _spinners.append(spinner)
        try:
            yield
        finally:
            _spinners.pop()


@contextmanager
def spinner_paused() -> Iterator[None]:
    for spinner in _spinners:
        spinner.stop()
    yield
    for spinner in _spinners:
        spinner.start()


def tokens(spent: Json) -> str:
    notes = {"agent": " (by the agent's records)", "agent and proxy": " (some by agents' records)"}
    counts = f"{spent['tokens_in']:,} in, {spent['tokens_out']:,} out"
    return counts + notes.get(spent["tokens_from"], "")
