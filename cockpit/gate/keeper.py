"""One gated pane's rules: its waivers, the file that its hook reads, and what the hook reports."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path

from cockpit.core.appendlog import AppendLog
from cockpit.core.errors import BadInput, Refused
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan
from cockpit.core.records import Waiver
from cockpit.core.text import listing
from cockpit.gate.rules import Rules
from cockpit.ledger import Ledger
from cockpit.worktrees import CACHES, prefix_of, top_of

_ANY_FILE = "any/such/file.at-all"


class Keeper:
    def __init__(self, plan: PanePlan, paths: Paths, ledger: Ledger, free: Sequence[str]) -> None:
        """`free` are patterns for the caches that the agent may always write."""
        self._plan, self._paths, self._ledger, self._free = plan, paths, ledger, list(free)
        self._top = top_of(paths.root) or paths.root
        self._prefix = prefix_of(paths.root)
        self._post = paths.pane_files(plan.name) / "gate.json"
        self._reports = self._post.with_suffix(".log")
        self._posted: object = None
        self._task: str | None = None
        self._idle: list[str] = []

    @property
    def hook(self) -> list[str]:
        return [
            sys.executable,
            "-I",
            "-S",
            str(Path(__file__).with_name("hook.py")),
            str(self._post),
        ]

    def rules(self, task_id: str | None) -> Rules:
        return Rules.parse(self._prefix, self._patterns(task_id))

    def advice(self, task_id: str | None) -> str:
        """What an agent is told when a change of its own has been stopped."""
        plan = self._plan
        lines = [f"You may change only: {listing(self._patterns(task_id)) or 'nothing'}."]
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
        if self._posted and task_id == self._task:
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
        post = {
            "worktree": self._plan.worktree,
            "checkout": str(self._top),
            "worktrees": str(self._paths.worktrees),
            "rules": vars(self.rules(self._task)),
            "free": vars(Rules.parse("", [*CACHES, *self._free])),
            "advice": self.advice(self._task),
            "reports": str(self._reports),
            "bell": str(self._paths.pane_bell(self._plan.name)),
        }
        if post != self._posted:
            write_private(self._post, json.dumps(post))
            self._posted = post
