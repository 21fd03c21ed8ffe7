"""What cockpit reports about tasks, panes and models."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from cockpit.core.states import PaneState, StepState, TaskState, TurnKind
from cockpit.core.wire import Json as Json

HUMAN = "human"
COCKPIT = "cockpit"
"""The sender of a task that only brings an orchestrator its results."""
OBSERVER = "cockpit:observer"
"""The sender of a task that asks about a shift: for its narrative, or for a retro."""
REPLY = "reply"
"""What a question to the human expects: any text of their own."""
PANE_VARIABLE = "COCKPIT_PANE"
"""Names the pane to whatever runs in it."""
CALLER_VARIABLE = "COCKPIT_CALLER"
"""The pane's token. Codex keeps variables named like a token from its commands."""
_ID_LETTERS = "abcdefghjkmnpqrstuvwxyz23456789"


def new_id() -> str:
    return "".join(_ID_LETTERS[byte % len(_ID_LETTERS)] for byte in os.urandom(8))


def new_run_id() -> str:
    return f"run-{new_id()[:6]}"


def is_run(some_id: str) -> bool:
    return some_id.startswith("run-")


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
    note: str | None = None
    """Why the verdict is what it is."""
    # The next four are the agent's own words, as `Claim` has them.
    evidence: str | None = None
    open_points: str | None = None
    found: str | None = None
    lesson: str | None = None
    read: list[str] | None = None
    """The files that its tool hooks have seen it read."""
    parent: str | None = None
    continues: str | None = None
    # Only a flow sets the next six.
    title: str | None = None
    fresh: bool = False
    """Whether it starts with an empty conversation."""
    onto: str | None = None
    """The branch that it starts from."""
    writes: list[str] | None = None
    """Patterns for all that it may change."""
    confined: bool = False
    """See `Role.confined`."""
    redacts: list[str] | None = None
    """See `Role.redacts`."""
    conflicts: list[str] | None = None
    """The files in which it was given conflicts to resolve."""
    branch: str | None = None
    base: str | None = None
    commit: str | None = None
    """Its work is the difference from `base`; None while it has changed nothing. With a `branch`
    both are commits on that. Without, they are parentless snapshots of the user's checkout."""
    landed: str | None = None
    """`merged` or `discarded`."""
    check: str | None = None
    """The command that it was sent with, in place of the layout's."""
    check_result: str | None = None
    repairs: int = 0
    escalations: int = 0
    tokens_in: int | None = None
    tokens_out: int | None = None
    cost_usd: float | None = None
    tokens_from: str | None = None
    """`proxy`, or `agent` if they come from the agent's own records."""
    images: Sequence[str] = ()
    """Private copies of what was attached, kept until the shift is over."""

    def not_over(self, first: str = "wait") -> str:
        return f"Task {self.id} is still {self.state}. First: cockpit {first} {self.id}"

    @property
    def place(self) -> str:
        """The pane that has it, or else the pool that it waits for."""
        return self.pane or self.target

    @property
    def work(self) -> str | None:
        """`merged`, `discarded` or `unmerged`, if it has made any on a branch."""
        return self.landed or ("unmerged" if self.branch and self.commit else None)

    @property
    def how_to_retry(self) -> str:
        return f"Send it again: cockpit retry {self.sender if is_run(self.sender) else self.id}"

    @property
    def subject(self) -> str:
        """What to list it by."""
        return self.title or self.text

    def to_json(self) -> Json:
        data = dict(vars(self))
        data["from"] = data.pop("sender")
        return data

    @classmethod
    def from_json(cls, data: Json) -> Self:
        fields: Json = {"sender" if key == "from" else key: value for key, value in data.items()}
        return cls(**{**fields, "state": TaskState(data["state"])})


@dataclass(frozen=True)
class Turn:
    """One prompt to one agent, and its answer. A task has one, or several in a row."""

    number: int
    task: str
    kind: TurnKind
    target: str
    pane: str | None
    state: TaskState
    """`done` says only that the agent answered."""
    attempt: str | None
    """Names the delivery. None before that, and if the human typed the prompt."""
    started: float | None
    ended: float | None
    text: str | None
    """None where it is the task's own."""
    answer: str | None
    error: str | None
    again: bool
    """Whether it ended by its provider's fault, and is to be put again."""
    saved: bool
    """Whether what it changed has been committed."""


@dataclass(frozen=True)
class Branch:
    """Work that has been neither merged nor discarded."""

    name: str
    pane: str
    onto: str | None
    """The user's branch that it started from."""
    head: str
    """The last commit that cockpit made or accepted."""


@dataclass(frozen=True)
class Waiver:
    pane: str
    task: str | None
    """None until the pane's next task begins."""
    reason: str
    paths: list[str]
    note: str


@dataclass(frozen=True)
class StepRecord:
    number: int
    name: str
    state: StepState
    role: str | None
    target: str | None
    """Who was asked: a pane, a pool, a model, `sh` or `human`. None if it only holds steps."""
    task: str | None
    started: float | None
    ended: float | None
    expect: str | None
    """What the human's text must be: one of a flow's `expect`, or `REPLY`."""
    cost_usd: float | None
    """Of a plain model's answer. A task has its own."""
    text: str | None
    result: object
    error: str | None
    exhausted: bool
    """Whether it failed by using up its tries, and not by an accident."""

    @classmethod
    def from_json(cls, data: Json) -> Self:
        typed: Json = {"state": StepState(data["state"]), "exhausted": bool(data["exhausted"])}
        return cls(**data | typed)


@dataclass(frozen=True)
class Run:
    id: str
    shift: int
    flow: str
    state: TaskState
    created: float
    ended: float | None
    goal: str
    result: str | None
    error: str | None
    cost_usd: float | None
    steps: list[StepRecord]

    @property
    def progress(self) -> str:
        """Steps that fan out are counted as they appear."""
        waiting = [step.name for step in self.steps if step.state is StepState.WAITING]
        counted = f"{sum(step.state.final for step in self.steps)} of {len(self.steps)}"
        return f"{counted}; {', '.join(waiting)} waits for you" if waiting else counted

    def to_json(self) -> Json:
        return vars(self) | {"steps": [vars(step) for step in self.steps]}

    @classmethod
    def from_json(cls, data: Json) -> Self:
        steps = [StepRecord.from_json(step) for step in data["steps"]]
        return cls(**{**data, "state": TaskState(data["state"]), "steps": steps})


@dataclass(frozen=True)
class Pane:
    name: str
    agent: str | None
    tab: str
    pool: str | None
    route: str | None
    cwd: str
    role: str | None = None
    duty: str | None = None
    """`delegates` or `reviews`."""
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
