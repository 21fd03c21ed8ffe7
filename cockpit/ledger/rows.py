"""What the ledger has besides tasks, turns and panes."""

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True)
class Shift:
    id: int
    started: float
    ended: float | None
    lost: float | None
    """Its last sign of life, if it then stopped without `down` and has not been brought back."""
    outage: float
    """The seconds for which it lay like that before it was brought back."""


class Tally(NamedTuple):
    """How many of a shift's tasks are alike in these."""

    sender: str
    place: str
    """The pane, or the pool while no member has taken them."""
    state: str
    verdict: str | None
    tasks: int


class Bill(NamedTuple):
    """The sum of requests that are alike."""

    pane: str
    model: str
    source: str
    at: float
    """Of the last one."""
    requests: int
    tokens_in: int
    tokens_out: int
    cost_usd: float | None


@dataclass(frozen=True)
class Event:
    at: float
    kind: str
    """Such as `task.done` or `pane.idle`."""
    pane: str | None = None
    task: str | None = None
    detail: str | None = None
    number: int = 0
    """Grows with each event of the ledger."""


@dataclass(frozen=True)
class Usage:
    """One request to a model. Its cost is None if the model's price is not known."""

    at: float
    pane: str
    model: str
    tokens_in: int
    tokens_out: int
    cost_usd: float | None
    source: str = "proxy"
    """Or `agent`: a whole turn, by the agent's own records."""
