"""The life of one pane: starts its agent, looks at it after each event, and says how it is."""

import asyncio
import logging
import shutil
import signal
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cockpit.agents import agent_class
from cockpit.agents.base import Launch, Seat
from cockpit.agents.signals import IDLE, STARTING, Condition
from cockpit.core import bell
from cockpit.core.errors import BadInput, CockpitError
from cockpit.core.records import Pane
from cockpit.core.states import PaneState, TaskState
from cockpit.core.text import printable, span
from cockpit.dispatch import symptoms
from cockpit.dispatch.steward import Steward
from cockpit.dispatch.turns import Turns
from cockpit.ledger import Ledger
from cockpit.mux import MUX_VARIABLES
from cockpit.pane.link import HostGone, HostLink
from cockpit.pane.view import Program, View

_HOST_SECONDS = 30
_RESTART_DELAYS = (0.5, 1, 2, 4)
_STEADY_SECONDS = 60
_REDRAW_SECONDS = 1
_RETRY_SECONDS = 1
_LABEL_SECONDS = 0.05
"""A state that passes within this is not worth a new title."""

log = logging.getLogger(__name__)


class PaneRunner:
    def __init__(
        self,
        seat_at: Callable[[HostLink, Callable[[float], None]], Seat],
        socket: Path,
        status: Pane,
        ledger: Ledger,
        steward: Steward,
        obstacle: Callable[[], Condition | None],
    ) -> None:
        """`obstacle` says what, outside the pane, keeps it from taking tasks."""
        self.status = status
        self.on_change: Callable[[], None] = lambda: None
        self.host = HostLink(socket, self.wake, watch_screen=bool(status.agent))
        self.has_looked = asyncio.Event()
        self.obstacle = obstacle
        self.steward = steward
        steward.wake = self.wake
        self._ledger = ledger
        self._seat_at, self._seat = seat_at, seat_at(self.host, self.wake)
        self.plan = self._seat.plan
        self._woken = asyncio.Event()
        self._alarm: asyncio.TimerHandle | None = None
        self._start_at: float | None = None
        """When the agent is to be started, if it is."""
        self._spawned_at = time.monotonic()
        self._failures = 0
        self._replacing = False
        self._label: tuple[int, str] | None = None
        self._changed_at = self._rested_at = 0.0
        self.turns = self._load_turns()
        bell.listen(self._seat.bell, self.wake)

    @property
    def task(self) -> str | None:
        current = self.turns and self.turns.current
        return current.task.id if current else self.steward.task

    def wake(self, delay: float = 0) -> None:
        """Have the pane looked at. Each look must ask again for whatever alarm it still needs."""
        loop = asyncio.get_running_loop()
        if delay <= 0:
            self._woken.set()
        elif not self._alarm or self._alarm.when() > loop.time() + delay:
            if self._alarm:
                self._alarm.cancel()
            self._alarm = loop.call_later(delay, self._woken.set)

    def start(self, *, replacing: bool = False) -> None:
        """Start the agent as soon as there is a host. `replacing` ends one that still runs."""
        self._failures, self._replacing = 0, replacing
        self._start_at = time.monotonic()
        self._publish(STARTING)
        self.wake()

    def fresh_status(self, queued: int) -> Pane:
        if reason := symptoms.silently_suspended(self.status):
            return replace(self.status, state=PaneState.STOPPED, reason=reason, queued=queued)
        return replace(self.status, queued=queued) if queued else self.status

    def give_up(self, reason: str) -> None:
        self._start_at = None
        self._publish(Condition(PaneState.DEAD, reason))

    async def run(self) -> None:
        while True:
            self._woken.clear()
            if self._alarm:
                self._alarm.cancel()
                self._alarm = None
            try:
                await self._step()
            except Exception as error:  # noqa: BLE001 - one pane's fault must not stop the others
                await self._recover(error)
            self.has_looked.set()
            await self._woken.wait()

    async def _step(self) -> None:
        try:
            await self.host.connect()
            view = await self.host.look()
            condition = await self._assess(view)
            asked_meanwhile = (
                self._start_at is not None and condition.state is not PaneState.STARTING
            )
            self._publish(STARTING if asked_meanwhile else condition, view)
            await self._show_state(view)
        except HostGone as gone:
            await self._lose_host(str(gone))
        if self.turns and not self.turns.current and self.status.state is not PaneState.IDLE:
            self.steward.condition()  # a turn is settled whatever has become of its agent

    async def _recover(self, error: Exception) -> None:
        """Say what went wrong, and start over from what the ledger has."""
        if self.status.reason != (reason := self._ledger.redact(str(error) or repr(error))):
            log.error("pane %s failed", self.plan.name, exc_info=error)
        self.status = replace(self.status, state=PaneState.UNKNOWN, reason=reason)
        self.on_change()
        self.has_looked.set()
        while True:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(CockpitError):
                self.turns = self._load_turns()
                self.steward.return_claims()
                break
        self.wake()

    async def _assess(self, view: View) -> Condition:
        if view.pid is not None and self.turns:
            await self.turns.catch_up(view)
        if view.pid is None or view.exit_code is not None:
            return await self._without_agent(view)
        if self._start_at is not None and self._replacing:
            await self.host.end_agent()
            return STARTING
        self._start_at = None
        if (view.stop_signal or view.fault) and self.turns and self.turns.must_stop():
            await (self.host.end_agent() if view.fault else self.host.resume_agent())
        is_free = bool(self.turns and not self.turns.current)
        if halt := symptoms.halted(view, is_free, self.wake):
            self.steward.let_go()
            return halt
        if not self.turns:
            return IDLE
        condition = await self.turns.advance(view, self.obstacle())
        if self.status.state is PaneState.IDLE:
            self._rested_at = time.monotonic()
        stalled = symptoms.stalled(view, condition, time.monotonic() - self._rested_at, self.wake)
        return stalled or self._doubt(self.turns, condition)

    def _doubt(self, turns: Turns, condition: Condition) -> Condition:
        """A screen that is half drawn is not yet `unknown`; one that never gets ready is."""
        agent, unknown = turns.agent, condition.state is PaneState.UNKNOWN
        if agent.has_held("starting", condition == STARTING, agent.start_seconds):
            waited = span(agent.start_seconds)
            return Condition(PaneState.UNKNOWN, f"no prompt that cockpit knows after {waited}")
        if not agent.has_held("unknown", unknown, _REDRAW_SECONDS) and unknown:
            return Condition(self.status.state, self.status.reason)
        return condition

    async def _without_agent(self, view: View) -> Condition:
        was_ended = bool(self.turns and self.turns.was_ended)
        cause = symptoms.cause_of_death(view, self.plan.agent or "the shell", was_ended)
        if self.turns:
            self.turns.lose_agent(f"the agent was lost: {cause}")
        if self._start_at is None and self.status.state is not PaneState.DEAD:
            last_lines = symptoms.last_words(self.plan, self._ledger.redact(view.text))
            self._publish(
                Condition(PaneState.DEAD, cause + last_lines + self._plan_restart(view)), view
            )
            if self._start_at is None:
                await self.host.notice(f"{cause}. Start it again: cockpit restart {self.plan.name}")
        if self._start_at is None:
            return Condition(PaneState.DEAD, self.status.reason)
        if (delay := self._start_at - time.monotonic()) > 0:
            self.wake(delay)
            return Condition(PaneState.STARTING, f"{cause}; it will be started again")
        try:
            return self.steward.open() or await self._spawn()
        except BadInput as error:
            return await self._cannot_start(str(error))

    def _plan_restart(self, view: View) -> str:
        """Apply `restart: on-failure`, and return what to add to the cause of death."""
        if self.plan.restart != "on-failure" or not view.exit_code:
            return ""
        if time.monotonic() - self._spawned_at > _STEADY_SECONDS:
            self._failures = 0
        if self._failures == len(_RESTART_DELAYS):
            return f"\nCockpit gave up after {self._failures} restarts."
        self._start_at = time.monotonic() + _RESTART_DELAYS[self._failures]
        self._failures += 1
        return ""

    async def _spawn(self) -> Condition:
        self._start_at, self._spawned_at = None, time.monotonic()
        if self.turns and (seat := self._seat_at(self.host, self.wake)) != self._seat:
            self.turns.save()
            self._seat = seat  # its role has been read again
            self.turns = self._load_turns()
        plan, env = self.plan, self._seat.env
        self._seat.files.mkdir(mode=0o700, parents=True, exist_ok=True)
        launch = Launch([*(plan.command or [env.get("SHELL", "/bin/sh")]), *plan.args])
        program = launch.argv[0]
        if self.turns:
            program = self.turns.agent.command[0]
        if "/" not in program and not shutil.which(program, path=env.get("PATH")):
            raise BadInput(f"{program} is not installed, or not on PATH")
        if self.turns:
            launch = await self.turns.launch()
            self.turns = self._load_turns()
        env = await self.steward.environment(env)
        run = Program(launch.argv, env | launch.env, plan.cwd)
        if agent := self.turns and self.turns.agent:
            run = replace(run, record=agent.reads_transcript, narrowest=agent.narrowest)
        else:  # only the human's own shell may know the multiplexer: with that, one can open panes
            run = replace(run, inherit=MUX_VARIABLES)
        await self.host.spawn(run)
        self.wake()
        return STARTING

    async def _cannot_start(self, reason: str) -> Condition:
        self._start_at = None
        await self.host.notice(f"{printable(reason)}\nThen: cockpit restart {self.plan.name}")
        return Condition(PaneState.DEAD, reason)

    async def _lose_host(self, cause: str) -> None:
        if self.turns:
            if self.turns.current and self.turns.current.turn.state is not TaskState.QUEUED:
                with suppress(HostGone):  # the agent may have finished first
                    await self.turns.catch_up(View(0, 0, exit_code=-signal.SIGHUP))
            self.turns.lose_agent(f"the agent was lost: {cause}")
        if self._start_at is None:
            reason = self.status.reason if self.status.state is PaneState.DEAD else cause
            self.status = replace(self.status, pid=None, host_pid=None)
            self._publish(Condition(PaneState.DEAD, reason))
        elif (left := self._start_at + _HOST_SECONDS - time.monotonic()) > 0:
            self.wake(left)
        else:
            self.give_up("the multiplexer did not start the pane")

    def _publish(self, condition: Condition, view: View | None = None) -> None:
        before = self.status
        reason = condition.reason and self._ledger.redact(printable(condition.reason))
        status = replace(before, state=condition.state, reason=reason, task=self.task)
        if view:
            pid = view.pid if view.exit_code is None else None
            exit_code = view.exit_code if condition.state is PaneState.DEAD else None
            status = replace(status, pid=pid, host_pid=view.host_pid, exit_code=exit_code)
        if status != before:
            if (status.state, status.reason) != (before.state, before.reason):
                self._ledger.save_pane(status)
                self._changed_at = time.monotonic()
            self.status = status
            self.on_change()

    async def _show_state(self, view: View) -> None:
        state = self.status.state
        quiet = state is PaneState.IDLE and not self.plan.agent
        label = view.host_pid, self.plan.name if quiet else f"{self.plan.name} · {state}"
        if label == self._label:
            return
        is_routine = self._label and state in (PaneState.IDLE, PaneState.BUSY)
        if is_routine and (left := self._changed_at + _LABEL_SECONDS - time.monotonic()) > 0:
            self.wake(left)
        else:
            self._label = label
            await self.host.label(label[1])

    def _load_turns(self) -> Turns | None:
        if not self.plan.agent:
            return None
        return Turns(self._ledger, agent_class(self.plan.agent), self._seat, self.steward)
