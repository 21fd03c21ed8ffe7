"""What is done to a pane's agent: it is given the next turn, watched, and interrupted."""

import time
from collections import Counter

from cockpit.agents.base import Agent, Launch, Seat
from cockpit.agents.signals import BUSY, DRAFT, IDLE, Condition, Interrupted
from cockpit.core.records import Turn, new_id
from cockpit.core.states import PaneState, TaskState
from cockpit.dispatch.silence import Silence
from cockpit.dispatch.steward import Steward
from cockpit.dispatch.tracker import Tracker
from cockpit.ledger import Assignment, Ledger
from cockpit.pane.view import DeliveryState, Keystrokes, View

HANDS_OFF_SECONDS = 0.5
"""After the human's last key: their prompt may be on its way, or their next word."""
RECEIPT_SECONDS = 20
INTERRUPT_SECONDS = 8

_FORGET_TRIES = 3
_NO_RECEIPT = "the agent gave no receipt for the task; its hooks or logs may be switched off"


class Turns(Tracker):
    def __init__(self, ledger: Ledger, adapter: type[Agent], seat: Seat, steward: Steward) -> None:
        super().__init__(ledger, adapter, seat, steward)
        self._silence = Silence(self.agent)
        self._failed_forgets = Counter[str]()
        self.was_ended = False
        """Whether the agent was ended for ignoring an interrupt."""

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

    def must_stop(self) -> bool:
        """Whether the task has been cancelled, or has run out of time."""
        current, timeout = self.current, self._plan.timeout
        if current and timeout and current.turn.attempt and not current.stopping:
            if (left := (current.turn.started or 0) + timeout - current.spent - time.time()) > 0:
                self._wake(left)
            else:
                self._ledger.ask_to_stop(current.task, TaskState.FAILED)
        return bool(self.current and self.current.stopping)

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
        if _is_writing(view) or (view.delivery and view.delivery.lingers):
            await self._host.abort()  # one that lingers might press Enter again
        # A program that reads a plain terminal may already hold the start of the text.
        begun = _is_writing(view) and self.agent.reads_transcript
        if (
            begun or current.turn.state is not TaskState.QUEUED
        ) and "interrupted" not in self._memory:
            # Noted first, so that what the interrupt leads to is never taken for an answer.
            self._memory["interrupted"] = True
            self.save()
            if await self.agent.interrupt(view):
                self.agent.reset_timer("stopping")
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
            await self._forget(unwanted, view)
            return self._hold.condition(view) or BUSY
        if held := self._hold.condition(view):
            return held
        if not (turn := self._steward.next_turn()):
            return self._steward.condition() or condition
        await self._deliver(turn, view)
        return BUSY

    async def _forget(self, task_id: str, view: View) -> None:
        is_out = await self.agent.forget(task_id, view)
        if not is_out and (await self._host.look()).keys == view.keys:  # no human was in the way
            self._failed_forgets[task_id] += 1
        if is_stuck := self._failed_forgets[task_id] >= _FORGET_TRIES:
            self._hold.for_the_human(f"task {task_id} is still in the conversation", view)
        if is_out or is_stuck:
            del self._memory["forget"]
        self._memory |= {"leftover": task_id, "letters": view.letters}
        self._wake(0)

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

        def assign() -> Keystrokes | None:
            recalled = conversation if self.agent.converses else None
            if not (turn := self._steward.worded(waiting, recalled)):
                return None
            keystrokes = self.agent.keystrokes(self._begin(turn, attempt).task)
            self.save()
            return keystrokes

        with self._ledger.reserved(waiting):
            keystrokes = await self._ledger.group.run(assign)
        if keystrokes:
            await self._host.deliver(keystrokes, view, attempt)
        else:
            self._wake(0)


def _is_writing(view: View) -> bool:
    return bool(view.delivery and view.delivery.outcome == DeliveryState.WRITING)
