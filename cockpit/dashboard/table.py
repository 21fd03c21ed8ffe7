"""A table that draws only the rows in sight, and drops columns as it gets narrower."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text
from textual import events
from textual.binding import Binding
from textual.geometry import Size
from textual.scroll_view import ScrollView
from textual.strip import Strip
from textual.widget import Widget

Cell = tuple[str, str]
"""A text and its style."""

in_turn = partial(Binding, priority=True)
"""Takes effect before the next key is looked at, however fast they come."""

_GAP = 2
_WIDEST = 20


class Column(NamedTuple):
    heading: str
    needs: int = 0
    """The table's least width at which it is shown."""
    is_figure: bool = False


class Table(ScrollView, can_focus=True):
    BINDINGS = [
        in_turn("up,k", "move(-1)"),
        in_turn("down,j", "move(1)"),
        in_turn("pageup", "turn(-1)"),
        in_turn("pagedown", "turn(1)"),
        in_turn("home", "move(-1000000)"),
        in_turn("end", "move(1000000)"),
    ]

    def __init__(
        self, name: str, columns: Sequence[Column], empty: str, moved: Callable[[], None]
    ) -> None:
        """`moved` is called when the human moves the cursor. A message would be a frame late."""
        super().__init__(id=name)
        self.auto_links = False
        self._empty, self._moved = empty, moved
        self._columns, self._title = columns, ""
        self._rows: Mapping[str, Sequence[Cell]] = {}
        self._keys: list[str] = []
        self._widths: list[int] = []
        self.chosen: str | None = None
        """Until the human chooses a row, the cursor is on whatever comes first."""

    @property
    def row_count(self) -> int:
        return len(self._keys)

    @property
    def current(self) -> str | None:
        return self.chosen or next(iter(self._keys), None)

    @property
    def _cursor(self) -> int:
        return self._keys.index(self.chosen) if self.chosen else 0

    def show(self, title: str, rows: Mapping[str, Sequence[Cell]]) -> None:
        """The cursor stays with its row, wherever that goes."""
        if (title, [*rows.items()]) == (self._title, [*self._rows.items()]):
            return
        was_at, was_in_sight = self._cursor, self._is_in_sight(self._cursor)
        self._title, self._rows, self._keys = title, rows, list(rows)
        if self.chosen and self.chosen not in rows:
            self.chosen = self._keys[min(was_at, len(rows) - 1)] if rows else None
        self._widths = [
            min(max((cell_len(row[n][0]) for row in rows.values()), default=0), _WIDEST)
            for n in range(len(self._columns))
        ]
        self.virtual_size = Size(0, max(len(rows), 1) + 1)
        if was_in_sight:
            self._reveal()
        self.refresh()

    def rewind(self) -> None:
        self.chosen = None
        self._reveal()
        self.refresh()

    def move(self, rows: int) -> None:
        if self._keys:
            self.refresh_line(self._cursor + 1)
            self.chosen = self._keys[max(0, min(self._cursor + rows, len(self._keys) - 1))]
            self.refresh_line(self._cursor + 1)
            self._reveal()

    def action_move(self, rows: int) -> None:
        self.move(rows)
        self._moved()

    def action_turn(self, pages: int) -> None:
        self.action_move(pages * max(self.size.height - 2, 1))

    def on_click(self, event: events.Click) -> None:
        if event.y:
            self.action_move(self.scroll_offset.y + event.y - 1 - self._cursor)

    def on_resize(self) -> None:
        self._reveal()

    def render_line(self, y: int) -> Strip:
        width, number = self.scrollable_content_region.width, self.scroll_offset.y + y - 1
        if y == 0:
            headings = [(column.heading, "") for column in self._columns[1:]]
            line = self._line([(self._title, "bold not dim"), *headings], width)
            line.stylize_before("dim underline")
        elif number < len(self._keys):
            cells = self._rows[self._keys[number]]
            if self.has_focus and self._keys[number] == self.current:
                line = Text(self._line(cells, width).plain)
                line.stylize("reverse")
            else:
                line = self._line(cells, width)
        else:
            line = Text.assemble((f" {self._empty}" if number == 0 else "", "dim"))
        return strip(line, self, width)

    def _line(self, cells: Sequence[Cell], width: int) -> Text:
        """The last column has the room that is left."""
        line = Text(" ")
        for n, (column, (text, style)) in enumerate(zip(self._columns, cells, strict=True)):
            if n == len(cells) - 1:
                line.append(text if self._rows else "", style)
            elif n == 0 or (self._widths[n] and self.size.width >= column.needs):
                room = max(self._widths[n], len(column.heading or self._title))
                cell = Text.assemble((text.rjust(room) if column.is_figure else text, style))
                cell.truncate(room, overflow="ellipsis", pad=True)
                line.append(cell).append(" " * _GAP)
        line.rstrip()
        line.truncate(width, overflow="ellipsis", pad=True)
        return line

    def _is_in_sight(self, number: int) -> bool:
        return 0 <= number - self.scroll_offset.y < self.size.height - 1

    def _reveal(self) -> None:
        top = min(self._cursor, max(self.scroll_offset.y, self._cursor - self.size.height + 2))
        if top != self.scroll_target_y:  # even to stay would lay the whole screen out again
            self.scroll_to(y=top, animate=False, force=True)


def strip(line: Text, widget: Widget, width: int) -> Strip:
    drawn = Strip(line.render(widget.app.console)).adjust_cell_length(width)
    return drawn.apply_style(widget.visual_style.rich_style)
