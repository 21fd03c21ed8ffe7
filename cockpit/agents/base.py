"""What every adapter provides, and what it is given."""

import shlex
import time
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from cockpit.agents import envelope
from cockpit.agents.signals import Condition, Signal
from cockpit.core.appendlog import AppendLog
from cockpit.core.bell import report_command
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan
from cockpit.core.records import Json, Task, new_id
from cockpit.pane.link import HostLink
from cockpit.pane.view import DeliveryState, Keystrokes, View
from cockpit.worktrees import top_of

Tokens = tuple[int, int] | None

KEY_VARIABLE = "COCKPIT_PROXY_KEY"
"""For agents that read a route's key from a variable that their settings name."""

_LARGEST_LOG = 1 << 20
_COMMAND_SECONDS = 10


def counted(tokens_in: int, tokens_out: int) -> Tokens:
    """Where an agent has no count, its records say 0."""
    return (tokens_in, tokens_out) if tokens_in or tokens_out else None


@dataclass(frozen=True)
class Route:
    """The way to a model through the proxy."""

    url: str
    key: str
    model: str
    accounted: bool = True
    """False for a proxy that is not cockpit's own, which tells it nothing of tokens."""


@dataclass(frozen=True)
class Seat:
    """An agent's place in the cockpit."""

    plan: PanePlan
    route: Route | None
    """None for an agent on its own login."""
    env: dict[str, str]
    files: Path
    """A private folder, kept until the shift is over."""
    bell: Path
    host: HostLink
    wake: Callable[[float], None]
    """Asks for another look at the pane in so many seconds."""
    briefing: str = ""
    """For its system prompt: its role, and all else that it must know to work here."""
    gate: list[str] = field(default_factory=list)
    """The hook program that decides on its tool calls, if they may have limits."""
    cockpit: list[str] = field(default_factory=list)
    """The MCP server with cockpit's own tools, if it delegates."""

    def gate_line(self, *question: str) -> str:
        """A line of sh that asks the gate. Agents go ahead if a hook ends with any other error."""
        return f"{shlex.join([*self.gate, *question])} || exit 2"

    @property
    def users_cwd(self) -> Path:
        """The folder of the user's own checkout that the pane's `cwd` stands for."""
        cwd = Path(self.plan.cwd)
        if not self.plan.worktree:
            return cwd
        root = Paths.find(cwd).root
        return (top_of(root) or root) / cwd.relative_to(self.plan.worktree)


@dataclass(frozen=True)
class Launch:
    argv: list[str]
    env: dict[str, str] = field(default_factory=dict)


