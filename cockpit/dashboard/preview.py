"""The selected pane's screen, or the selected task."""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from rich.cells import cell_len, chop_cells
from rich.console import Console
from rich.text import Text
from textual.strip import Strip
from textual.widget import Widget

from cockpit.core.text import printable
from cockpit.dashboard.table import Cell, strip

_FILLER = re.compile(r"(\W)\1{3,}")
_LONGEST_PARAGRAPH = 2000


class Preview(Widget):
    def __init__(self) -> None:
        super().__init__()
        self.auto_links = False
        self._title, self._screen = "", ""
        self._head: Sequence[Cell] = ()
        self._lines: list[Cell] = []

    def show(self, title: str, head: Sequence[Cell] = (), screen: str = "") -> None:
        """As much as fits of the start of `head`, and below it of the end of `screen`."""
        if title != self._title:
            self._title, self.border_title = title, heading(title)
        if (head, screen) != (self._head, self._screen):
            self._head, self._screen = head, screen
            self._fill()

    def on_resize(self) -> None:
        self._fill()

    def render_line(self, y: int) -> Strip:
        if y >= len(self._lines):
            return Strip.blank(self.size.width, self.visual_style.rich_style)
        return strip(Text.assemble(self._lines[y]), self, self.size.width)

    def _fill(self) -> None:
        (width, height), console, screen = self.size, self.app.console, self._screen
        if not width:
            return
        lines = [*islice(wrapped(self._head, width, console), height // 2 if screen else height)]
        shown = re.sub(r"\n{3,}", "\n\n", printable(screen)).strip("\n").split("\n")
        rows = [*wrapped(((_narrowed(row, width), "") for row in shown), width, console)]
        if screen and (room := height - len(lines)) > 0:
            lines += rows if len(rows) <= room else [row for row in rows if row[0].strip()][-room:]
        self._lines = lines
        self.refresh()


def heading(title: str) -> Text:
    return Text(title and f" {printable(title)} ", "bold")


def wrapped(lines: Iterable[Cell], width: int, console: Console) -> Iterator[Cell]:
    for text, style in lines:
        if cell_len(text) <= width:
            yield text, style
        elif len(text) > _LONGEST_PARAGRAPH:
            yield from ((part, style) for part in chop_cells(text, width))
        else:
            yield from ((part.plain, style) for part in Text(text).wrap(console, width))


def _narrowed(row: str, width: int) -> str:
    """An agent's frames and padding give way before its words have to wrap."""
    while (excess := cell_len(row) - width) > 0 and (runs := [*_FILLER.finditer(row)]):
        run = max(runs, key=lambda found: len(found[0]))
        row = row[: run.start()] + run[1] * max(len(run[0]) - excess, 2) + row[run.end() :]
    return row
