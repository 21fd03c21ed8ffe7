"""Finds and ends the processes that cockpit started, and no others."""

import os
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from cockpit.core.paths import Paths

OWNER = "COCKPIT_OWNER"
"""Marks agents and the proxy. Their children inherit it, even those that detach."""

_GRACE_SECONDS = 3
_POLL_SECONDS = 0.003
"""Nothing portable tells of the end of a process that is not one's own child."""


def owner_mark(paths: Paths) -> dict[str, str]:
    return {OWNER: paths.runtime.name}


def find(wanted: Callable[[psutil.Process], bool]) -> list[psutil.Process]:
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid() and wanted(process):
                found.append(process)
    return found


def owned(paths: Paths) -> list[psutil.Process]:
    """What carries this cockpit's mark, and its children that have dropped the mark."""
    marked = find(lambda process: process.environ().get(OWNER) == paths.runtime.name)
    if not marked:
        return []
    family, shared = set(marked), set[psutil.Process]()
    descendants = _family_tree()
    for process in marked:
        with suppress(psutil.Error):
            family.update(children := descendants(process))
            if _serves_terminals(process, children):
                shared.update([process, *children])
    return [process for process in family - shared if process.pid != os.getpid()]


def _family_tree() -> Callable[[psutil.Process], list[psutil.Process]]:
    """psutil's own `children` would read every process again for each one that it is asked of."""
    children = defaultdict(list)
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            children[process.ppid()].append(process)

    def descendants(process: psutil.Process) -> list[psutil.Process]:
        found = [*children[process.pid]]
        for child in found:
            found += children[child.pid]
        return found

    return descendants


def _serves_terminals(process: psutil.Process, children: list[psutil.Process]) -> bool:
    """A daemon such as a tmux server: an agent started it, but the user may be working in it."""
    if process.terminal() or not any(child.terminal() for child in children):
        return False
    return not ((parent := process.parent()) and parent.terminal())


def end(processes: Sequence[psutil.Process]) -> None:
    """Ask, then insist. psutil never signals another process that has been given the same id."""
    for ask in (psutil.Process.terminate, psutil.Process.resume):
        for process in processes:
            with suppress(psutil.Error):
                ask(process)
    for process in (survivors := _wait(processes)):
        with suppress(psutil.Error):
            process.kill()
    _wait(survivors)


def _wait(processes: Sequence[psutil.Process]) -> list[psutil.Process]:
    """Those that outlive the grace. psutil would wait on for a zombie that nobody collects."""
    deadline = time.monotonic() + _GRACE_SECONDS
    for process in processes:
        while is_alive(process) and time.monotonic() < deadline:
            time.sleep(_POLL_SECONDS)
    return [*filter(is_alive, processes)]


def is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def is_stopped(pid: int) -> bool:
    with suppress(psutil.Error):
        return psutil.Process(pid).status() == psutil.STATUS_STOPPED
    return False


def stopped_child(pid: int) -> tuple[str, bool] | None:
    """The name of a stopped process under `pid`, and whether it is in another process group."""
    with suppress(psutil.Error, ProcessLookupError):
        for child in psutil.Process(pid).children(recursive=True):
            if child.status() == psutil.STATUS_STOPPED and os.getsid(child.pid) == os.getsid(pid):
                return child.name(), os.getpgid(child.pid) != pid
    return None
