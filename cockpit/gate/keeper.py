"""The limits of a pane and its tasks, the file that its hook reads, and what that reports."""

import json
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path

from cockpit.core.appendlog import AppendLog
from cockpit.core.errors import BadInput, Refused
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan
from cockpit.core.records import Task, Waiver
from cockpit.core.text import listing
from cockpit.gate.rules import Rules
from cockpit.ledger import Ledger
from cockpit.worktrees import CACHES, Redaction, prefix_of, top_of

_ANY_FILE = "any/such/file.at-all"


def confinement(targets: list[str] | None) -> str:
    return f"The only network addresses that you may use: {', '.join(targets or []) or 'none'}."


def gate_command(paths: Paths, pane: str) -> list[str]:
    files = Path(__file__).with_name("hook.py"), paths.gate, _rules_file_of(paths, pane)
    return [sys.executable, "-I", "-S", *map(str, files)]


def _rules_file_of(paths: Paths, pane: str) -> Path:
    return paths.pane_files(pane) / "gate.json"


class Keeper:
    def __init__(
        self,
        plan: PanePlan,
        paths: Paths,
        ledger: Ledger,
        free: Sequence[str],
        targets: list[str] | None = None,
    ) -> None:
        """`free` are patterns for the caches that the agent may always write."""
        self._plan, self._paths, self._ledger, self._free = plan, paths, ledger, list(free)
        self._targets = targets
        self.has_hook = plan.writes is not None or plan.role.confined or targets is not None
        self.rules_file = _rules_file_of(paths, plan.name)
        self._reports = self.rules_file.with_suffix(".log")
        self._published: object = None
        self._task: str | None = None
        self._idle: list[str] = []

    @property
    def hook(self) -> list[str]:
        return gate_command(self._paths, self._plan.name)

    @property
    def is_gated(self) -> bool:
        """Whether any `writes` hold for it now."""
        return bool(self.rules(self._task))

    def rules(self, task_id: str | None) -> list[Rules]:
        """The pane's `writes` with its waivers, and the task's. Each must cover what it changes."""
        task = self._find(task_id)
        own = None if self._plan.writes is None else self._patterns(task_id)
        limits = (own, task.writes if task and self._plan.worktree else None)
        return [Rules.parse(self._prefix, lines) for lines in limits if lines is not None]

    def permitted(self, task_id: str | None) -> Callable[[str], bool]:
        rules = self.rules(task_id)
        return lambda path: all(each.cover(path) for each in rules)

    def redaction(self, task_id: str | None) -> Redaction | None:
        task = self._find(task_id)
        lists = (self._plan.role.redacts, task.redacts if task else None)
        if not (rules := [Rules.parse(self._prefix, lines) for lines in lists if lines]):
            return None
        return Redaction(lambda path: any(each.cover(path) for each in rules), self._ledger.redact)

    def advice(self, task_id: str | None) -> str:
        """What an agent is told when a change of its own has been stopped."""
        plan, task = self._plan, self._find(task_id)
        own = listing(self._patterns(task_id)) or "nothing"
        if task and task.writes is not None:
            named = listing([line for line in task.writes if not line.startswith("!")])
            within = f" It must also be within: {own}." if named and plan.writes is not None else ""
            return f"In this task you may change only: {named or 'nothing'}.{within}"
        lines = [f"You may change only: {own}."]
        if plan.role.delegates:
            lines.append(
                f"Idle workers: {listing(self._idle) or 'none, but a task waits for one'}."
            )
            lines.append(f'Delegate it: cockpit send {next(iter(self._idle), "PANE")} "THE TASK"')
        if plan.role.waivers:
            lines.append(
                f"Only if it is {' or '.join(plan.role.waivers)}, first run: "
                'cockpit waive REASON --paths PATH --note "WHY"'
            )
        return "\n".join(lines)

    def attend(self, task_id: str | None) -> None:
        """The pane has this task in hand now."""
        if self._published and task_id == self._task:
            return
        if task_id:
            self._ledger.bind_waivers(self._plan.name, task_id)
        self._task = task_id
        self.publish()

    def note_idle_workers(self, names: list[str]) -> None:
        if names != self._idle:
            self._idle = names
            self.publish()

    def waive(self, reason: str, paths: list[str], note: str, *, by_human: bool) -> Waiver:
        name, reasons = self._plan.name, self._plan.role.waivers
        if self._plan.writes is None:
            self._refuse(reason, "The `writes` of a flow's task cannot be waived. Change the flow.")
        if not (reasons or by_human):
            self._refuse(reason, f"{name} cannot waive its `writes`. Say what is in your way.")
        if reasons and reason not in reasons:
            meanings = "".join(f"\n  {each}: {meaning}" for each, meaning in reasons.items())
            refusal = f"{reason!r} is no reason to do it yourself. The only ones are:{meanings}"
            self._refuse(reason, f"{refusal}\n{self.advice(self._task)}")
        paths = [self._from_project(path) for path in paths]
        if not by_human and Rules.parse("", paths).cover(_ANY_FILE):
            self._refuse(reason, "A waiver covers named paths, not everything. Name the files.")
        if not (paths and note.strip()):
            raise BadInput("A waiver needs --paths, and a --note that says why.")
        if not (self._task or by_human):
            raise BadInput(f"{name} has no task in hand, and a waiver is for one task.")
        waiver = Waiver(name, self._task, reason, paths, note)
        if waiver not in self._ledger.waivers(self._ledger.shift().id):
            self._ledger.add_waiver(waiver)
        self.publish()
        return waiver

    def collect(self, offset: int) -> int:
        """Record what the hook has reported past `offset`, and return how far that went."""
        log = AppendLog(self._reports, offset)
        for report in log.records():
            kind = "gate.denied" if report["kind"] == "denied" else "gate.outside"
            self._ledger.record(kind, self._plan.name, self._task, listing(report["paths"]))
        return log.offset

    @cached_property
    def _top(self) -> Path:
        return top_of(self._paths.root) or self._paths.root

    @cached_property
    def _prefix(self) -> str:
        return prefix_of(self._paths.root)

    def _find(self, task_id: str | None) -> Task | None:
        return self._ledger.task(task_id) if task_id else None

    def _refuse(self, reason: str, refusal: str) -> None:
        self._ledger.record("gate.refused", self._plan.name, self._task, reason)
        raise Refused(refusal)

    def _from_project(self, path: str) -> str:
        """Agents name files by their whole path."""
        for top in (self._plan.worktree, self._top):
            if path.startswith(project := f"{top}/{self._prefix}"):
                return "/" + path.removeprefix(project)
        return path

    def _patterns(self, task_id: str | None) -> list[str]:
        waivers = self._ledger.waivers(self._ledger.shift().id)
        own = [w for w in waivers if w.pane == self._plan.name and w.task in (task_id, None)]
        return [*(self._plan.writes or []), *(path for waiver in own for path in waiver.paths)]

    def publish(self) -> None:
        task = self._find(self._task)
        confined = self._plan.role.confined or (task and task.confined)
        limits = {
            "worktree": self._plan.worktree or self._plan.cwd,
            "checkout": str(self._top),
            "worktrees": str(self._paths.worktrees),
            "rules": [vars(each) for each in self.rules(self._task)],
            "targets": (self._targets or []) if confined else None,
            "confinement": confinement(self._targets),
            "free": vars(Rules.parse("", [*CACHES, *self._free])),
            "advice": self.advice(self._task),
            "reports": str(self._reports),
            "bell": str(self._paths.pane_bell(self._plan.name)),
        }
        if limits != self._published:
            write_private(self.rules_file, json.dumps(limits))
            self._published = limits
