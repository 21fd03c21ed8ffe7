"""The threads that talk to the cockpit, so that the dashboard itself never waits."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual.message import Message

from cockpit.client import Client
from cockpit.core.errors import CockpitError
from cockpit.core.records import Pane
from cockpit.dashboard.board import Board, Group

_PACE_SECONDS = 0.15
"""Between two reads, while news keeps coming."""
_READS_AT_ONCE = 3
"""After a quiet spell: a task's end is several events, and the last should not have to wait."""
_CLOCK_SECONDS = 5
"""Time and cost grow with no event, so they are read this often while a task runs."""
_RETRY_SECONDS = 3


@dataclass
class NewBoard(Message):
    board: Board


@dataclass
class NewScreen(Message):
    pane: str
    text: str


@dataclass
class Note(Message):
    text: str
    style: str = ""
    stays: bool = False
    """Else it goes when the cursor moves."""


@dataclass
class Fault(Message):
    error: Exception


Post = Callable[[Message], object]


class Job:
    """A thread with a client of its own. What it has asked for goes on if the dashboard ends."""

    def __init__(self, root: Path, post: Post, work: Callable[["Job"], None]) -> None:
        self._post, self.stopped = post, threading.Event()
        self.client = Client(root, self._tell)
        threading.Thread(target=self._run, args=(work,), daemon=True).start()

    def stop(self) -> None:
        self.stopped.set()
        self.client.hang_up()

    def _tell(self, progress: str) -> None:
        self._post(Note(progress, "cyan", stays=True))

    def _run(self, work: Callable[["Job"], None]) -> None:
        with self.client:
            try:
                work(self)
            except Exception as error:  # noqa: BLE001 - unseen, it would leave a frozen picture
                self._post(Fault(error))


class Feed:
    def __init__(self, root: Path, shift: int, post: Post) -> None:
        self._root, self._shift, self._post = root, shift, post
        self._stale = threading.Event()
        self._opened = time.time()
        self._jobs = [Job(root, post, self._follow), Job(root, post, self._read)]
        self._watched: tuple[str, int] | None = None
        self._watcher: Job | None = None

    def read_again(self) -> None:
        self._stale.set()

    def watch(self, pane: Pane | None) -> None:
        """Post this pane's screen whenever it changes, and no other's."""
        wanted = (pane.name, pane.host_pid) if pane and pane.host_pid else None
        if wanted != self._watched:
            if self._watcher:
                self._watcher.stop()
            self._watched = wanted
            if wanted:
                self._watcher = Job(self._root, self._post, partial(self._watch, wanted[0]))

    def stop(self) -> None:
        self.watch(None)
        for job in self._jobs:
            job.stop()
        self._stale.set()

    def _follow(self, job: Job) -> None:
        while True:
            try:
                for event in job.client.events(self._shift, follow=True):
                    self._stale.set()
                    if event.kind == "notify.failed" and event.at > self._opened:
                        self._post(Note(event.detail or "", "red"))
                return
            except CockpitError:
                self._stale.set()  # the reader meets the same trouble, and shows it
                if job.stopped.wait(_RETRY_SECONDS):
                    return

    def _read(self, job: Job) -> None:
        patience: float | None = None
        has_failed = False
        for _ in _paced(job.stopped):
            self._stale.clear()
            try:
                self._post(NewBoard(board := Board.read(job.client, self._shift)))
                if has_failed:
                    self._post(Note(""))
                has_failed = False
                patience = _CLOCK_SECONDS if board.panes and board.groups[Group.RUNNING] else None
            except CockpitError as error:
                has_failed, patience = True, _RETRY_SECONDS
                self._post(Note(str(error), "red", stays=True))
            if not job.stopped.is_set():
                self._stale.wait(patience)

    def _watch(self, pane: str, job: Job) -> None:
        while True:
            with suppress(CockpitError):  # the pane's row says what has become of it
                for _, text in zip(_paced(job.stopped), job.client.screens(pane), strict=False):
                    self._post(NewScreen(pane, text))
            if job.stopped.wait(_RETRY_SECONDS):
                return


def _paced(stopped: threading.Event) -> Iterator[None]:
    """Yields whenever the next read may start, until it is stopped."""
    due = 0.0
    while not stopped.wait(due - time.monotonic()):
        yield
        due = max(due + _PACE_SECONDS, time.monotonic() - (_READS_AT_ONCE - 1) * _PACE_SECONDS)
