"""What cockpit reports about tasks, panes and models."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

from cockpit.core.states import PaneState, TaskState

Json = dict[str, Any]

HUMAN = "human"
PANE_VARIABLE = "COCKPIT_PANE"
"""Names the pane to whatever runs in it."""
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def new_id() -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(8))


@dataclass(frozen=True)
class Task:
    id: str
    shift: int
    target: str
    """The pane or pool that it was sent to."""
    pane: str | None
    """None while it waits for a member of its pool."""
    sender: str
    state: TaskState
    text: str
    created: float
    started: float | None = None
    ended: float | None = None
    answer: str | None = None
    error: str | None = None
    verdict: str | None = None
    parent: str | None = None
    branch: str | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None
    tokens_from: str | None = None
    """`proxy`, or `agent` if they come from the agent's own records."""
    images: Sequence[str] = ()
    """Private copies of what was attached, kept until the shift is over."""

    def to_json(self) -> Json:
        return {"from" if key == "sender" else key: value for key, value in vars(self).items()}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        fields: Json = {"sender" if key == "from" else key: value for key, value in data.items()}
        return cls(**{**fields, "state": TaskState(data["state"])})


@dataclass(frozen=True)
class Pane:
    name: str
    agent: str | None
    tab: str
    pool: str | None
    route: str | None
    cwd: str
    state: PaneState = PaneState.STARTING
    reason: str | None = None
    task: str | None = None
    queued: int = 0
    pid: int | None = None
    host_pid: int | None = None
    exit_code: int | None = None

    def to_json(self) -> Json:
        return dict(vars(self))

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**{**data, "state": PaneState(data["state"])})


@dataclass(frozen=True)
class Status:
    shift: int
    root: str
    mux: str
    supervisor_pid: int
    proxy_url: str | None
    panes: list[Pane]

    def to_json(self) -> Json:
        return vars(self) | {"panes": [pane.to_json() for pane in self.panes]}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**{**data, "panes": [Pane.from_json(pane) for pane in data["panes"]]})
