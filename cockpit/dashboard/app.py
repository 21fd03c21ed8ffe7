"""The dashboard's keys, and what each one asks of the client."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from textual import on
from textual.app import App
from textual.message import Message

from cockpit.client import Client
from cockpit.core.errors import CockpitError
from cockpit.core.outcomes import discarded, merged
from cockpit.core.records import Task
from cockpit.core.states import PaneState
from cockpit.core.text import headline
from cockpit.dashboard import wording
from cockpit.dashboard.board import Board, Group
from cockpit.dashboard.dialogs import Compose, Draft, Page, Question
from cockpit.dashboard.feed import Job, Note
from cockpit.dashboard.table import in_turn
from cockpit.dashboard.view import View

_KEYS = [
    in_turn("enter", "go", "go to", tooltip="Go to the pane"),
    in_turn("enter", "read", "read", tooltip="Read the task and its answer"),
    in_turn("d", "diff", "diff", tooltip="Show the changes"),
    in_turn("m", "merge", "merge", tooltip="Check the work and merge it"),
    in_turn("s", "send", "send", tooltip="Send a task to a pane or pool"),
    in_turn("c", "cancel", "cancel", tooltip="Cancel the task"),
    in_turn("r", "restart", "restart", tooltip="Restart the pane"),
    in_turn("t", "retry", "retry", tooltip="Send the task again"),
    in_turn("x", "discard", "discard", tooltip="Discard the work"),
    in_turn("tab", "app.focus_next", "switch", tooltip="Switch between panes and tasks"),
    in_turn("f", "filter", "filter", tooltip="List only tasks to look at, to merge, ..."),
    in_turn("q", "leave", "quit", tooltip="Quit. The shift goes on"),
    in_turn("question_mark", "help", "keys", key_display="?", tooltip="These keys"),
]


@dataclass
class _Outcome(Message):
    show: Callable[[], object]


class Controls(View):
    BINDINGS = [*_KEYS]

    def __init__(self, client: Client) -> None:
        super().__init__(client.paths.root, Board.read(client, client.status().shift))
        # Asked now: libtmux cannot be imported once Textual has replaced sys.stdout.
        self._is_inside = client.is_inside()
        self._draft = Draft("", "")

    @property
    def _subject(self) -> Task | None:
        """The selected task, or the one that the selected pane has in hand."""
        return self.selected_task or self.board.tasks.get((self.pane and self.pane.task) or "")

    @property
    def _work(self) -> str | None:
        return self.board.work.get((self.panes if self.is_on_panes else self.tasks).current or "")

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        task, subject, runs = self.selected_task, self._subject, bool(self.board.panes)
        applies = {
            "go": self.is_on_panes and self.pane,
            "read": task,
            "diff": self._work or (task and task.commit),
            "merge": self._work,
            "discard": self._work,
            "send": self.board.targets,
            "cancel": runs and subject and not subject.state.final,
            "restart": self.is_on_panes and self.pane,
            "retry": runs and task and task.state.final,
            "leave": not self.is_a_pane,  # it would leave a dead pane
        }
        return bool(applies.get(action, True))

    def action_go(self) -> None:
        name = self.panes.current
        if self._is_inside:
            self._do(f"Going to {name}", lambda client: client.attach(name))
            return
        # The multiplexer has the terminal until the human detaches.
        with self.app.suspend(), Client(self.root) as client:
            try:
                client.attach(name)
            except CockpitError as error:
                self._soon(partial(self._fail, f"Going to {name}", error))

    def action_read(self) -> None:
        if task := self.selected_task:
            self.app.push_screen(Page(wording.task_title(task), wording.task_details(task)))

    def action_diff(self) -> None:
        name = self._work or self.tasks.current or ""

        def fetch(client: Client) -> None:
            lines = wording.diff(client.diff(name) or "It has changed nothing.")
            self._soon(lambda: self.app.push_screen(Page(f"The changes of {name}", lines)))

        self._do(f"Reading the changes of {name}", fetch)

    def action_merge(self) -> None:
        name = self._work or ""

        def merge(client: Client) -> str:
            return merged(client.merge(name))

        self._ask(f"Check and merge {name}?", name, partial(self._do, f"Merging {name}", merge))

    def action_discard(self) -> None:
        name = self._work or ""

        def discard(client: Client) -> str:
            return discarded(client.discard(name))

        question = f"Discard the work of {name}?"
        self._ask(question, name, partial(self._do, f"Discarding {name}", discard))

    async def action_send(self) -> None:
        pane, targets = self.pane, self.board.targets
        target = pane.name if pane and pane.agent else targets[0]
        await self.app.push_screen(Compose(Draft(target, self._draft.text), targets), self._send)

    def action_cancel(self) -> None:
        name = self._subject.id if self._subject else ""

        def cancel(client: Client) -> str:
            return f"Task {name} is {client.cancel(name).state}."

        self._ask(f"Cancel task {name}?", name, partial(self._do, f"Cancelling {name}", cancel))

    def action_restart(self) -> None:
        if not (pane := self.pane):
            return

        def restart(client: Client) -> str:
            if (again := client.restart(pane.name)).state is PaneState.DEAD:
                raise CockpitError(f"{pane.name} is dead again: {again.reason}")
            return f"{pane.name} has been restarted."

        go_ahead = partial(self._do, f"Restarting {pane.name}", restart)
        if pane.state is PaneState.DEAD:
            go_ahead()
        else:
            self._ask(f"Restart {pane.name}, and end what it is doing?", pane.task, go_ahead)

    def action_retry(self) -> None:
        name = self.tasks.current or ""

        def retry(client: Client) -> str:
            return _sent(client.retry(name))

        self._ask(f"Send task {name} again?", name, partial(self._do, "Sending", retry))

    def action_filter(self) -> None:
        stops = [None, *(g for g in Group if self.board.groups[g] or g is self.group), None]
        self.group = stops[stops.index(self.group) + 1]
        self.tasks.rewind()
        self.set_focus(self.tasks)
        self.redraw()

    def action_help(self) -> None:
        keys = [("↑↓ j k", "Select"), *((k.key_display or k.key, k.tooltip) for k in _KEYS)]
        self.app.push_screen(Page("Keys", [(f"{key:7} {does}", "") for key, does in keys]))

    def action_leave(self) -> None:
        self.app.exit()

    def _send(self, draft: Draft | None) -> None:
        """The text is kept for the next time, unless it has been stored as a task."""
        if not draft:
            return

        def send(client: Client) -> str:
            try:
                return _sent(client.send(draft.target, draft.text))
            except CockpitError:
                self._draft = draft
                raise

        self._draft = Draft("", "") if draft.is_to_be_sent else draft
        if draft.is_to_be_sent:
            self._do(f"Sending to {draft.target}", send)

    def _ask(self, question: str, task_id: str | None, go_ahead: Callable[[], None]) -> None:
        task = self.board.tasks.get(task_id or "")
        detail = headline(task.subject, 160) if task else ""
        self.app.push_screen(Question(question, detail), lambda yes: go_ahead() if yes else None)

    def _do(self, doing: str, call: Callable[[Client], str | None]) -> None:
        """`call` runs in a thread, and returns what to say when it is done."""

        def work(job: Job) -> None:
            try:
                self.post_message(Note(call(job.client) or "", "green"))
            except CockpitError as error:
                self._soon(partial(self._fail, doing, error))
            self.feed.read_again()

        self.on_note(Note(f"{doing}…", "cyan"))
        Job(self.root, self.post_message, work)

    def _soon(self, show: Callable[[], object]) -> None:
        """From any thread."""
        self.post_message(_Outcome(show))

    @on(_Outcome)
    def _show(self, outcome: _Outcome) -> None:
        outcome.show()

    def _fail(self, doing: str, error: CockpitError) -> None:
        self.on_note(Note(""))
        self.app.push_screen(Page(f"{doing} failed", wording.prose(str(error))))


class Dashboard(App[None]):
    CSS_PATH = "style.tcss"
    ENABLE_COMMAND_PALETTE = False

    def __init__(self, directory: Path | str = ".") -> None:
        """Raises `NotRunning` if no shift is open."""
        super().__init__(ansi_color=True)
        self.theme, self.animation_level = "textual-ansi", "none"
        with Client(directory) as client:
            self.view = Controls(client)

    def get_default_screen(self) -> View:
        return self.view


def _sent(task: Task) -> str:
    return f"Sent to {task.target} as task {task.id}."
