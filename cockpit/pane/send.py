"""`send_to_pane`: types a text of any length into a program, as fast as it reads."""

from collections.abc import Iterator

from cockpit.pane.tty import Tty

CHUNK_BYTES = 3000
PASTE_START, PASTE_END = b"\x1b[200~", b"\x1b[201~"
ENTER = b"\r"


def send_to_pane(tty: Tty, text: str, *, paste: bool) -> Iterator[bool]:
    """Write all of `text`, but not its Enter, and end when the program has caught up.

    It never blocks. It yields True after each write, and False while the program is behind.
    """
    data = PASTE_START + text.encode() + PASTE_END if paste else text.encode()
    for chunk, last in _chunks(data):
        # A canonical terminal drops what is past 4095 bytes of a line. Its end-of-file character
        # hands the reader the line so far. On the last of several lines, that also shows when
        # the reader is through with the earlier ones.
        open_line = not chunk.endswith(b"\n") and (not last or b"\n" in data)
        tty.write(chunk + tty.end_of_file if open_line and tty.canonical else chunk)
        yield True
        while not tty.drained:
            yield False


def _chunks(data: bytes) -> Iterator[tuple[bytes, bool]]:
    """Pieces that split no character and no paste marker, each with whether it is the last."""
    start = 0
    while start < len(data):
        end = min(start + CHUNK_BYTES, len(data))
        if end < len(data):
            if data.endswith(PASTE_END):
                end = min(end, len(data) - len(PASTE_END))
            while data[end] & 0xC0 == 0x80:
                end -= 1
            end = data.rfind(b"\n", start, end) + 1 or end
        yield data[start:end], end == len(data)
        start = end
