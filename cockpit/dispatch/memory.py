"""What a pane keeps in the ledger, so that it can carry on after the supervisor's restart."""

from typing import TypedDict

from cockpit.core.records import Json


class Held(TypedDict):
    error: str
    enters: int
    """How often the human had pressed Enter by then."""
    until: float | None
    """None if it waits for the human."""


class Memory(TypedDict, total=False):
    agent: Json
    """The adapter's own."""
    conversation: str | None
    """The task that was last done in it. None if another has begun since; absent if it is empty."""
    forget: str
    """A task that is still to be taken out of the conversation."""
    leftover: str
    """A task whose text may still be in the input box."""
    letters: int
    """How many the human had typed when cockpit last wrote there."""
    interrupted: bool
    """Present once the turn in hand has been sent its interrupt."""
    hold: Held
    """Why the queue waits."""
    refusals: int
    """How often in a row its provider has refused."""
    gate: int
    """How far the gate's log has been read."""
