"""Shifts written straight into a ledger, on a clock that the caller moves."""

import heapq
import random
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

from cockpit.core.records import Branch, Pane, Waiver, new_id
from cockpit.core.states import PaneState, TaskState, TurnKind
from cockpit.ledger import Ledger, Usage

MORNING = 1_790_000_000
PRICES = {"cheap": (0.3e-6, 1.2e-6), "mid": (1e-6, 5e-6), "dear": (5e-6, 25e-6)}
PASSED = {"verdict": "complete", "note": "the check passed", "check_result": "passed"}


class Recorder:
    """Its methods take seconds since the shift began."""

    def __init__(self, paths, panes, start=MORNING):
        """`panes` has a model and a role for each name."""
        paths.state.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._start, self._now, self._stack = start, 0, ExitStack()
        self._stack.enter_context(patch("time.time", lambda: self._start + self._now))
        self.ledger = self._stack.enter_context(Ledger(paths))
        self._stack.enter_context(self.ledger.transaction(durable=False))
        duties = {"orchestrator": "delegates", "reviewer": "reviews"}
        self._models = {name: model for name, (model, _) in panes.items()}
        self._panes = {
            name: Pane(name, "chat", "main", None, f"proxy: {model}", "/", role, duties.get(role))
            for name, (model, role) in panes.items()
        }
        self.ledger.open_shift([*self._panes.values()])
        self.ledger.save_prices(PRICES)
        for name in panes:
            self.state(0, name, "idle")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stack.close()

    def at(self, seconds):
        self._now = seconds
        return self.ledger

    def state(self, seconds, pane, state, reason=None):
        self.at(seconds).save_pane(
            replace(self._panes[pane], state=PaneState(state), reason=reason)
        )

    def send(self, seconds, pane, text, sender="human"):
        return self.at(seconds).add_task(new_id(), pane, pane, sender, text)

    def begin(self, seconds, task, pane=None, kind=None):
        """`kind` is that of a turn after the first."""
        ledger, pane = self.at(seconds), pane or task.pane
        if kind:
            ledger.add_turn(task, TurnKind(kind), pane, "more")
        if counted := {"repair": "repairs", "escalation": "escalations"}.get(kind):
            ledger.amend(task.id, **{counted: getattr(ledger.task(task.id), counted) + 1})
            ledger.record("task.repair" if kind == "repair" else "task.escalated", pane, task.id)
        held = ledger.assign(ledger.open_turn(task.id), pane, new_id())
        ledger.move_turn(ledger.move_turn(held, TaskState.SENT), TaskState.RUNNING)
        self.state(seconds, pane, "busy")

    def answer(self, seconds, task, tokens=None):
        ledger = self.at(seconds)
        turn = ledger.open_turn(task.id)
        if tokens:
            model = self._models[turn.pane]
            price = PRICES.get(model)
            cost = price and tokens[0] * price[0] + tokens[1] * price[1]
            ledger.add_usage([Usage(self._start + seconds, turn.pane, model, *tokens, cost)])
        ledger.settle(ledger.end_turn(turn, TaskState.DONE, "Done.", None, again=False))
        self.state(seconds, turn.pane, "idle")

    def end(self, task, state="done", **fields):
        self.ledger.move(self.ledger.task(task.id), TaskState(state), **fields)

    def commit(self, task, landed=None):
        pane, commit = self.ledger.task(task.id).pane, random.randbytes(20).hex()
        branch = Branch(f"cockpit/{task.id}", pane, "main", commit)
        self.ledger.save_branch(branch)
        self.ledger.amend(task.id, branch=branch.name, commit=commit)
        self.ledger.record("branch.committed", pane, task.id, commit)
        if landed:
            self.ledger.land(branch, landed)

    def close(self, seconds):
        for name in self._panes:
            self.state(seconds, name, "dead")
        self.ledger.close_shift()


