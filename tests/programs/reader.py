"""Copies its terminal's input to a file, in reads of one size, until a line that says END."""

import os
import sys
import time
import tty

target, mode, size, pause = sys.argv[1:]
if mode == "raw":
    tty.setraw(0)
print("ready", flush=True)
received = bytearray()
while not received.endswith((b"END\r", b"END\n", b"END\x1b[201~\r")):
    received += os.read(0, int(size))
    if float(pause):
        time.sleep(float(pause))
with open(target, "wb") as file:
    file.write(received)
