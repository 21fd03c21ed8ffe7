"""Budgets, and what has been spent. The proxy and the supervisor each read the same two files."""

import json
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from cockpit.core.appendlog import AppendLog
from cockpit.core.paths import write_private
from cockpit.core.plan import Plan
from cockpit.core.states import OVER_BUDGET

SHIFT = ""
"""The budget that covers all panes. The others go by their pane's name."""


def planned_budgets(plan: Plan) -> dict[str, float]:
    limits = {SHIFT: plan.budget} | {pane.name: pane.budget for pane in plan.panes}
    return {scope: usd for scope, usd in limits.items() if usd is not None}


class Budgets:
    def __init__(self, folder: Path, planned: dict[str, float]) -> None:
        self.usage_file = folder / "usage.jsonl"
        self._changes = folder / "budgets.json"
        self._planned = planned
        self._usage = AppendLog(self.usage_file)
        self._spent: dict[str, float] = defaultdict(float)

    def limits(self) -> dict[str, float]:
        return self._planned | self._changed()

    def spent(self, scope: str) -> float:
        for request in self._usage.records():
            for each in (SHIFT, request["pane"]):
                self._spent[each] += request["cost_usd"] or 0
        return round(self._spent[scope], 9)

    def change(self, scope: str, usd: float) -> None:
        write_private(self._changes, json.dumps(self._changed() | {scope: usd}), durable=True)

    def refusal(self, pane: str) -> str | None:
        """Why `pane` may spend no more."""
        limits = self.limits()
        for scope in (SHIFT, pane):
            if scope in limits and (spent := self.spent(scope)) >= limits[scope]:
                who, option = (f"pane {pane}", f" --pane {pane}") if scope else ("the shift", "")
                return (
                    f"{who} {OVER_BUDGET} (${spent:.4f} of ${limits[scope]:.4f}). "
                    f"Raise it: cockpit budget USD{option}"
                )
        return None

    def _changed(self) -> dict[str, float]:
        with suppress(FileNotFoundError):
            return dict(json.loads(self._changes.read_bytes()))
        return {}