class Agent(ABC):
    """Turns one agent's native signals, and its screen, into cockpit's.

    Whenever the screen changes or the bell rings, the pane's loop takes a view, then calls
    `signals` and `condition` with it. An adapter may be thrown away at any moment. The next one
    gets the same `memory`, reads the log on from the last `checkpoint`, and may repeat `Accepted`.
    """

    program: ClassVar[str | None] = None
    """What runs when the layout has no `command`."""
    takes: ClassVar[frozenset[str]] = frozenset({"model", "role"})
    needs: ClassVar[frozenset[str]] = frozenset()
    """The layout keys, of those that not every agent has, that it understands and requires."""
    needs_tools: ClassVar[bool] = True
    """Whether its model must be able to call tools."""
    start_seconds: ClassVar[float] = 45
    """How long it may be `starting` before it is `unknown`."""
    narrowest: ClassVar[int] = 0
    """With fewer columns than this it would crash."""
    reads_transcript: ClassVar[bool] = False
    sees_images: ClassVar[bool] = False
    """Whether it passes a task's `images` on to the model."""
    edits: ClassVar[bool] = True
    """Whether it can change files."""
    converses: ClassVar[bool] = True
    """Whether a turn knows of the turns before it."""
    obeys_text: ClassVar[bool] = False
    """Whether a task may be a program to it, which it runs without asking anyone."""
    has_tool_hooks: ClassVar[bool] = False
    """Whether it puts its tool calls to the seat's `gate`."""
    caches: ClassVar[tuple[str, ...]] = ()
    """Patterns for what it writes into a checkout for itself."""

    def __init__(self, seat: Seat, memory: Json) -> None:
        self.seat = seat
        self.host = seat.host
        self.memory = memory
        """Saved with each signal. It is stored for good, so it holds no text of a task."""
        self.task: Task | None = None
        """The task that cockpit is delivering or has delivered, until it ends."""
        self.log = AppendLog(seat.files / "signals", memory.get("offset", 0))
        self._since: dict[str, float] = {}

    @abstractmethod
    async def launch(self) -> Launch:
        """Write this run's settings. Resume the conversation that `memory` names, if any."""

    @abstractmethod
    def signals(self, view: View) -> AsyncIterator[Signal]:
        """What is new, in order. Each `Accepted` is followed by one ending."""

    @abstractmethod
    async def condition(self, view: View) -> Condition:
        """`IDLE` only if a task can be typed right now."""

    @abstractmethod
    async def interrupt(self, view: View) -> bool:
        """Stop the turn in the agent's own way. False if it must be tried at a later view."""

    def keystrokes(self, task: Task) -> Keystrokes:
        return Keystrokes(envelope.wrap(task))

    def acts_line_by_line(self, task: Task, view: View) -> bool:
        """Whether it sets to work on the task before all of it has been typed."""
        return False

    async def clear_leftover(self, task_id: str, view: View) -> bool:
        """If the draft in `view` is that task's text and nothing else, remove it."""
        return False

    async def forget(self, task_id: str, view: View) -> bool:
        """Keep a task that failed or was cancelled from reaching the model with the next one.

        False if it must be tried again at a later view, as when the human typed meanwhile.
        """
        return True

    async def start_over(self, view: View) -> bool:
        """Begin an empty conversation. False if it must be tried again at a later view."""
        return True

    @classmethod
    def unapplied(cls, plan: PanePlan) -> list[str]:
        """Which of its role's `tools` and `model` have no effect on it."""
        return [key for key in ("tools", "model") if getattr(plan.role, key) is not None]

    def files_read(self) -> list[str]:
        """In the turn whose ending it has just reported, as far as its tool hooks tell."""
        return []

    def tokens(self) -> Tokens | Awaitable[Tokens]:
        """Tokens in (cached ones too) and out of the turn whose ending it has just reported."""
        return None

    @property
    def command(self) -> list[str]:
        return self.seat.plan.command or [self.program or ""]

    async def enter(
        self,
        command: str | Keystrokes,
        view: View,
        is_done: Callable[[View], object] = lambda view: True,
    ) -> bool:
        """Type one of the agent's own commands. False if that failed, or it was never done."""

        def outcome(now: View) -> object:
            return now.delivery and now.delivery.attempt == attempt and now.delivery.outcome

        keystrokes = Keystrokes(command) if isinstance(command, str) else command
        await self.host.deliver(keystrokes, view, attempt := new_id())
        typed = await self.host.until(
            lambda v: outcome(v) != DeliveryState.WRITING, _COMMAND_SECONDS
        )
        if not typed or outcome(typed) != DeliveryState.DELIVERED:
            return False
        return bool(await self.host.until(is_done, _COMMAND_SECONDS))

    def hooks(self) -> Iterator[tuple[int, Json]]:
        """What hooks have added to the log, each with the offset at which it begins."""
        start = self.log.offset
        for hook in self.log.records():
            yield start, hook
            start = self.log.offset

    def checkpoint(self) -> None:
        """Call between turns: nothing before this point of the log is read again."""
        self.memory["offset"] = self.log.offset

    def trim_log(self) -> None:
        self.log.empty_if_over(_LARGEST_LOG)
        self.checkpoint()

    def hook_command(self) -> str:
        """A line of sh that adds its standard input to the log, and wakes the supervisor."""
        return report_command(self.log.path, self.seat.bell)

    def marker(self, state: str, text: str) -> str | None:
        """The first of the layout's plain texts for that state that `text` has."""
        return next((m for m in self.seat.plan.markers.get(state, []) if m in text), None)

    def reset_timer(self, name: str) -> None:
        """`has_held` counts anew for that name."""
        self._since.pop(name, None)

    def has_held(self, name: str, true_now: bool, seconds: float) -> bool:
        """Whether something has been true at every look for `seconds`."""
        if not true_now:
            self.reset_timer(name)
            return False
        left = self._since.setdefault(name, time.monotonic()) + seconds - time.monotonic()
        if left > 0:
            self.seat.wake(left)
        return left <= 0
