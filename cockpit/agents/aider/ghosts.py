"""Files that aider believes in, and that are not there.

It adds each file that it creates to its list of the commit's files, for good. Back on that commit
for another task, it asks again and again to add the file to the chat, and then gives up.
"""

import os
from contextlib import suppress
from pathlib import Path


def lend(path: Path, lent: list[str]) -> None:
    """An empty file in its place."""
    if not os.path.lexists(path):
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            os.utime(path, (0, 0))
            lent.append(str(path))


def take_back(lent: list[str]) -> None:
    """Those that aider has not written to."""
    while lent:
        with suppress(OSError):
            if (path := Path(lent.pop())).stat().st_mtime == 0:
                path.unlink()
