"""An input box that takes its first two Enters for line breaks, and counts the others."""

import os
import tty

tty.setraw(0)
os.write(1, b"\x1b[?2004h> ")
enters = 0
while data := os.read(0, 4096):
    enters += data.count(b"\r")
    if b"\r" not in data:
        os.write(1, data.replace(b"\x1b[200~", b"").replace(b"\x1b[201~", b""))
    else:
        os.write(1, b"\r\n  " if enters <= 2 else b"\r\nsent by Enter %d\r\n> " % enters)
