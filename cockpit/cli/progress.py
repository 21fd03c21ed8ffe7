"""Shows on stderr that long work is going on. Work that is soon done shows nothing."""

import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cockpit.core.errors import Interrupted
from cockpit.core.text import printable

SECONDS_TO_SPINNER = 0.4
SECONDS_TO_LINE = 5
"""Where there is no terminal to draw a spinner on."""

_under_way: list["_Sign"] = []


class _Sign:
    def __init__(self, message: str) -> None:
        self._message = printable(message)
        self._shown = ExitStack()

    def start(self) -> None:
        if sys.stderr.isatty():
            self._timer = threading.Timer(SECONDS_TO_SPINNER, self._spin)
        else:
            self._timer = threading.Timer(SECONDS_TO_LINE, self._say)
        self._timer.daemon = True
        self._timer.start()

    def stop(self) -> None:
        self._timer.cancel()
        self._timer.join()
        self._shown.close()

    def _say(self) -> None:
        sys.stderr.write(f"{self._message}...\n")

    def _spin(self) -> None:
        from rich.console import Console
        from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

        if not (console := Console(stderr=True)).is_interactive:
            self._say()
            return
        words = TextColumn("{task.description}", markup=False)
        columns = SpinnerColumn(), words, TimeElapsedColumn()
        spinner = Progress(*columns, console=console, transient=True, redirect_stdout=False)
        self._shown.enter_context(spinner).add_task(self._message)


@contextmanager
def working(message: str, after_ctrl_c: str | None = None) -> Iterator[None]:
    """`after_ctrl_c` is for work that goes on without this command."""
    (sign := _Sign(message)).start()
    _under_way.append(sign)
    try:
        yield
    except KeyboardInterrupt:
        if after_ctrl_c:
            raise Interrupted(after_ctrl_c) from None
        raise
    finally:
        _under_way.pop().stop()


@contextmanager
def paused() -> Iterator[None]:
    """For a question to the user."""
    for sign in _under_way:
        sign.stop()
    yield
    for sign in _under_way:
        sign.start()
