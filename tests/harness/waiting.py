import os
import time

PATIENCE = int(os.environ.get("TEST_PATIENCE", 90))
"""Far more than anything takes: it only keeps a broken test from hanging."""


def wait_for(condition, what="the condition", seconds=PATIENCE):
    """Return the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"Gave up waiting for {what}")
        time.sleep(0.02)
    return value
