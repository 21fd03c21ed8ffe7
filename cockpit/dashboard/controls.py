"""The dashboard's keys, and what each one asks of the client."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from textual import on
from textual.message import Message
from textual.screen import Screen

from cockpit.client import Client
from cockpit.core.errors import CockpitError
from cockpit.core.outcomes import discarded, merged
from cockpit.core.records import REPLY, Pane, Run, StepRecord, Task, is_run
from cockpit.core.states import PaneState, TaskState
from cockpit.core.text import headline
from cockpit.dashboard import details
from cockpit.dashboard.board import Board, Group, waiting
from cockpit.dashboard.dialogs import Answer, Approval, Compose, Draft, Page, Question
from cockpit.dashboard.feed import Job, Note
from cockpit.dashboard.table import in_turn
from cockpit.dashboard.view import View

_KEYS = [
    in_turn("enter", "go", "go to", tooltip="Go to the pane"),
    in_turn("enter", "read", "read", tooltip="Read the task or run, and its result"),
    in_turn("a", "approve", "approve", tooltip="Read what the run asks, and approve or answer it"),
    in_turn("d", "diff", "diff", tooltip="Show the changes"),
    in_turn("m", "merge", "merge", tooltip="Check the work and merge it"),
    in_turn("s", "send", "send", tooltip="Send a task to a pane or pool"),
    in_turn("c", "cancel", "cancel", tooltip="Cancel the task or run"),
    in_turn("r", "restart", "restart", tooltip="Restart the pane"),
    in_turn("t", "retry", "retry", tooltip="Send the task again, or go on with the run"),
    in_turn("x", "discard", "discard", tooltip="Discard the work"),
    in_turn("tab", "app.focus_next", "switch", tooltip="Switch between the lists"),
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
        self._is_inside = client.is_inside()
        self._draft = Draft("", "")
        self._answers: dict[int, str] = {}
        """By step, what has been typed so far."""

    @property
    def _subject(self) -> Task | Run | None:
        """The selected task or run, or the task that the selected pane has in hand."""
        chosen = self.selected
        return self.board.tasks.get(chosen.task or "") if isinstance(chosen, Pane) else chosen

    @property
    def _work(self) -> str:
        return self.board.work.get(self.table.current or "", "")

    @property
    def _approval(self) -> tuple[Run, StepRecord] | None:
        """The selected run's, or else any."""
        runs = sorted(self.board.runs.values(), key=lambda run: run is not self.selected)
        return next(((run, step) for run in runs for step in waiting(run)), None)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        chosen, subject, is_up = self.selected, self._subject, bool(self.board.panes)
        is_pane = isinstance(chosen, Pane)
        has_ended = subject and subject.state.final
        is_done_run = isinstance(chosen, Run) and chosen.state is TaskState.DONE
        is_step = isinstance(chosen, Task) and is_run(chosen.sender)  # only its run is retried
        applies = {
            "go": is_pane,
            "read": chosen and not is_pane,
            "approve": is_up and self._approval,
            "diff": self._work or (isinstance(chosen, Task) and chosen.commit),
            "merge": self._work,
            "discard": self._work,
            "send": self.board.targets,
            "cancel": is_up and subject and not has_ended,
            "restart": is_pane,
            "retry": is_up and has_ended and not (is_pane or is_done_run or is_step),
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
        if subject := self._subject:
            self.app.push_screen(Page(details.title(subject), details.of(subject)))

    async def action_approve(self) -> None:
        if not (approval := self._approval):
            return
        run, step = approval
        title, lines = f"{run.id} · {run.flow} · {step.name}", details.whole(step.text or "")

        def approve(text: str | None = None) -> None:
            def call(client: Client) -> str:
                return f"{client.runs.approve(run.id, step.name, text).id} goes on."

            self._do(f"{'Answering' if text else 'Approving'} {run.id}", call)

        def answer(text: str | None) -> None:
            self._answers[step.number] = question.editor.text
            if text:
                approve(text)

        if step.expect == REPLY:
            question = Answer(title, lines, self._answers.get(step.number, ""))
            await self.app.push_screen(question, answer)
        else:
            self._if_agreed(Approval(title, lines), approve)

    def action_diff(self) -> None:
        name = self._work or self.table.current or ""

        def fetch(client: Client) -> None:
            lines = details.diff(client.diff(name) or "It has changed nothing.")
            self._soon(lambda: self.app.push_screen(Page(f"The changes of {name}", lines)))

        self._do(f"Reading the changes of {name}", fetch)

    def action_merge(self) -> None:
        name = self._work

        def merge(client: Client) -> str:
            return merged(client.merge(name))

        self._ask(f"Check and merge {name}?", name, partial(self._do, f"Merging {name}", merge))

    def action_discard(self) -> None:
        name = self._work

        def discard(client: Client) -> str:
            return discarded(client.discard(name))

        question = f"Discard the work of {name}?"
        self._ask(question, name, partial(self._do, f"Discarding {name}", discard))

    async def action_send(self) -> None:
        chosen, targets = self.selected, self.board.targets
        name = chosen.place if isinstance(chosen, Task) else self.table.current
        target = name if name and name in targets else targets[0]
        await self.app.push_screen(Compose(Draft(target, self._draft.text), targets), self._send)

    def action_cancel(self) -> None:
        name = self._subject.id if self._subject else ""

        def cancel(client: Client) -> str:
            ended = client.runs.cancel(name) if is_run(name) else client.cancel(name)
            return f"{name} is {ended.state}."

        self._ask(f"Cancel {name}?", name, partial(self._do, f"Cancelling {name}", cancel))

    def action_restart(self) -> None:
        if not isinstance(pane := self.selected, Pane):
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
        name = self.table.current or ""

        def retry(client: Client) -> str:
            if is_run(name):
                return f"{client.runs.retry(name).id} goes on."
            return _sent(client.retry(name))

        self._ask(f"Try {name} again?", name, partial(self._do, f"Retrying {name}", retry))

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

    def _ask(self, question: str, about: str | None, go_ahead: Callable[[], None]) -> None:
        task, run = self.board.tasks.get(about or ""), self.board.runs.get(about or "")
        detail = headline(task.subject if task else run.goal if run else "", 160)
        self._if_agreed(Question(question, detail), go_ahead)

    def _if_agreed(self, dialog: Screen[bool], go_ahead: Callable[[], None]) -> None:
        self.app.push_screen(dialog, lambda yes: go_ahead() if yes else None)

    def _do(self, doing: str, call: Callable[[Client], str | None]) -> None:
        """`call` runs in a thread, and returns what to say when it is done."""

        def work(job: Job) -> None:
            try:
                self.post_message(Note(call(job.client) or "", "green"))
            except CockpitError as error:
                self._soon(partial(self._fail, doing, error))
            self.feed.read_again()

        self.on_note(Note(f"{doing}…", "cyan", stays=True))
        Job(self.root, self.post_message, work)

    def _soon(self, show: Callable[[], object]) -> None:
        """From any thread."""
        self.post_message(_Outcome(show))

    @on(_Outcome)
    def _show(self, outcome: _Outcome) -> None:
        outcome.show()

    def _fail(self, doing: str, error: CockpitError) -> None:
        self.on_note(Note(f"{doing} failed: {headline(str(error), 100)}", "red"))
        self.app.push_screen(Page(f"{doing} failed", details.prose(str(error))))


def _sent(task: Task) -> str:
    return f"Sent to {task.target} as task {task.id}."
