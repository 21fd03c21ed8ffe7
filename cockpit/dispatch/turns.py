"""The life of turns in one pane: from the queue to the agent, and on to their end."""

import copy
import time
from dataclasses import replace

from cockpit.agents.base import Agent, Launch, Seat
from cockpit.agents.signals import (
    BUSY,
    DRAFT,
    IDLE,
    Accepted,
    Condition,
    Ending,
    Failed,
    Finished,
    Interrupted,
    Limited,
)
from cockpit.core.records import HUMAN, Turn, new_id
from cockpit.core.states import PaneState, TaskState
from cockpit.dispatch.hold import Hold
from cockpit.dispatch.silence import Silence
from cockpit.dispatch.steward import Steward
from cockpit.dispatch.tokens import TokenCounter
from cockpit.ledger import Assignment, Ledger
from cockpit.pane.view import Outcome, View

HANDS_OFF_SECONDS = 0.5
"""After the human's last key: their prompt may be on its way, or their next word."""
RECEIPT_SECONDS = 20
INTERRUPT_SECONDS = 8

_KEPT_IN_CONVERSATION = (TaskState.DONE, TaskState.INTERRUPTED)
_NO_RECEIPT = "the agent gave no receipt for the task; its hooks or logs may be switched off"


class Turns:
    """All that this keeps is in the ledger too, so a new one carries on where the last stopped."""

    def __init__(self, ledger: Ledger, adapter: type[Agent], seat: Seat, steward: Steward) -> None:
        self._ledger, self._steward = ledger, steward
        self._plan, self._host, self._wake = seat.plan, seat.host, seat.wake
        self._saved = ledger.memory(self._plan.name)
        self._memory = copy.deepcopy(self._saved)
        self.agent = adapter(seat, self._memory.setdefault("agent", {}))
        self.tokens = TokenCounter(ledger, self.agent)
        self.current: Assignment | None = None
        for turn in ledger.turns_in_hand(self._plan.name):
            if turn.started and not turn.ended:
                self._take(ledger.assignment(turn))
        self._hold, self._silence = Hold(self._memory, self._wake), Silence(self.agent)
        self.was_ended = False
        """Whether the agent was ended for ignoring an interrupt."""

    async def catch_up(self, view: View) -> None:
        """Record what the host and the agent have reported."""
        self._follow_delivery(view)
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
            elif not isinstance(signal, Accepted) and current and running:
                with self._ledger.transaction():
                    self.tokens.count_turn()
                    if read := self.agent.files_read():
                        self._ledger.amend(current.task.id, read=read)
                    self._end(current, signal, view)
                    self.save()

    async def launch(self) -> Launch:
        for _ in self.agent.log.lines():  # what an earlier run wrote is over
            pass
        self.agent.trim_log()
        launch = await self.agent.launch()
        self.save()
        return launch

    async def advance(self, view: View, obstacle: Condition | None) -> Condition:
        """Do what the pane is ready for, and say how it is."""
        condition = await self.agent.condition(view)
        if self.current:
            condition = await self._mind(self.current, view, condition)
        elif chore := self._steward.condition():
            condition = chore if condition.at_rest else condition
        elif obstacle and condition == IDLE:
            condition = obstacle
        elif condition.at_rest:
            condition = await self._between_tasks(view, condition)
        if not self.current and condition.state not in (PaneState.BUSY, PaneState.STARTING):
            self._steward.let_go()
        self.save()
        return condition

    def note_stopping(self, task_id: str) -> None:
        """The ledger has it that the task is to be stopped."""
        if self.current and self.current.task.id == task_id:
            self._take(replace(self.current, stopping=self._ledger.stopping(task_id)))
        elif self._steward.task == task_id:
            self._steward.give_way()
        self._wake(0)

    def must_stop(self) -> bool:
        """Whether the task has been cancelled, or has run out of time."""
        current, timeout = self.current, self._plan.timeout
        if current and timeout and current.turn.attempt and not current.stopping:
            if (left := (current.turn.started or 0) + timeout - current.spent - time.time()) > 0:
                self._wake(left)
            else:
                self._ledger.ask_to_stop(current.task, TaskState.FAILED)
        return bool(self.current and self.current.stopping)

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
                self.agent.has_held(timer, False, 0)

    def _move(self, state: TaskState) -> None:
        assert self.current
        self._take(self._ledger.move_turn(self.current, state))

    def _follow_delivery(self, view: View) -> None:
        if not (current := self.current) or current.turn.state is TaskState.RUNNING:
            return
        delivery, queued = view.delivery, current.turn.state is TaskState.QUEUED
        known = delivery and delivery.attempt == current.turn.attempt
        match delivery.outcome if delivery and known else Outcome.REFUSED:
            case Outcome.DELIVERED if queued:
                self._move(TaskState.SENT)
            case Outcome.WRITING if queued and self.agent.acts_line_by_line(current.task, view):
                self._move(TaskState.SENT)
            case Outcome.BROKEN:
                with self._ledger.transaction():
                    trouble = (
                        delivery and delivery.trouble
                    ) or "the pane changed while it was typed"
                    self._end(current, Interrupted(trouble), view)
                    self.save()
            case Outcome.REFUSED if queued and current.stopping:
                self._end(current, Interrupted(), None)
            case Outcome.REFUSED if queued:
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

    async def _mind(self, current: Assignment, view: View, condition: Condition) -> Condition:
        if self.must_stop():
            return await self._interrupt(current, view, condition)
        asking = condition.state is PaneState.BLOCKED and not condition.at_rest
        unreceipted = current.turn.state is TaskState.SENT and not asking and not _is_writing(view)
        if self.agent.has_held("receipt", unreceipted, RECEIPT_SECONDS):
            if condition.at_rest:
                self._end(current, Interrupted(_NO_RECEIPT), view)
                self._wake(0)
            return Condition(PaneState.UNKNOWN, _NO_RECEIPT)
        if condition.at_rest:
            return BUSY
        return self._silence.possible_hang(view, working=condition == BUSY) or condition

    async def _interrupt(self, current: Assignment, view: View, condition: Condition) -> Condition:
        if _is_writing(view):
            await self._host.abort()
        # A program that reads a plain terminal may already hold the start of the text.
        begun = _is_writing(view) and self.agent.reads_transcript
        if (
            begun or current.turn.state is not TaskState.QUEUED
        ) and "interrupted" not in self._memory:
            # Noted first, so that what the interrupt leads to is never taken for an answer.
            self._memory["interrupted"] = True
            self.save()
            if await self.agent.interrupt(view):
                self.agent.has_held("stopping", False, 0)
                self._wake(0)
            else:
                del self._memory["interrupted"]
        elif condition.at_rest and current.turn.state is TaskState.SENT:
            self._end(current, Interrupted(), view)
            self._wake(0)
            return BUSY
        if self.agent.has_held("stopping", True, INTERRUPT_SECONDS):
            self.was_ended = True
            await self._host.end_agent()
        return Condition(PaneState.BUSY, "its task is being stopped")

    async def _between_tasks(self, view: View, condition: Condition) -> Condition:
        if view.untouched_for < HANDS_OFF_SECONDS:
            self._wake(HANDS_OFF_SECONDS - view.untouched_for)
            return self._hold.condition(view) or condition
        # If the human has typed since the delivery, what is in the box may be theirs.
        leftover = view.letters == self._memory.get("letters") and self._memory.get("leftover")
        if leftover and condition == DRAFT and await self.agent.clear_leftover(leftover, view):
            self._memory.pop("forget", None)  # the agent handed it back
            return BUSY
        if condition == DRAFT:
            return condition
        if unwanted := self._memory.get("forget"):
            await self.agent.forget(unwanted, view)
            del self._memory["forget"]
            self._memory |= {"leftover": unwanted, "letters": view.letters}
            self._wake(0)
            return self._hold.condition(view) or BUSY
        if held := self._hold.condition(view):
            return held
        if not (turn := self._steward.next_turn()):
            return self._steward.condition() or condition
        await self._deliver(turn, view)
        return BUSY

    async def _deliver(self, waiting: Turn, view: View) -> None:
        conversation = self._memory.get("conversation")
        if "conversation" in self._memory and self._steward.starts_afresh(waiting, conversation):
            if await self.agent.start_over(view):
                del self._memory["conversation"]
                self._wake(0)
            return
        self._memory.pop("leftover", None)
        self._memory["letters"] = view.letters
        self.agent.trim_log()
        attempt = f"{waiting.task}.{new_id()}"
        with self._ledger.transaction():
            recalled = conversation if self.agent.converses else None
            if not (turn := self._steward.worded(waiting, recalled)):
                self._wake(0)
                return
            keystrokes = self.agent.keystrokes(self._begin(turn, attempt).task)
            self.save()
        await self._host.deliver(keystrokes, view, attempt)


def _is_writing(view: View) -> bool:
    return bool(view.delivery and view.delivery.outcome == Outcome.WRITING)