def six_bugs(paths, start=MORNING):
    """Twenty minutes. Five bugs are delegated, and one is fixed under a waiver."""
    team = {"lead": ("dear", "orchestrator"), "senior": ("mid", "worker")}
    team |= {f"aider-{n}": ("cheap", "worker") for n in (1, 2, 3)} | {"critic": ("mid", "reviewer")}
    bugs = {
        "Fix the rounding of totals in cart.py": "aider-1",
        "Dates before 1970 crash parse_date()": "aider-2",
        "Search misses names with accents": "aider-3",
        "The CSV export drops its last row": "aider-1",
        "Refunds in other currencies are off": "aider-3",
    }
    with Recorder(paths, team, start) as shift:
        shift.begin(20, request := shift.send(20, "lead", "Fix the six bugs in BUGS.md"))
        shift.at(70).record("gate.denied", "lead", request.id, "shop/cart.py")
        shift.at(80).record("gate.refused", "lead", request.id, "faster")
        cart, dates, search, export, refunds = (
            shift.send(100, pane, text, "lead") for text, pane in bugs.items()
        )
        for task in (cart, dates, search):
            shift.begin(100, task)
        why = "the session check guards every admin page"
        shift.at(130).add_waiver(Waiver("lead", request.id, "safety-critical", ["auth.py"], why))
        shift.answer(260, request, (60_000, 4000))
        shift.commit(request, "merged")
        for task, seconds in ((cart, 280), (search, 330)):
            shift.answer(seconds, task, (40_000, 2000))
            shift.commit(task, "merged")
            shift.end(task, **PASSED, evidence="pytest -q: 41 passed")
        shift.begin(285, export)
        shift.begin(335, refunds)
        shift.answer(340, dates, (40_000, 2000))
        shift.begin(350, dates, kind="repair")
        shift.state(400, "aider-1", "blocked", "asks: Add export.py to the chat?")
        shift.answer(460, dates, (50_000, 1000))
        shift.begin(470, dates, kind="repair")
        shift.state(490, "aider-1", "busy")
        shift.answer(560, dates, (50_000, 1000))
        shift.begin(570, dates, "senior", "escalation")
        shift.answer(600, refunds, (30_000, 1000))
        error = "aider-3 said that it is blocked: which day's exchange rate applies to a refund?"
        shift.end(refunds, "failed", verdict="blocked", error=error)
        shift.state(620, "aider-3", "limited", "429: rate limit, resets in 2 min")
        shift.answer(640, export, (40_000, 2000))
        shift.commit(export)
        shift.end(export, **PASSED, evidence="added test_last_row, which failed before")
        shift.begin(660, review := shift.send(660, "critic", "Review the CSV export's fix"))
        shift.state(740, "aider-3", "idle")
        shift.answer(780, review, (20_000, 1000))
        shift.end(review, answer="It ignores quoting.\nReview: changes needed", verdict="complete")
        shift.answer(860, dates, (80_000, 4000))
        shift.commit(dates, "merged")
        shift.end(dates, **PASSED, evidence="pytest -q: 43 passed")
        shift.begin(870, request, kind="results")
        shift.answer(1080, request, (100_000, 2000))
        shift.end(request, **PASSED)
        shift.close(1200)


def many_tasks(paths, count, start=MORNING):
    """An orchestrator keeps twelve workers going. One task in 25 fails."""
    dice = random.Random(count)
    free = [(60.0, f"aider-{n}") for n in range(1, 13)]
    team = {name: ("mid" if n > 9 else "cheap", "worker") for n, (_, name) in enumerate(free)}
    with Recorder(paths, {"lead": ("dear", "orchestrator"), **team}, start) as shift:
        shift.begin(5, request := shift.send(5, "lead", "Add type hints to every module"))
        shift.answer(lead_free := 60, request, (30_000, 3000))
        for number in range(count - 1):
            now, pane = heapq.heappop(free)
            task = shift.send(now, pane, f"Add type hints to shop/part_{number}.py", "lead")
            shift.begin(now, task)
            shift.answer(now := now + dice.uniform(40, 240), task, (dice.randrange(60_000), 2000))
            if dice.random() < 0.12:
                shift.begin(now + 5, task, kind="repair")
                shift.answer(now := now + dice.uniform(30, 120), task, (30_000, 900))
            if number % 25 == 24:
                shift.end(task, "failed", error="after 2 repairs the check `mypy` exited with 1")
            else:
                shift.commit(task, None if number % 70 == 0 else "merged")
                shift.end(task, **PASSED, evidence="mypy: no issues")
            heapq.heappush(free, (now + dice.uniform(2, 60), pane))
            if now > lead_free + 400:
                shift.begin(now, request, kind="results")
                shift.answer(lead_free := now + dice.uniform(30, 90), request, (50_000, 1500))
        shift.end(request, **PASSED)
        shift.close(max(*(at for at, _ in free), lead_free) + 60)
