"""The terminal that a host is shown in: a multiplexer's pane, or nothing at all."""

import os
import termios
import tty

_DEFAULT_SIZE = 120, 40
_MOST_UNWRITTEN = 4 << 20

# Leaves the alternate screen, mouse, focus, paste and keyboard modes that an agent may have set.
RESET_MODES = (
    b"\x18\x1b[?1047l\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l"
    b"\x1b[?2026l\x1b[?1l\x1b[?7h\x1b[?25h\x1b[0m"
)


class Display:
    INPUT, OUTPUT = 0, 1

    def __init__(self) -> None:
        self.present = os.isatty(self.INPUT)
        self.unwritten = bytearray()
        if self.present:
            tty.setraw(self.INPUT, termios.TCSANOW)
            os.set_blocking(self.OUTPUT, False)

    @property
    def size(self) -> tuple[int, int]:
        columns, rows = os.get_terminal_size(self.OUTPUT) if self.present else (0, 0)
        return (columns, rows) if columns and rows else _DEFAULT_SIZE

    @property
    def backed_up(self) -> bool:
        return len(self.unwritten) > _MOST_UNWRITTEN

    def read(self) -> bytes:
        try:
            data = os.read(self.INPUT, 65536)
        except BlockingIOError:
            return b""
        except OSError:
            data = b""
        if not data:
            raise SystemExit  # the pane was closed
        return data

    def write(self, data: bytes = b"") -> None:
        """Write what fits now. Call it again when `OUTPUT` is writable."""
        if not self.present:
            return
        self.unwritten += data
        try:
            del self.unwritten[: os.write(self.OUTPUT, self.unwritten)]
        except BlockingIOError:
            pass
        except OSError:
            raise SystemExit from None
