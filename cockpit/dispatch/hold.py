"""Keeps a pane's queue waiting, mostly after its provider has refused it."""

import time
from collections.abc import Callable

from cockpit.agents.refusals import is_outage
from cockpit.agents.signals import Condition, Failed, Limited
from cockpit.core.records import Turn
from cockpit.core.states import PaneState, TurnKind
from cockpit.core.text import headline
from cockpit.dispatch.memory import Held, Memory
from cockpit.pane.view import View

OUTAGE_TRIES = 5

_SHORTEST, _FIRST_GUESS, _LONGEST_GUESS = 1, 60, 900


class Hold:
    """Ends at a set time, or when the human presses Enter in the pane."""

    def __init__(self, memory: Memory, wake: Callable[[float], None]) -> None:
        self._memory, self._wake = memory, wake

    def after(self, refusal: Failed | Limited, turn: Turn, view: View | None) -> bool:
        """Returns whether the turn is put again: a task that is under way outlasts an outage."""
        in_a_row, under_way = self._memory.get("refusals", 0), turn.kind is not TurnKind.TASK
        if isinstance(refusal, Limited):
            until, again = _end_of(refusal.resets_at, in_a_row), turn.attempt is not None
        elif refusal.needs_human:
            until, again = None, under_way
        elif under_way and is_outage(refusal.error) and in_a_row < OUTAGE_TRIES:
            until, again = _end_of(time.time(), in_a_row), True
        else:
            return False
        if view:
            held = Held(error=headline(refusal.error, 200), enters=view.enters, until=until)
            self._memory |= {"hold": held, "refusals": in_a_row + 1}
        return again

    def for_the_human(self, problem: str, view: View) -> None:
        self._memory["hold"] = Held(error=problem, enters=view.enters, until=None)

    def condition(self, view: View) -> Condition | None:
        if not (held := self._memory.get("hold")):
            return None
        error, until = held["error"], held["until"]
        if view.enters != held["enters"] or (until and time.time() >= until):
            self.lift()
            return None
        if until is None:
            return Condition(PaneState.BLOCKED, f"{error} (put it right, then press Enter there)")
        self._wake(until - time.time())
        clock = time.strftime("%H:%M:%S", time.localtime(until))
        return Condition(PaneState.LIMITED, f"until {clock}: {error}")

    def lift(self) -> None:
        self._memory.pop("hold", None)

    def note_answer(self) -> None:
        self._memory.pop("refusals", None)


def _end_of(resets_at: float | None, in_a_row: int) -> float:
    now, factor = time.time(), 1 << min(in_a_row, 10)
    guess = now + min(_FIRST_GUESS * factor, _LONGEST_GUESS)
    return max(resets_at or guess, now + min(_SHORTEST * factor, _LONGEST_GUESS))
