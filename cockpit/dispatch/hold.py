"""Keeps a pane's queue waiting after its provider has refused it."""

import time
from dataclasses import dataclass
from typing import Self

from cockpit.agents.signals import Condition, Failed, Limited
from cockpit.core.states import PaneState
from cockpit.core.text import headline
from cockpit.pane.view import View

_SHORTEST, _FIRST_GUESS, _LONGEST_GUESS = 1, 60, 900


@dataclass(frozen=True)
class Hold:
    """Ends at `until`, or when the human presses Enter in the pane."""

    error: str
    enters: int
    until: float | None = None

    @classmethod
    def after(cls, refusal: Failed | Limited, error: str, view: View, in_a_row: int) -> Self:
        if isinstance(refusal, Failed):
            return cls(error, view.enters)
        now = time.time()
        guess = now + min(_FIRST_GUESS * 2**in_a_row, _LONGEST_GUESS)
        soonest = now + min(_SHORTEST * 2**in_a_row, _LONGEST_GUESS)
        return cls(error, view.enters, max(refusal.resets_at or guess, soonest))

    def is_over(self, view: View) -> bool:
        return view.enters != self.enters or (self.until is not None and time.time() >= self.until)

    @property
    def condition(self) -> Condition:
        error = headline(self.error, 200)
        if self.until is None:
            return Condition(PaneState.BLOCKED, f"{error} (put it right, then press Enter there)")
        clock = time.strftime("%H:%M:%S", time.localtime(self.until))
        return Condition(PaneState.LIMITED, f"until {clock}: {error}")
