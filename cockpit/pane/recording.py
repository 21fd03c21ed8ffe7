"""The latest of a program's output, in memory that never grows past its size."""

import mmap

KEPT_BYTES = 4 << 20


class Recording:
    """A ring. Places are counted in bytes of output, and `start` is that of the first."""

    def __init__(self, start: int, size: int = KEPT_BYTES) -> None:
        self._ring = mmap.mmap(-1, size, mmap.MAP_PRIVATE)  # a page takes no memory until written
        self._start = self._end = start

    def add(self, data: bytes) -> None:
        while data:
            place = self._place(self._end)
            piece = data[: len(self._ring) - place]
            self._ring[place : place + len(piece)] = piece
            self._end += len(piece)
            data = data[len(piece) :]

    def between(self, start: int, end: int) -> bytes | None:
        """None if that is no longer kept."""
        if start < max(self._start, self._end - len(self._ring)):
            return None
        place, length = self._place(start), max(min(end, self._end) - start, 0)
        first = self._ring[place : place + length]
        return first + self._ring[: length - len(first)]

    def _place(self, count: int) -> int:
        return (count - self._start) % len(self._ring)
