"""The one way into a cockpit, for the command line and for Python programs.

with Client() as cockpit:
    task = cockpit.wait(cockpit.send("aider", "Add a docstring to main.py").id)
    print(task.state, task.answer)
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from cockpit.client.observer import ObserverClient
from cockpit.client.runs import RunClient
from cockpit.client.setting import setting_for
from cockpit.connection import Connection
from cockpit.core.errors import BadInput, NotRunning
from cockpit.core.files import image_type, read_text
from cockpit.core.paths import Paths
from cockpit.core.records import HUMAN, Json, Pane, Status, Task, Turn, Waiver, new_id
from cockpit.core.text import clean_task, quoted

if TYPE_CHECKING:
    from cockpit.core.gaps import Gap
    from cockpit.ledger import Event, LedgerReader
    from cockpit.models.completion import Completion
    from cockpit.models.ollama import Ollama


HEALTH_SECONDS = 10


class Started(NamedTuple):
    status: Status
    differences: list[str]
    """How the layout differs from what was already running."""
    gaps: list["Gap"]


class Client:
    """Methods raise a `CockpitError`. One client serves one thread."""

    def __init__(
        self, directory: Path | str = ".", tell: Callable[[str], None] = lambda note: None
    ) -> None:
        """`directory` is any folder of the project. `tell` hears why a wait is held up."""
        self.paths = Paths.find(Path(directory))
        self._connection = Connection(self.paths, tell)
        self._call = self._connection.call
        self.runs = RunClient(self.paths, self._call, self.ledger)
        self.observer = ObserverClient(self._call)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._connection.close()

    def hang_up(self) -> None:
        """For another thread: make the call that is under way fail, and any later one."""
        self._connection.hang_up()

    def up(
        self,
        layout: str | None = None,
        mux: str | None = None,
        offer_pull: Callable[["Ollama", str], None] = lambda server, model: None,
    ) -> Started:
        """Start the shift, or bring back its dead panes. Returns once no pane is starting.

        `offer_pull` is called for each model that Ollama lacks, and may pull it.
        """
        call_up, fresh = partial(self._call, "up"), not self._has_open_panes()
        with self._connection.preparing("up"):
            from cockpit.client.starting import start

            started, gaps = start(self.paths, call_up, layout, mux, offer_pull, fresh=fresh)
        return Started(Status.from_json(started["status"]), started["differences"], gaps)

    def doctor(self, layout: str | None = None, mux: str | None = None) -> Json:
        from cockpit.doctor import examine

        return examine(self.paths.root, layout, mux, os.environ)

    def doctor_of_shift(self) -> Json:
        """For the layout and the environment that the open shift was started with."""
        return dict(self._call("doctor"))

    def down(self, *, force: bool = False) -> Json:
        """End the shift. Without `force` it stays open if there are unfinished `tasks`."""
        try:
            setting = setting_for(self.paths)
        except BadInput:  # a broken layout must not keep the shift open
            setting = None
        outcome: Json = self._call("down", force=force, setting=setting)
        if outcome["closed"]:
            self._connection.await_exit()
        return outcome

    def restart(self, pane: str) -> Pane:
        return Pane.from_json(self._call("restart", pane=pane))

    def status(self) -> Status:
        return Status.from_json(self._call("status"))

    def attach(self, pane: str | None = None) -> None:
        """Show the panes on this terminal until the user detaches. From inside, move the focus."""
        from cockpit.mux import attach

        attach(self.paths, self.status(), pane)

    def is_inside(self) -> bool:
        """Whether this process runs in the cockpit's own multiplexer."""
        from cockpit.mux import open_mux

        return open_mux(self.status().mux, self.paths).is_around

    def send(
        self,
        target: str,
        text: str,
        *,
        attach: Sequence[Path | str] = (),
        review: str | None = None,
        continues: str | None = None,
        check: str | None = None,
    ) -> Task:
        """Store a task for a pane or pool. Once this returns, the task cannot be lost.

        `attach` adds text files and images; `review`, another task with its answer and diff.
        `continues` goes on with a task's branch and conversation. `check` replaces the layout's.
        """
        parts, images = [clean_task(text)], []
        for path in map(Path, attach):
            if image_type(path):
                images.append(str(path.resolve()))
            else:
                parts.append(quoted(f"The file {path}", read_text(path)))
        if review:
            parts.append(self._call("describe", id=review))
        task = {"target": target, "text": clean_task("\n\n".join(parts)), "images": images}
        return Task.from_json(
            self._call("send", id=new_id(), continues=continues, check=check, **task)
        )

    def wait(self, task_id: str, timeout: float | None = None, *, counted: bool = False) -> Task:
        """The task once it has ended, in whatever state, with its exact text and answer.

        Its tokens may be recorded a moment after its answer. `counted` waits for an agent's count.
        """
        try:
            return Task.from_json(self._call("wait", id=task_id, timeout=timeout, counted=counted))
        except NotRunning:
            if (task := self.show(task_id)).state.final:
                return task
            raise

    def cancel(self, task_id: str) -> Task:
        """Returns once the agent has stopped. A task that had already ended stays as it is."""
        return Task.from_json(self._call("cancel", id=task_id))

    def retry(self, task_id: str) -> Task:
        """A new task, with the text and target of one that has ended."""
        return Task.from_json(self._call("retry", id=task_id, new_id=new_id()))

    def diff(self, name: str) -> str:
        """`name` is a task's id, or a pane's name for its work outside any task."""
        return str(self._on_branches("diff", name=name))

    def path(self, name: str) -> Path:
        return Path(self._on_branches("path", name=name))

    def merge(self, *names: str, check: bool = True) -> Json:
        return dict(self._on_branches("merge", names=names, check=check))

    def discard(self, name: str) -> Json:
        return dict(self._on_branches("discard", name=name))

    def waive(
        self, reason: str, paths: Sequence[str], note: str, pane: str | None = None
    ) -> Waiver:
        return Waiver(**self._call("waive", reason=reason, paths=paths, note=note, pane=pane))

    def peek(self, pane: str) -> str:
        return str(self._call("peek", pane=pane))

    def screens(self, pane: str) -> Iterator[str]:
        """The pane's screen now, and then whenever it is different."""
        text = None
        while True:
            yield (text := str(self._call("next_screen", pane=pane, seen=text)))

    def keys(self, pane: str, *keys: str) -> None:
        self._call("keys", pane=pane, keys=keys)

    def budget(self, usd: float | None = None, pane: str | None = None) -> Json:
        """All budgets, after setting the shift's or a pane's if `usd` is given."""
        return dict(self._call("budget", pane=pane, usd=usd))

    @contextmanager
    def ask(
        self, model: str, text: str, images: Sequence[Path | str] = ()
    ) -> Iterator["Completion"]:
        """One completion, billed to the shift. With no cockpit up, a proxy runs just for it."""
        from cockpit.models.completion import Completion, connect, user_message

        message = user_message(clean_task(text), images)
        with self._access(model) as (url, key), connect(url, key) as proxy:
            yield Completion(proxy, model, [message])

    def health(self, timeout: float = HEALTH_SECONDS) -> Json:
        models: list[Json] = self._call("health", seconds=timeout)
        healthy = sum(model["healthy"] for model in models)
        return {
            "healthy_count": healthy,
            "unhealthy_count": len(models) - healthy,
            "models": models,
        }

    def show(self, task_id: str) -> Task:
        with self.ledger() as ledger:
            task = ledger.task(task_id)
        if task.state.final and self._connection.token:
            with suppress(NotRunning):
                self._call("collect", id=task.id)
        return task

    def turns(self, task_id: str) -> list[Turn]:
        """Each prompt that the task has led to, and its answer."""
        with self.ledger() as ledger:
            return ledger.turns(ledger.task(task_id).id)

    def tasks(self, shift: int | None = None) -> list[Task]:
        with self.ledger() as ledger:
            return ledger.tasks(ledger.shift(shift).id)

    def events(self, shift: int | None = None, follow: bool = False) -> Iterator["Event"]:
        """What has happened and, with `follow`, what happens from now until the shift ends."""
        with self.ledger() as ledger:
            shift, last = ledger.shift(shift).id, 0
            while True:
                over = ledger.shift(shift).ended is not None
                for event in ledger.events(shift, last):
                    last = event.number
                    yield event
                if over or not follow:
                    return
                try:
                    self._call("news", shift=shift, after=last)
                except NotRunning:
                    if ledger.shift(shift).ended is None:
                        raise

    def report(self, shift: int | None = None) -> Json:
        from cockpit.observer.report import shift_report

        with self.ledger() as ledger:
            return shift_report(ledger, self.paths, shift)

    def shifts(self) -> list[Json]:
        from cockpit.observer.summary import summary

        with self.ledger() as ledger:
            return [summary(ledger, self.paths, shift) for shift in ledger.shifts()]

    @contextmanager
    def ledger(self) -> Iterator["LedgerReader"]:
        """The record, up to date. It can be read when nothing runs."""
        from cockpit.ledger import LedgerReader

        with suppress(NotRunning):
            self._call("catch_up")
        with LedgerReader.existing(self.paths) as ledger:
            if not self.paths.shift.exists() and any(task.started for task in ledger.open_tasks()):
                self._call("write_off")
            yield ledger

    @contextmanager
    def _access(self, model: str) -> Iterator[tuple[str, str]]:
        if self._has_open_panes():
            yield tuple(self._call("access", model=model).values())
            return
        from cockpit.layout import load_plan
        from cockpit.models.temporary import temporary_proxy

        root = self.paths.root
        with temporary_proxy(load_plan(root, mux="none"), model, root, os.environ) as access:
            yield access.url, access.keys[HUMAN]

    def _on_branches(self, op: str, **arguments: object) -> Any:
        return self._call(op, setting=setting_for(self.paths), **arguments)

    def _has_open_panes(self) -> bool:
        with suppress(NotRunning):
            return any(pane.host_pid for pane in self.status().panes)
        return False
