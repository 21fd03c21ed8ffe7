"""Halts after the first piece of a line until the file `go` exists, and ignores SIGHUP."""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path

signal.signal(signal.SIGHUP, signal.SIG_IGN)
while True:
    try:
        os.write(1, b"ready> ")
        line = os.read(0, 4096)
        Path("halted").touch()
        while not Path("go").exists():
            time.sleep(0.01)
        with suppress(OSError):  # like an end of file, it ends the line
            while not line.endswith(b"\n") and (piece := os.read(0, 4096)):
                line += piece
        if len(line) > 100:
            Path("long").touch()
        print(f"got {len(line.strip())}")
    except KeyboardInterrupt:
        print()
