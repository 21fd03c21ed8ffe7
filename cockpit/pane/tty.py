"""A pseudo-terminal, seen from the side that types."""

import os
import select
import termios
from contextlib import suppress

_LOCAL_FLAGS, _CONTROL_CHARACTERS = 3, 6
_IUTF8 = 0x4000  # Linux and macOS agree; `termios` has it from Python 3.13


class Tty:
    def __init__(self, columns: int, rows: int) -> None:
        # The program's end stays open here too: it tells what the program has yet to read.
        self.master, self.slave = os.openpty()
        os.set_blocking(self.master, False)
        self.unwritten = bytearray()
        self.resize(columns, rows)
        settings = termios.tcgetattr(self.slave)
        settings[0] |= _IUTF8
        termios.tcsetattr(self.slave, termios.TCSANOW, settings)

    def resize(self, columns: int, rows: int) -> None:
        termios.tcsetwinsize(self.master, (rows, columns))

    @property
    def canonical(self) -> bool:
        return bool(termios.tcgetattr(self.master)[_LOCAL_FLAGS] & termios.ICANON)

    @property
    def end_of_file(self) -> bytes:
        return bytes(termios.tcgetattr(self.master)[_CONTROL_CHARACTERS][termios.VEOF])

    @property
    def drained(self) -> bool:
        """Whether the program has read all that it can."""
        return not self.unwritten and not select.select([self.slave], [], [], 0)[0]

    def read(self) -> bytes:
        try:
            return os.read(self.master, 65536)
        except OSError:  # nothing yet, or the program hung up
            return b""

    def write(self, data: bytes = b"") -> None:
        """Write what fits now. Call it again when `master` is writable."""
        self.unwritten += data
        with suppress(BlockingIOError):
            del self.unwritten[: os.write(self.master, self.unwritten)]

    def discard_input(self) -> None:
        self.unwritten.clear()
        termios.tcflush(self.slave, termios.TCIFLUSH)

    def close(self) -> None:
        os.close(self.master)
        os.close(self.slave)
