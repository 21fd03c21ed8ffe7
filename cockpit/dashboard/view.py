"""The dashboard's screen: keeps its parts in step with the board and the cursor."""

from pathlib import Path

import psutil
from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.screen import Screen
from textual.widgets import Static

from cockpit.core.records import Pane, Run, Task
from cockpit.core.text import headline, printable
from cockpit.dashboard import details, wording
from cockpit.dashboard.board import Board, Group
from cockpit.dashboard.dialogs import hints
from cockpit.dashboard.feed import Fault, Feed, NewBoard, NewScreen, Note
from cockpit.dashboard.preview import Preview
from cockpit.dashboard.table import Table

_AFTER_THE_SHIFT = "Read about it: cockpit report. Diffs and merges still work here."
_BESIDE, _HIGH = 130, 18
"""The preview is beside the lists from so many columns, and below them from so many rows."""


class View(Screen[None]):
    def __init__(self, root: Path, board: Board) -> None:
        super().__init__()
        self.root, self.board = root, board
        self.group: Group | None = None
        """The only tasks that are listed, if not all."""
        self.panes = Table("panes", wording.PANE_COLUMNS, "Nothing runs.", self._move_on)
        self.runs = Table("runs", wording.RUN_COLUMNS, "", self._move_on)
        self.tasks = Table("tasks", wording.TASK_COLUMNS, "None.", self._move_on)
        self._summary, self._note = Static(id="summary"), Static(id="note")
        self._keys, self._preview = Static(classes="keys"), Preview()
        self._table, self._note_stays = self.panes, False
        self._screen = NewScreen("", "")
        self._me = psutil.Process()
        self._around = {process.pid for process in (self._me, *self._me.parents())}

    @property
    def table(self) -> Table:
        if isinstance(self.focused, Table):  # nothing has the focus while the terminal has not
            self._table = self.focused
        return self._table

    @property
    def selected(self) -> Pane | Task | Run | None:
        key = self.table.current or ""
        if self.table is self.panes:
            return self.board.panes.get(key)
        return self.board.tasks.get(key) or self.board.runs.get(key)

    @property
    def is_a_pane(self) -> bool:
        return any(pane.pid == self._me.pid for pane in self.board.panes.values())

    def compose(self) -> ComposeResult:
        yield self._summary
        lists = Vertical(self.panes, self.runs, self.tasks, id="lists")
        yield Container(lists, self._preview, id="body")
        yield self._note
        yield self._keys

    def on_mount(self) -> None:
        self.feed = Feed(self.root, self.board.shift, self.post_message)
        self.redraw()

    def on_unmount(self) -> None:
        self.feed.stop()

    def on_new_board(self, news: NewBoard) -> None:
        if news.board.is_over and not self.board.is_over:
            self.on_note(Note(_AFTER_THE_SHIFT, stays=True))
            self.tasks.focus()
        before, self.board = self.board, news.board
        if (task := self.tasks.chosen) in before.work and task not in self.board.work:
            self.tasks.move(1)  # to the next in line, and not after it into the past
        self.redraw()

    def on_new_screen(self, news: NewScreen) -> None:
        self._screen = news
        self._show_selected()

    def on_note(self, note: Note) -> None:
        self._note.update(Text.assemble((printable(headline(note.text, 300)), note.style)))
        self._note.display, self._note_stays = bool(note.text), note.stays

    def on_fault(self, fault: Fault) -> None:
        raise fault.error

    def on_resize(self) -> None:
        self._fit()

    def on_descendant_focus(self) -> None:
        self._follow_cursor()

    def _move_on(self) -> None:
        if not self._note_stays:
            self.on_note(Note(""))
        self._follow_cursor()

    def _follow_cursor(self) -> None:
        self._show_selected()
        self._show_keys()

    def redraw(self) -> None:
        board = self.board
        panes = [pane for pane in board.panes.values() if pane.pid != self._me.pid]
        self.panes.show("PANE", {pane.name: wording.pane_row(pane, board) for pane in panes})
        rows = {
            task.id: wording.task_row(task, group, board)
            for group in ([self.group] if self.group else Group)
            for task in board.groups[group]
        }
        self.tasks.show((self.group or "all tasks").upper(), rows)
        self.runs.show("RUN", {run.id: wording.run_row(run, board) for run in board.runs.values()})
        self._fit()

    def _fit(self) -> None:
        """All that depends on the terminal's size."""
        (width, height), runs = self.app.size, self.runs.row_count
        is_beside, is_below = width >= _BESIDE, width < _BESIDE and height >= _HIGH
        if is_beside != self.has_class("-beside"):
            self.toggle_class("-beside")
        self._preview.display, self.runs.display = is_beside or is_below, bool(runs)
        self.runs.styles.height = for_runs = min(runs + 1, max(height // 8, 2))
        # The panes have the rows that they need, up to their share. The tasks have the rest.
        room = (height - 2) * 3 // 5 if is_below else height - 4
        room -= for_runs if runs else 0
        for_panes, for_tasks = (max(each.row_count, 1) + 1 for each in (self.panes, self.tasks))
        self.panes.styles.height = min(for_panes, max(room // 2, room - for_tasks, 2))
        _set(self._summary, wording.summary(self.board, self.root.name, width))
        self._follow_cursor()

    def _show_selected(self) -> None:
        chosen = self.selected
        # To show the pane that it runs in would be to stand between two mirrors.
        live = chosen if isinstance(chosen, Pane) and chosen.pid not in self._around else None
        self.feed.watch(live)
        if isinstance(chosen, Pane):
            is_fresh = live and live.host_pid and self._screen.pane == live.name
            screen, reason = self._screen.text if is_fresh else "", chosen.reason or ""
            reason = reason.partition("\n  | ")[0] if screen else reason
            head = details.prose(reason, "bold") if reason else []
            self._preview.show(details.title(chosen), head, screen)
        elif chosen:
            self._preview.show(details.title(chosen), details.of(chosen))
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
