"""Every figure of one shift. The formats only show what is here."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

from cockpit.core.paths import Paths
from cockpit.core.records import Branch, Json, Pane, StepRecord, Task, is_run
from cockpit.core.states import PaneState, TaskState
from cockpit.ledger import LedgerReader
from cockpit.observer import costs
from cockpit.observer.attention import attention, run_of
from cockpit.observer.reviews import reviews
from cockpit.observer.summary import HOUSEKEEPING, summary
from cockpit.observer.times import Clock, Spell, overlap, spells

_EARLIER_SHIFTS = 4
_PERIODS = 200
_INCIDENTS = {"pane.dead": "died", "pane.limited": "limited"}
_STOPPED_BY_GATE = {"gate.denied": "call denied", "gate.refused": "waiver refused"}


def shift_report(ledger: LedgerReader, paths: Paths, number: int | None = None) -> Json:
    with ledger.snapshot():
        return _Report(ledger, paths, number).figures()


class _Report:
    def __init__(self, ledger: LedgerReader, paths: Paths, number: int | None) -> None:
        self._ledger, self._paths, shift = ledger, paths, ledger.shift(number)
        self._id, self._summary = shift.id, summary(ledger, paths, shift)
        self._panes, self._tasks = ledger.panes(shift.id), ledger.tasks(shift.id)
        self._events, self._bills = (
            ledger.events(shift.id, but="task.*"),
            ledger.totals.bills(shift.id),
        )
        self._runs = ledger.runs(shift.id)
        self._clock = Clock(self._events, self._summary["until"])
        self._spells = spells(self._events, self._clock)

    def figures(self) -> Json:
        ledger, number, head = self._ledger, self._id, self._summary
        earlier = [shift for shift in ledger.shifts() if shift.id < number][-_EARLIER_SHIFTS:]
        step = max(head["until"] - head["started"], 1) / _PERIODS
        left = self._events, self._unmerged(), self._runs
        by_task = ledger.totals.bills_by_task(number)
        return head | {
            "project": self._paths.root.name,
            "attention": attention(head["state"], self._panes, self._tasks, *left),
            "narrative": ledger.totals.narrative(number),
            "waivers": [vars(waiver) for waiver in ledger.waivers(number)],
            "denials": self._listed(_STOPPED_BY_GATE),
            "tasks": self._task_rows(),
            "panes": [self._pane_row(pane) for pane in self._panes],
            "models": costs.by_model(self._bills),
            "on_dearest_model": costs.on_dearest_model(self._bills, ledger.totals.prices(number)),
            "incidents": list(self._incidents()),
            "reviews": reviews(self._panes, self._tasks, self._steps(), by_task),
            "earlier": [summary(ledger, self._paths, shift) for shift in earlier],
            "turns": self._turns,
            "spending": costs.over_time(ledger.totals.bills(number, step)),
        }

    def _unmerged(self) -> Iterator[tuple[Branch, Task | None]]:
        """Each with its last task. Branches outlast shifts, and the latest answers for them all."""
        is_latest = self._id == self._ledger.shift().id
        for branch in self._ledger.branches().values():
            tasks = self._ledger.tasks_on(branch.name)
            is_of_a_run = run_of(branch) in {run.id for run in self._runs}
            if is_latest or is_of_a_run or any(task.shift == self._id for task in tasks):
                yield branch, tasks[-1] if tasks else None

    def _steps(self) -> list[StepRecord]:
        """Those that began in this shift. A run that is retried moves to a later one."""
        start, end = self._summary["started"], self._summary["until"]
        moved = {t.sender for t in self._tasks if is_run(t.sender)} - {r.id for r in self._runs}
        steps = [step for run in self._runs for step in run.steps]
        steps += [step for run_id in sorted(moved) for step in self._ledger.steps(run_id)]
        return [step for step in steps if step.started and start <= step.started <= end]

    @cached_property
    def _turns(self) -> list[Json]:
        turns = self._ledger.turns_of_shift(self._id)
        return [t | {"ended": self._clock.stop(t["started"], t["ended"])} for t in turns]

    def _task_rows(self) -> list[Json]:
        """`seconds` is the time that agents had it in hand, and `route` the panes that did."""
        commits: dict[str | None, list[str | None]] = defaultdict(list)
        for event in self._events:
            if event.kind == "branch.committed":
                commits[event.task].append(event.detail)
        turns: dict[str, list[Json]] = defaultdict(list)
        for turn in self._turns:
            turns[turn["task"]].append(turn)
        return [
            task.to_json()
            | {
                "work": task.work,
                "commits": commits[task.id],
                "route": list(dict.fromkeys(turn["pane"] for turn in turns[task.id])),
                "seconds": round(sum(t["ended"] - t["started"] for t in turns[task.id]), 3),
            }
            for task in self._tasks
        ]

    @cached_property
    def _handled(self) -> dict[str | None, dict[str, bool]]:
        """Each pane's requests, and whether it is the one that got each of them done."""
        requests = {task.id: task for task in self._tasks if task.sender not in HOUSEKEEPING}
        handled: dict[str | None, dict[str, bool]] = defaultdict(dict)
        for turn in self._turns:
            if turn["task"] in requests:
                handled[turn["pane"]][turn["task"]] = False
        for task in requests.values():
            handled[task.pane][task.id] = task.state is TaskState.DONE
        return handled

    def _pane_row(self, pane: Pane) -> Json:
        own, seconds = self._spells[pane.name], dict.fromkeys(map(str, PaneState), 0.0)
        for start, end, state in own:
            seconds[state] = seconds.get(state, 0) + end - start
        return {
            "name": pane.name,
            "agent": pane.agent,
            "route": pane.route,
            "role": pane.role,
            "duty": pane.duty,
            "tasks": len(self._handled[pane.name]),
            "done": sum(self._handled[pane.name].values()),
            "seconds": {state: round(total, 3) for state, total in seconds.items()},
            "idle_while_orchestrator_worked": self._left_idle(pane, own),
            "spells": own,
            **costs.spent([bill for bill in self._bills if bill.pane == pane.name]),
        }

    def _left_idle(self, pane: Pane, own: Sequence[Spell]) -> float | None:
        """None unless it is a worker, in a team that has an orchestrator."""
        leads = [lead.name for lead in self._panes if lead.duty == "delegates"]
        if pane.duty or not (pane.agent and leads):
            return None
        busy = (s for lead in leads for s in self._spells[lead] if s.state == PaneState.BUSY)
        return round(overlap([spell for spell in own if spell.state == PaneState.IDLE], busy), 3)

    def _listed(self, kinds: dict[str, str]) -> list[Json]:
        return [
            {"at": e.at, "kind": kinds[e.kind], "pane": e.pane, "task": e.task, "what": e.detail}
            for e in self._events
            if e.kind in kinds
        ]

    def _incidents(self) -> Iterator[Json]:
        """A new reason for the same state is no new incident, nor is a pane that `down` ends."""
        before: dict[str | None, str] = {}
        for event in self._events:
            kind, what = None, event.detail
            if event.kind.startswith("pane."):
                if what and before.get(event.pane) != event.kind:
                    kind = None if self._clock.is_still(event.at) else _INCIDENTS.get(event.kind)
                before[event.pane] = event.kind
            elif event.kind == "shift.lost":
                kind, what = "crashed", "the cockpit's last sign of life"
            elif event.kind == "observer.failed":
                kind = "no narrative"
            if kind:
                yield {"at": event.at, "kind": kind, "pane": event.pane, "what": what}
