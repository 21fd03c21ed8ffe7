"""The end of a shift: its processes, its tasks and its files."""

import json
import os
import shutil
from dataclasses import replace

from cockpit import processes
from cockpit.core.paths import Paths
from cockpit.core.states import PaneState, TaskState
from cockpit.ledger import Ledger
from cockpit.mux import HEADLESS, open_mux


def end_processes(paths: Paths, mux: str) -> None:
    own = processes.owned(paths)
    hosts = processes.find(lambda process: _is_host(process.cmdline(), paths))
    processes.end([*own, *hosts])
    open_mux(mux, paths).close()
    processes.end(processes.owned(paths))  # what they started on their way out


def end_leftovers(paths: Paths) -> None:
    """End what is left of a shift that cannot be taken over."""
    saved = json.loads(paths.shift.read_bytes()) if paths.shift.exists() else None
    if saved:
        os.environ["PATH"] = saved["env"].get("PATH", os.defpath)
    end_processes(paths, saved["plan"]["mux"] if saved else HEADLESS)
    paths.shift.unlink(missing_ok=True)


def has_hosts(paths: Paths) -> bool:
    return bool(processes.find(lambda process: _is_host(process.cmdline(), paths)))


def _is_host(command: list[str], paths: Paths) -> bool:
    return command[-4:-3] == ["cockpit.pane"] and command[-1].startswith(f"{paths.runtime}/")


def end_tasks(ledger: Ledger) -> None:
    with ledger.transaction():
        for run_id in ledger.open_runs():
            ledger.end_run(run_id, TaskState.INTERRUPTED, error="the cockpit went down")
        for task in ledger.open_tasks():
            state = TaskState.INTERRUPTED if task.started else TaskState.CANCELLED
            ledger.move(task, state, error="the cockpit went down")


def close_shift(paths: Paths, ledger: Ledger) -> None:
    with ledger.transaction():
        for pane in ledger.panes(ledger.shift().id):
            if pane.state is not PaneState.DEAD:
                ledger.save_pane(replace(pane, state=PaneState.DEAD, reason=None))
        ledger.close_shift()
    if paths.choice.exists():
        paths.choice.replace(paths.last_choice)
    for folder in (paths.state / "panes", paths.accounts):
        shutil.rmtree(folder, ignore_errors=True)
