"""Follows a file that other processes append to, and that waits while nobody reads it."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cockpit.core.records import Json

_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")


class AppendLog:
    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset
        """The end of the last line that was handed out."""

    def lines(self) -> Iterator[str]:
        """The whole lines that are new."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            if os.fstat(file.fileno()).st_size < self.offset:
                self.offset = 0
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                yield line[:-1].decode(errors="replace")

    def records(self) -> Iterator[Json]:
        """The JSON objects that are new. Two writers may share a line; a torn one is skipped."""
        decoder = json.JSONDecoder()
        for line in self.lines():
            with suppress(ValueError):
                while line.startswith("{"):
                    record, end = decoder.raw_decode(line)
                    yield _encodable(record) if _SURROGATE.search(line) else record
                    line = line[end:]

    def empty_if_over(self, size: int) -> None:
        """Only call this when nothing is writing."""
        if self.offset > size and self.path.stat().st_size == self.offset:
            os.truncate(self.path, 0)
            self.offset = 0


def _encodable(record: Json) -> Json:
    """JavaScript may cut an emoji in half, and the ledger could not store that."""
    return dict(json.loads(json.dumps(record, ensure_ascii=False).encode(errors="replace")))
