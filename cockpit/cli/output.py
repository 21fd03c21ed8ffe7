"""Data goes to stdout, and everything else to stderr. Agents' text is shown, never obeyed."""

import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from cockpit.core.records import Json
from cockpit.core.text import printable

if TYPE_CHECKING:
    from rich.status import Status

_STYLES = {
    **dict.fromkeys(["idle", "done", "healthy"], "green"),
    **dict.fromkeys(["busy", "sent", "running"], "cyan"),
    **dict.fromkeys(["blocked", "limited", "stopped", "unknown", "interrupted"], "yellow"),
    **dict.fromkeys(["dead", "failed", "unhealthy"], "red"),
}
_spinners: list["Status"] = []


def print_json(data: Json) -> None:
    print(json.dumps(data))


def print_text(text: str) -> None:
    print(printable(text))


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
    """Columns that are empty are left out. The last one wraps."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    cells = [["" if value is None else printable(str(value)) for value in row] for row in rows]
    shown = [n for n in range(len(headings)) if any(row[n] for row in cells)]
    table = Table(box=None, pad_edge=False, header_style="dim")
    for n in shown:
        table.add_column(headings[n].upper(), no_wrap=n != shown[-1], overflow="fold")
    for row in cells:
        styled = {n: _STYLES.get(row[n], "") for n in shown if headings[n] == "state"}
        table.add_row(*(Text(row[n], styled.get(n, "")) for n in shown))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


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


def money(usd: float | None) -> str:
    return "unknown" if usd is None else f"${usd:.4f}"


def tokens(spent: Json) -> str:
    notes = {"agent": " (by the agent's records)", "agent and proxy": " (some by agents' records)"}
    counts = f"{spent['tokens_in']:,} in, {spent['tokens_out']:,} out"
    return counts + notes.get(spent["tokens_from"], "")
