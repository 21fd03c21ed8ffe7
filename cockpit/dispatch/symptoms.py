"""Says why a pane's program has stopped or ended."""

import signal
from collections.abc import Callable

from cockpit import processes
from cockpit.agents.signals import Condition
from cockpit.core.plan import PanePlan
from cockpit.core.records import Pane
from cockpit.core.states import PaneState
from cockpit.pane.view import View

_STALL_SECONDS = 0.5
_LAST_LINES = 6


def halted(view: View, is_free: bool, wake: Callable[[float], None]) -> Condition | None:
    """An agent that `is_free` may be given a task next, so the host's word is not enough."""
    if view.stop_signal:
        cause = signal.Signals(view.stop_signal).name
        cure = "press a key in it" if cause == "SIGTSTP" else f"kill -CONT {view.pid}"
        return Condition(PaneState.STOPPED, f"suspended by {cause}; to go on, {cure}")
    if view.fault:
        return Condition(PaneState.UNKNOWN, view.fault)
    if is_free and (reason := _frozen(view.pid)):
        wake(_STALL_SECONDS)  # nor will an event tell when it goes on
        return Condition(PaneState.STOPPED, reason)
    return None


def silently_suspended(pane: Pane) -> str | None:
    """What has happened since the pane was last looked at, with no event to tell of it."""
    if pane.host_pid and processes.is_stopped(pane.host_pid):
        return f"its host is suspended; to go on, kill -CONT {pane.host_pid}"
    return None if pane.state is PaneState.STOPPED else _frozen(pane.pid)


def _frozen(pid: int | None) -> str | None:
    """The system does not report the stop of a process that was just starting a child."""
    if pid and processes.is_stopped(pid):
        return f"it is frozen; to go on, kill -CONT -- -{pid}"
    return None


def stalled(
    view: View, condition: Condition, at_work_for: float, wake: Callable[[float], None]
) -> Condition | None:
    """No event tells of a stopped process that is not the host's own child, and looking is slow."""
    if condition.state not in (PaneState.STARTING, PaneState.BUSY) or not view.pid:
        return None
    silent_for = min(view.silent_for, at_work_for)
    wake(max(_STALL_SECONDS, min(silent_for / 10, 5)))
    if silent_for < _STALL_SECONDS or not (child := processes.stopped_child(view.pid)):
        return None
    name, in_background = child
    reason = f"{name} is suspended"
    if in_background:
        reason += (
            " by SIGTTIN or SIGTTOU: it was put in the background and cannot use the terminal."
            " If `timeout` wraps it, write `timeout --foreground`"
        )
    return Condition(PaneState.STOPPED, reason)


def cause_of_death(view: View, program: str, was_ended: bool) -> str:
    if view.exit_code is None:
        return "the pane was closed, or its host was killed"
    if was_ended:
        return f"{program} ignored the interrupt, and was ended"
    if view.exit_code < 0:
        return f"{program} was ended by signal {-view.exit_code}"
    return f"{program} exited with {view.exit_code}"


def last_words(pane: PanePlan, screen: str) -> str:
    """Not those of the human's shell: agents read the status too."""
    shown = filter(None, screen.split("\n")) if pane.agent or pane.command else ()
    return "".join(f"\n  | {line}" for line in [*shown][-_LAST_LINES:])
