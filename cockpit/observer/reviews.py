"""What each reviewing role cost, and how often it sent work back."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from cockpit.core.claim import read_claim
from cockpit.core.records import Json, Pane, StepRecord, Task
from cockpit.core.states import TaskState
from cockpit.ledger import Bill
from cockpit.observer.costs import spent
from cockpit.observer.summary import HOUSEKEEPING


@dataclass
class _Role:
    players: list[str] = field(default_factory=list)
    answers: list[str] = field(default_factory=list)
    bills: list[Bill] = field(default_factory=list)


def reviews(
    panes: Sequence[Pane],
    tasks: Sequence[Task],
    steps: Sequence[StepRecord],
    bills: Mapping[str | None, Sequence[Bill]],
) -> list[Json]:
    """`bills` are by task. A task counts for the role that a flow gave it, or else its pane's."""
    of_pane = {pane.name: pane.role for pane in panes if pane.duty == "reviews"}
    of_task = {step.task: step.role for step in steps if step.task}
    roles: dict[str | None, _Role] = defaultdict(_Role)

    def role_of(task_id: str | None, pane: str) -> str | None:
        given, own = of_task.get(task_id or ""), of_pane.get(pane)
        return own if own and given in (None, *own.split(", ")) else given

    for name, role in of_pane.items():
        roles[role].players.append(name)
    for task in tasks:
        if task.pane and (role := role_of(task.id, task.pane)):
            roles[role].players.append(task.pane)
            if task.state is TaskState.DONE and task.sender not in HOUSEKEEPING:
                roles[role].answers.append(task.answer or "")
    for task_id, own in bills.items():
        for bill in own:
            if role := role_of(task_id, bill.pane):
                roles[role].bills.append(bill)
    for step in steps:
        if step.role and step.target and not step.task and isinstance(step.result, str):
            model = roles[step.role]  # a step has a plain model's cost, but not its tokens
            model.players.append(step.target)
            model.answers.append(step.result)
            model.bills.append(Bill("", step.target, "proxy", 0, 1, 0, 0, step.cost_usd))
    asked = {s.role for s in steps if isinstance(s.result, dict) and "approves" in s.result}
    rows = [_row(name, role) for name, role in roles.items()]
    return [
        row
        for row in rows
        if row["role"] in (*of_pane.values(), *asked)
        or 0 < row["reviews"] == row["approved"] + row["sent_back"]
    ]


def _row(name: str | None, role: _Role) -> Json:
    findings = Counter(read_claim(answer).approves for answer in role.answers)
    return {
        "role": name,
        "panes": list(dict.fromkeys(role.players)),
        "reviews": findings.total(),
        "approved": findings[True],
        "sent_back": findings[False],
        **spent(role.bills),
    }
