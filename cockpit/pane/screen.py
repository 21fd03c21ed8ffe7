"""The terminal emulator. No other module knows which one it is."""

import re
from collections.abc import Callable, Iterator

from pyghostty import Terminal, ffi, lib

from cockpit.core.wire import Json

_BRACKETED_PASTE = 2004
_BATCH = re.compile(rb"(?:[^\n]*+\n){0,1999}[^\n]*")
"""The lines that are rendered at once: a row takes memory for each cell, however short its text."""


class Screen:
    def __init__(self, columns: int, rows: int, reply: Callable[[bytes], None] | None) -> None:
        """`reply` gets the answers to the program's queries, where no real terminal gives them."""
        self._terminal = Terminal(columns, rows, fg=(220, 220, 220), bg=(0, 0, 0))
        _limit_scrollback(self._terminal, 0)  # it then scrolls in place, which is much faster
        self._terminal.on_reply(reply)

    def feed(self, output: bytes) -> None:
        self._terminal.feed(output)

    def resize(self, columns: int, rows: int) -> None:
        self._terminal.resize(columns, rows)

    @property
    def rows(self) -> list[str]:
        return [row.rstrip() for row in self._terminal.text().split("\n")]

    @property
    def cursor(self) -> tuple[int, int]:
        x, y = self._terminal.cursor
        return x, y

    @property
    def title(self) -> str:
        title = self._terminal.get("title", "GhosttyString")
        return bytes(ffi.buffer(title.ptr, title.len)).decode(errors="replace") if title.len else ""

    @property
    def paste_mode(self) -> bool:
        return self.mode(_BRACKETED_PASTE)

    @property
    def between_sequences(self) -> bool:
        """Whether other bytes can be put into the stream here without harm."""
        return bool(self._terminal.feed_until_ground(b"") == 0)

    def mode(self, number: int) -> bool:
        return bool(self._terminal.mode(number))

    def style(self, x: int, y: int) -> Json:
        return dict(self._terminal.style(x, y))

    def render(self, output: bytes) -> str:
        """What `output` would show by itself on an endless screen, with long lines whole."""
        return "\n".join(map(self._render, _batches(output)))

    def _render(self, output: bytes) -> str:
        columns, rows = self._terminal.size
        with Terminal(columns, rows, scrollback=len(output) + rows) as scratch:
            _limit_scrollback(scratch, None)
            # The dots keep white space at either end from being trimmed.
            scratch.feed(b".\r\n" + output + b"\x18\r\n.")
            return str(scratch.contents()).removeprefix(".\n").removesuffix("\n.")


def _batches(output: bytes) -> Iterator[bytes]:
    """Without the line feed between one and the next."""
    start = 0
    while start <= len(output) and (batch := _BATCH.match(output, start)):
        yield batch[0]
        start = batch.end() + 1


def _limit_scrollback(terminal: Terminal, size: int | None) -> None:
    """In bytes. The wrapper has an argument only for the limit in lines."""
    limit = ffi.NULL if size is None else ffi.new("size_t*", size)
    lib.ghostty_terminal_set(terminal._t[0], lib.GHOSTTY_TERMINAL_OPT_SCROLLBACK_MAX_BYTES, limit)
