"""The dashboard's screen: keeps its parts in step with the board and the cursor."""

from pathlib import Path

import psutil
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.widgets import Static

from cockpit.core.records import Pane, Task
from cockpit.core.text import headline, printable
from cockpit.dashboard import wording
from cockpit.dashboard.board import Board, Group
from cockpit.dashboard.dialogs import hints
from cockpit.dashboard.feed import Fault, Feed, NewBoard, NewScreen, Note
from cockpit.dashboard.preview import Preview
from cockpit.dashboard.table import Table

_AFTER_THE_SHIFT = "Read about it: cockpit report. Diffs and merges still work here."


class View(Screen[None]):
    HORIZONTAL_BREAKPOINTS = [(0, "-stacked"), (130, "-beside")]
    VERTICAL_BREAKPOINTS = [(0, "-low"), (18, "-high")]

    def __init__(self, root: Path, board: Board) -> None:
        super().__init__()
        self.root, self.board = root, board
        self.group: Group | None = None
        """The only tasks that are listed, if not all."""
        self.panes = Table("panes", wording.PANE_COLUMNS, "Nothing runs.")
        self.tasks = Table("tasks", wording.TASK_COLUMNS, "None.")
        self._summary, self._note = Static(id="summary"), Static(id="note")
        self._keys, self._preview = Static(classes="keys"), Preview()
        self._table, self._is_good_news = self.panes, False
        self._screen = NewScreen("", "")
        self._me = psutil.Process()
        self._around = {process.pid for process in (self._me, *self._me.parents())}

    @property
    def pane(self) -> Pane | None:
        """The selected one, or the selected task's."""
        if self.selected_task:
            return self.board.panes.get(self.selected_task.pane or "")
        return self.board.panes.get(self.panes.current or "") if self.is_on_panes else None

    @property
    def selected_task(self) -> Task | None:
        return None if self.is_on_panes else self.board.tasks.get(self.tasks.current or "")

    @property
    def is_on_panes(self) -> bool:
        if isinstance(self.focused, Table):  # nothing has the focus while the terminal has not
            self._table = self.focused
        return self._table is self.panes

    @property
    def is_a_pane(self) -> bool:
        return any(pane.pid == self._me.pid for pane in self.board.panes.values())

    def compose(self) -> ComposeResult:
        yield self._summary
        yield Container(Vertical(self.panes, self.tasks, id="lists"), self._preview, id="body")
        yield self._note
        yield self._keys

    def on_mount(self) -> None:
        self.feed = Feed(self.root, self.board.shift, self.post_message)
        self.redraw()

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_new_board(self, news: NewBoard) -> None:
        if news.board.is_over and not self.board.is_over:
            self.on_note(Note(_AFTER_THE_SHIFT))
            self.tasks.focus()
        was, self.board = self.selected_task, news.board
        if was and not was.landed and (not (now := self.selected_task) or now.landed):
            self.tasks.move(1)  # to the next in line, and not after it into the past
        self.redraw()

    def on_new_screen(self, news: NewScreen) -> None:
        self._screen = news
        self._show_selected()

    def on_note(self, note: Note) -> None:
        self._note.update(Text(printable(headline(note.text, 300)), note.style))
        self._note.display, self._is_good_news = bool(note.text), note.style == "green"

    def on_fault(self, fault: Fault) -> None:
        raise fault.error

    def on_resize(self) -> None:
        self.redraw()

    @on(Table.Moved)
    def _move_on(self) -> None:
        if self._is_good_news:
            self.on_note(Note(""))
        self._follow_cursor()

    def _follow_cursor(self) -> None:
        self._show_selected()
        self._show_keys()

    def redraw(self) -> None:
        board, (width, height) = self.board, self.app.size
        _set(self._summary, wording.summary(board, self.root.name, width))
        panes = [pane for pane in board.panes.values() if pane.pid != self._me.pid]
        self.panes.show("PANE", {pane.name: wording.pane_row(pane, board) for pane in panes})
        rows = {
            task.id: wording.task_row(task, group, board)
            for group in ([self.group] if self.group else Group)
            for task in board.groups[group]
        }
        self.tasks.show((self.group or "all tasks").upper(), rows)
        # The panes have the rows that they need, up to their share. The tasks have the rest.
        room = (height - 2) * 2 // 3 if width < 130 and height >= 18 else height - 2
        needed = max(len(panes), 1) + 1
        self.panes.styles.height = min(needed, max(room // 2, room - len(rows) - 3, 2))
        self._follow_cursor()

    def _show_selected(self) -> None:
        pane, task = self.pane, self.selected_task
        # To show the pane that it runs in would be to stand between two mirrors.
        is_live = self.is_on_panes and pane and pane.pid not in self._around
        self.feed.watch(pane if is_live else None)
        if task:
            self._preview.show(wording.task_title(task), wording.task_details(task))
        elif pane:
            is_fresh = is_live and pane.host_pid and self._screen.pane == pane.name
            screen, reason = self._screen.text if is_fresh else "", pane.reason or ""
            reason = reason.partition("\n  | ")[0] if screen else reason
            head = wording.prose(reason, "bold") if reason else []
            self._preview.show(wording.pane_title(pane), head, screen)
        else:
            self._preview.show("")

    def _show_keys(self) -> None:
        """Those that apply, and of them as many as fit."""
        bindings = [active.binding for active in self.active_bindings.values()]
        keys = [(b.key_display or b.key, b.description) for b in bindings if b.show]
        keys.sort(key=lambda key: key[0] == "?")
        while len(keys) > 1 and hints(keys).cell_len > self.app.size.width - 2:
            del keys[-2]
        _set(self._keys, hints(keys))


def _set(line: Static, text: Text) -> None:
    if line.content != text:
        line.update(text, layout=False)
