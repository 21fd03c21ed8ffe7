"""Data goes to stdout, and everything else to stderr. Agents' text is shown, never obeyed."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress

import click

from cockpit.core.records import Json
from cockpit.core.text import printable

_STYLES = {
    **dict.fromkeys(["idle", "done", "healthy"], "green"),
    **dict.fromkeys(["busy", "sent", "running"], "cyan"),
    **dict.fromkeys(["blocked", "limited", "stopped", "unknown", "interrupted"], "yellow"),
    **dict.fromkeys(["dead", "failed", "unhealthy", "crashed", "died", "violation"], "red"),
}
_NARROWEST = 24


def print_json(data: Json) -> None:
    print(json.dumps(data))


def print_text(text: str) -> None:
    print(printable(text))


def show(as_json: bool, data: Json, text: str) -> None:
    print(json.dumps(data) if as_json else printable(text))


def print_exact(text: str) -> None:
    """For a program, to which each byte matters. A terminal is given nothing that it would obey."""
    if sys.stdout.isatty():
        sys.stdout.write(printable(text))
    else:
        sys.stdout.buffer.write(text.encode(errors="surrogateescape"))


def print_heading(text: str) -> None:
    print(click.style(printable(text), bold=True) if _is_coloured() else printable(text))


def print_wrapped(text: str, prefix: str = "") -> None:
    room = _columns() - len(prefix)
    for line in printable(text).split("\n"):
        for part in _wrapped(line, max(room, _NARROWEST)) or [""]:
            print(f"{prefix}{part}".rstrip())


def _columns() -> int:
    if not sys.stdout.isatty():
        return sys.maxsize
    import shutil  # it loads three compressors, which `status --json` has no time for

    return shutil.get_terminal_size().columns


def _wrapped(line: str, room: int) -> list[str]:
    import textwrap

    return textwrap.wrap(line, room)


def is_interactive() -> bool:
    return sys.stdin.isatty() and sys.stdout.isatty()


def _is_coloured() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.getenv("TERM") != "dumb"


def print_diff(text: str) -> None:
    colours = {"+": "green", "-": "red", "@": "cyan"} if _is_coloured() else {}
    for line in printable(text).removesuffix("\n").split("\n"):
        print(click.style(line, fg=colours[line[0]]) if line[:1] in colours else line)


def note(text: str) -> None:
    with suppress(OSError):
        sys.stdout.flush()  # in one file, the two keep their order
    print(printable(text), file=sys.stderr)


def show_table(
    as_json: bool,
    data: Json,
    headings: Sequence[str],
    rows: Sequence[Sequence[object]],
    if_empty: str,
) -> None:
    if rows and not as_json:
        print_table(headings, rows)
    else:
        show(as_json, data, if_empty)


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Columns that are empty are left out. The last one wraps, or goes below the others."""
    # Not rich, which takes a millisecond for each row.
    cells = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    if not (shown := [n for n in range(len(headings)) if any(row[n] for row in cells)]):
        return
    widths = {n: max(len(headings[n]), *(len(row[n]) for row in cells)) + 2 for n in shown[:-1]}
    indent, columns = sum(widths.values()), _columns()
    longest = max(len(row[shown[-1]]) for row in cells)
    if is_below := columns - indent < min(longest, _NARROWEST):
        indent = 4
    room = max(columns - indent, 1)
    coloured = _is_coloured()

    def line(row: Sequence[str]) -> str:
        *first, last = (row[n].ljust(widths.get(n, 0)) for n in shown)
        lines = last.split("\n")
        if len(last) > room:
            lines = [part for each in lines for part in _wrapped(each, room)]
        parts = [*first, ("\n" + " " * indent).join(["", *lines] if is_below else lines)]
        for place, n in enumerate(shown):
            if coloured and headings[n] == "state" and row[n] in _STYLES:
                parts[place] = click.style(parts[place], fg=_STYLES[row[n]])
        return "\n".join(map(str.rstrip, "".join(parts).rstrip().split("\n")))

    heading = line([heading.upper() for heading in headings])
    print(click.style(heading, dim=True) if coloured else heading, *map(line, cells), sep="\n")


def tokens(spent: Json) -> str:
    notes = {"agent": " (by the agent's records)", "agent and proxy": " (some by agents' records)"}
    counts = f"{spent['tokens_in']:,} in, {spent['tokens_out']:,} out"
    return counts + notes.get(spent["tokens_from"], "")
