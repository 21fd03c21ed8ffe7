"""A plain input() loop. It notes each line in the file that it is given, and answers it.

Some lines are orders: `sleep`, `deaf` (sleep, and ignore Ctrl-C and SIGHUP), `exit N`, `say CODE`.
"""

import signal
import sys
import time

while True:
    try:
        line = input("ready> ")
        if len(sys.argv) > 1:
            with open(sys.argv[1], "a") as received:
                received.write(line + "\n")
        order, _, rest = line.partition(" ")
        if order == "deaf":
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            signal.signal(signal.SIGHUP, signal.SIG_IGN)
        if order in ("sleep", "deaf"):
            print("sleeping")
            time.sleep(600)
        elif order == "exit":
            print("last words")
            sys.exit(int(rest))
        elif order == "say":
            print(eval(rest))
        else:
            print(f"got {len(line)}: {line[:40]}")
    except KeyboardInterrupt:
        print("\ninterrupted")
