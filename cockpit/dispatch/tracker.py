"""Follows the turn that a pane has in hand, and records what becomes of it."""

import copy
from dataclasses import replace
from functools import partial
from typing import cast

from cockpit.agents.base import Agent, Seat
from cockpit.agents.signals import Accepted, Ending, Failed, Finished, Interrupted, Limited
from cockpit.core.records import HUMAN, Turn, new_id
from cockpit.core.states import TaskState
from cockpit.dispatch.hold import Hold
from cockpit.dispatch.memory import Memory
from cockpit.dispatch.steward import Steward
from cockpit.dispatch.tokens import TokenCounter
from cockpit.ledger import Assignment, Ledger
from cockpit.pane.view import DeliveryState, View

_KEPT_IN_CONVERSATION = (TaskState.DONE, TaskState.INTERRUPTED)


class Tracker:
    """All that this keeps is in the ledger too, so a new one carries on where the last stopped."""

    def __init__(self, ledger: Ledger, adapter: type[Agent], seat: Seat, steward: Steward) -> None:
        self._ledger, self._steward = ledger, steward
        self._plan, self._host, self._wake = seat.plan, seat.host, seat.wake
        self._saved = cast(Memory, ledger.memory(self._plan.name))
        self._memory = copy.deepcopy(self._saved)
        self.agent = adapter(seat, self._memory.setdefault("agent", {}))
        self.tokens = TokenCounter(ledger, self.agent)
        self.current: Assignment | None = None
        for turn in ledger.turns_in_hand(self._plan.name):
            if turn.started and not turn.ended:
                self._take(ledger.assignment(turn))
        self._hold = Hold(self._memory, self._wake)

    async def catch_up(self, view: View) -> None:
        """Record what the host and the agent have reported."""
        self._note_undelivered(view)
        if keeper := self._steward.keeper:
            keeper.attend(self.current.task.id if self.current else None)
            with self._ledger.transaction(durable=False):
                self._memory["gate"] = keeper.collect(self._memory.get("gate", 0))
                self.save()
        async for signal in self.agent.signals(view):
            current = self.current
            running = current and current.turn.state is TaskState.RUNNING
            if isinstance(signal, Accepted) and not running:
                with self._ledger.transaction(durable=False):
                    self._accept(signal)
                    self.save()
                if view.delivery and view.delivery.lingers:
                    await self._host.abort()
            elif not isinstance(signal, Accepted) and running:
                await self._ledger.group.run(partial(self._finish, signal, view))
        self._note_sent(view)

    def note_stopping(self, task_id: str) -> None:
        """The ledger has it that the task is to be stopped."""
        if self.current and self.current.task.id == task_id:
            self._take(replace(self.current, stopping=self._ledger.stopping(task_id)))
        elif self._steward.task == task_id:
            self._steward.give_way()
        self._wake(0)

    def lose_agent(self, reason: str) -> None:
        with self._ledger.transaction():
            if self.current:
                self._end(self.current, Interrupted(reason), None)
            self._steward.let_go()
            self._hold.lift()
            self._memory.pop("leftover", None)
            self.save()

    def save(self) -> None:
        if self._memory != self._saved:
            self._ledger.remember(self._plan.name, self._memory)
            self._saved = copy.deepcopy(self._memory)

    def _take(self, assignment: Assignment | None) -> None:
        self.current = assignment
        self.agent.task = assignment.task if assignment and assignment.turn.attempt else None
        if not assignment:
            self._memory.pop("interrupted", None)
            for timer in ("receipt", "stopping", "silent"):
                self.agent.reset_timer(timer)

    def _move(self, state: TaskState) -> None:
        assert self.current
        self._take(self._ledger.move_turn(self.current, state))

    def _note_sent(self, view: View) -> None:
        if not (current := self.current) or current.turn.state is not TaskState.QUEUED:
            return
        outcome = _outcome(current, view)
        if outcome == DeliveryState.DELIVERED or (
            outcome == DeliveryState.WRITING and self.agent.acts_line_by_line(current.task, view)
        ):
            self._move(TaskState.SENT)

    def _note_undelivered(self, view: View) -> None:
        if not (current := self.current) or current.turn.state is TaskState.RUNNING:
            return
        delivery, queued = view.delivery, current.turn.state is TaskState.QUEUED
        match _outcome(current, view):
            case DeliveryState.BROKEN:
                with self._ledger.transaction():
                    trouble = (
                        delivery and delivery.trouble
                    ) or "the pane changed while it was typed"
                    self._end(current, Interrupted(trouble), view)
                    self.save()
            case DeliveryState.REFUSED if queued and current.stopping:
                self._end(current, Interrupted(), None)
            case DeliveryState.REFUSED if queued:
                self._ledger.unassign(current.turn)
                self._take(None)

    def _accept(self, signal: Accepted) -> None:
        current = self.current
        if current and signal.task != current.task.id:
            self._end(current, Interrupted("the agent took other text than the task's"), None)
        if not self.current:
            name = self._plan.name
            self._memory.pop("forget", None)  # it would take the human's own turn with it
            typed = self._ledger.add_task(new_id(), name, name, HUMAN, signal.prompt)
            turn = self._ledger.open_turn(typed.id)
            assert turn
            self._begin(turn, None)
        if self.current and self.current.turn.state is TaskState.QUEUED:
            self._move(TaskState.SENT)
        self._move(TaskState.RUNNING)
        self._memory["conversation"] = None

    def _begin(self, turn: Turn, attempt: str | None) -> Assignment:
        self._take(held := self._ledger.assign(turn, self._plan.name, attempt))
        self._steward.began(held.turn)
        return held

    def _finish(self, ending: Ending, view: View) -> None:
        assert self.current
        self.tokens.count_turn()
        if read := self.agent.files_read():
            self._ledger.amend(self.current.task.id, read=read)
        self._end(self.current, ending, view)
        self.save()

    def _end(self, current: Assignment, ending: Ending, view: View | None) -> None:
        """`view` is None if the task's text cannot be in the input box."""
        task, turn, stopping = current.task, current.turn, current.stopping
        state, answer, error, again = TaskState.DONE, None, None, False
        sent = turn.attempt is not None
        if stopping and ("interrupted" in self._memory or not isinstance(ending, Finished)):
            state = stopping
        elif isinstance(ending, Interrupted):
            state, error = TaskState.INTERRUPTED, ending.reason
        elif isinstance(ending, Failed | Limited):
            state, error = TaskState.FAILED, self._ledger.redact(ending.error)
            again = self._hold.after(replace(ending, error=error), turn, view)
        else:
            answer = ending.answer
        self._take(None)
        self._steward.ended(self._ledger.end_turn(turn, state, answer, error, again=again))
        if state is TaskState.DONE:
            self._hold.note_answer()
            self._memory["conversation"] = task.id
        elif sent and view:
            self._memory["leftover"] = task.id
        if sent and turn.state is TaskState.RUNNING and state not in _KEPT_IN_CONVERSATION:
            self._memory["forget"] = task.id


def _outcome(current: Assignment, view: View) -> str:
    known = view.delivery and view.delivery.attempt == current.turn.attempt
    return view.delivery.outcome if view.delivery and known else DeliveryState.REFUSED
