"""Tells the human's keys from the terminal's own replies, however the bytes are split."""

import re

_TOKEN = re.compile(
    rb"""
      \x1b\[M[\s\S]{3}                             # a mouse report of the old kind
    | \x1b\[(?!M)[\x20-\x3f]{0,64}[\x40-\x7e]      # CSI
    | \x1b[\]P_][^\x07\x1b]*(?:\x07|\x1b\\)        # OSC, DCS, APC
    | \x1bO[\x20-\x7e]                             # SS3
    | [\s\S]
    """,
    re.VERBOSE,
)
_UNFINISHED = re.compile(
    rb"\x1b(?:\[M[\s\S]{0,2}|\[[\x20-\x3f]{0,64}|[\]P_][^\x07\x1b]*\x1b?|O)?\Z"
)
# Strings; focus and mouse reports; private answers; cursor, status, window and mode reports.
_REPLY = re.compile(rb"\x1b(?:[\]P_]|\[(?:[IO]\Z|[M<?>]|[\d;]*(?:[Rnt]|\$y)\Z))")
CTRL_C = b"\x03"
_ENTER = (b"\r", b"\n")
_ERASE = (b"\x7f", b"\x08")
_ERASE_LINE = (b"\x15", CTRL_C, b"\x1a")
_ERASE_WORD = b"\x17"
_LONGEST_LINE = 4096
_SEQUENCE_GAP = 0.1
"""Seconds after which an unfinished sequence was the Escape key, or Alt with another."""


class Keyboard:
    def __init__(self) -> None:
        self.enters = self.letters = self.interrupts = 0
        self.last_key_at = float("-inf")
        self._keys = 0
        self._line = bytearray()
        self._unfinished = b""
        self._read_at = 0.0

    @property
    def keys(self) -> int:
        """An unfinished sequence counts until it turns out to be a reply."""
        return self._keys + bool(self._unfinished)

    @property
    def typed(self) -> str:
        return self._line.decode(errors="ignore")

    def forget_line(self) -> None:
        self._line.clear()

    def feed(self, data: bytes, now: float) -> None:
        if self._unfinished and now - self._read_at > _SEQUENCE_GAP:
            self._keys, self._unfinished = self._keys + 1, b""
        data, self._unfinished, self._read_at = self._unfinished + data, b"", now
        for token in _TOKEN.finditer(data):
            if token[0] == b"\x1b" and _UNFINISHED.match(data, token.start()):
                self._unfinished = data[token.start() :]
                self.last_key_at = now
                return
            if not _REPLY.match(token[0]):
                self._keys += 1
                self.last_key_at = now
                self._edit_line(token[0])

    def _edit_line(self, key: bytes) -> None:
        self.letters += key >= b" "
        self.interrupts += key == CTRL_C
        if key in _ENTER or key in _ERASE_LINE:
            self.enters += key in _ENTER
            self._line.clear()
        elif key in _ERASE:
            self._line[:] = self.typed[:-1].encode()
        elif key == _ERASE_WORD:
            self._line[:] = re.sub(rb"\S*\s*\Z", b"", self._line, count=1)
        elif (key >= b" " or key == b"\t") and len(self._line) < _LONGEST_LINE:
            self._line += key
