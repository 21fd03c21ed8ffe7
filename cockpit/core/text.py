"""Keeps users' and agents' text from acting on a terminal."""

import re
from collections.abc import Sequence

from cockpit.core.errors import BadInput

MAX_BYTES = 1 << 20
"""Of a task, and of any text file that people bring."""
MAX_EXPANDED = 16 << 20
"""Of what copies, calls and templates make of those."""

_COLOUR = r"\x1b\[[0-9;:]*[mK]|\x1b\(B"
_ESCAPE = r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)"
_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f]"


def clean_task(text: str) -> str:
    """The text as an agent will get it, or `BadInput`."""
    try:
        if len(text.encode()) > MAX_BYTES:
            raise BadInput("The task is over the limit of 1 MiB. Name a file in it instead.")
    except UnicodeEncodeError:
        raise BadInput("The task is not UTF-8 text. Convert it and send it again.") from None
    text = re.sub(_COLOUR, "", text).replace("\r\n", "\n").replace("\r", "\n")
    if control := re.search(_CONTROL, text):
        line = text.count("\n", 0, control.start()) + 1
        raise BadInput(
            f"Line {line} of the task has the terminal control character {control[0]!r}, "
            "which the agent would take for a key. Remove it and send the task again."
        )
    if not text.strip():
        raise BadInput("The task is empty. Give its text, - for standard input, or --file.")
    return text


def quoted(heading: str, text: str) -> str:
    return f"{heading}:\n{fenced(text)}"


def fenced(text: str) -> str:
    """A block that nothing in `text` can end."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}\n{text.removesuffix(chr(10))}\n{fence}"


def printable(text: str) -> str:
    """Control characters made visible."""
    return re.sub(_CONTROL, lambda found: repr(found[0])[1:-1], text.replace("\r\n", "\n"))


def excerpt(output: bytes, limit: int) -> str:
    """The start and the end of what a program printed, as plain text."""
    text = re.sub(r"\r+\n?", "\n", clipped(output.decode(errors="replace"), limit))
    return re.sub(f"{_COLOUR}|{_ESCAPE}|{_CONTROL}", "", text).strip("\n")


def headline(text: str, width: int = 70) -> str:
    """The start of a text, on one line."""
    line = " ".join(text[: width * 20].split())
    return line if len(line) <= width else line[: width - 1] + "…"


def span(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f}".removesuffix(".0") + " s"
    if seconds < 120:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def money(usd: float | None) -> str:
    if usd is None:
        return "unknown"
    return f"${usd:,.2f}" if usd >= 0.1 else f"${usd:.4f}"


def listing(names: Sequence[str], most: int = 12) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(name if name.isprintable() else ascii(name) for name in names[:most]) + more


def clipped(text: str, most: int) -> str:
    """The start and the end of a long text."""
    return text if len(text) <= most else f"{text[: most // 3]}\n[...]\n{text[-2 * most // 3 :]}"
