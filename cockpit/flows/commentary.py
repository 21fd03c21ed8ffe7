"""What someone who waits for a run is told meanwhile. No line is told twice."""

import asyncio
from collections.abc import Callable

from cockpit.core.records import StepRecord, Task
from cockpit.core.states import StepState
from cockpit.core.text import headline
from cockpit.ledger import Event, Ledger


class Commentary:
    def __init__(
        self,
        ledger: Ledger,
        run_id: str,
        delay: Callable[[Task], str | None],
        tell: Callable[[str], None],
    ) -> None:
        self._ledger, self._run_id, self._delay, self._tell = ledger, run_id, delay, tell
        self._told: set[str] = set()

    def begin(self) -> None:
        for step in self._ledger.steps(self._run_id):
            if step.state in (StepState.RUNNING, StepState.WAITING):
                self._tell_of(step)
        self._tell_delays()

    def hear(self, event: Event) -> bool:
        """Returns whether the run itself has changed."""
        subject, _, state = event.kind.partition(".")
        run_id, _, name = (event.detail or "").partition(" ")
        if subject == "pane" and state not in ("idle", "busy"):
            asyncio.get_running_loop().call_soon(self._tell_delays)  # once the pane knows it too
        is_news = (subject, run_id) == ("step", self._run_id) and state != "queued"
        if is_news and (step := self._ledger.step(run_id, name)):
            self._tell_of(step)
        return (subject, run_id) == ("run", self._run_id)

    def _tell_of(self, step: StepRecord) -> None:
        self._tell_once(f"{step.state:8} {step.name}")
        if step.state is StepState.WAITING:
            self._tell_once(
                f"{step.name} waits for you: cockpit show {self._run_id}, then cockpit approve"
            )
        if step.target and step.error:  # the steps around it only repeat its error
            self._tell_once(f"  {headline(step.error, 200)}")

    def _tell_delays(self) -> None:
        for task in self._ledger.open_tasks():
            if task.sender == self._run_id and (delay := self._delay(task)):
                self._tell_once(delay)

    def _tell_once(self, line: str) -> None:
        if line not in self._told:
            self._told.add(line)
            self._tell(line)
