"""Binds a flow's roles to panes, pools and plain models."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cockpit.core.errors import BadInput, suggest
from cockpit.core.plan import PanePlan, Plan
from cockpit.flows.schema import Flow, Step
from cockpit.layout.find import ready_files
from cockpit.layout.roles import load_role
from cockpit.models.catalog import Catalog


@dataclass(frozen=True)
class Part:
    """A role, and who plays it."""

    role: str
    panes: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    text: str = ""
    writes: list[str] | None = None

    @property
    def players(self) -> list[str]:
        return [*self.panes, *self.models]


def cast(flow: Flow, plan: Plan, root: Path, given: Mapping[str, str]) -> dict[str, Part]:
    for role in given.keys() - set(flow.roles):
        raise BadInput(f"The flow has no role {role}. {suggest(role, flow.roles)}")
    files, parts = ready_files(root, "protocols", ".md"), {}
    if unbound := [role for role in flow.roles if not _target(role, flow, plan, given)]:
        withs = " ".join(f"--with {role}=TARGET" for role in unbound)
        raise BadInput(
            f"Nobody plays {', '.join(unbound)}. Add: {withs}\n"
            f"A TARGET is a pane, pool or model. {suggest('', _targets(plan))}"
        )
    for name in flow.roles:
        panes, models = _players(_target(name, flow, plan, given), plan)
        role_file = load_role([files[name]] if name in files else [])
        parts[name] = Part(name, panes, models, role_file.text, role_file.writes)
    _check_builders(flow.steps, parts, plan)
    return parts


def tiers(builders: Part, plan: Plan) -> dict[str, list[str]]:
    """Routine work goes to the cheapest builders; hard work to the dearest, or to their betters."""
    catalog = Catalog(plan)
    panes = [pane for pane in plan.panes if pane.name in builders.panes]
    # A pane on its own login is taken to be the dear one.
    costs = {pane.name: _or_dear(catalog.cost(pane.model)) for pane in panes}
    routine, hard = (
        [n for n, c in costs.items() if c == end(costs.values())] for end in (min, max)
    )
    if routine == hard and (above := {pane.escalate_to for pane in panes} - {None}):
        hard = [pane.name for pane in plan.panes if above & {pane.name, pane.pool}]
    return {"routine": routine, "hard": hard}


def _or_dear(cost: float | None) -> float:
    return math.inf if cost is None else cost


def _agents(plan: Plan) -> list[PanePlan]:
    return [pane for pane in plan.panes if pane.agent]


def _targets(plan: Plan) -> list[str]:
    named = [name for pane in _agents(plan) for name in (pane.pool, pane.name) if name]
    return [*named, *Catalog(plan).names]


def _target(role: str, flow: Flow, plan: Plan, given: Mapping[str, str]) -> str:
    for name in (role, *flow.stand_ins.get(role, [])):
        if target := given.get(name) or plan.roles.get(name):
            return target
        with_role = [pane.name for pane in _agents(plan) if name in pane.role.names]
        named = [pane.name for pane in _agents(plan) if name in (pane.name, pane.pool)]
        if with_role or named:
            return ",".join(with_role or named)
    return ""


def _players(target: str, plan: Plan) -> tuple[list[str], list[str]]:
    panes, models = [], []
    for name in filter(None, map(str.strip, target.split(","))):
        if members := [pane.name for pane in _agents(plan) if name in (pane.name, pane.pool)]:
            panes += members
        elif plan.proxy.url or Catalog(plan).serving(name):
            models.append(name)
        else:
            raise BadInput(
                f"No agent, pool or model is named {name}. {suggest(name, _targets(plan))}"
            )
    if not (panes or models):
        raise BadInput(f"{target!r} names nobody. {suggest('', _targets(plan))}")
    return list(dict.fromkeys(panes)), list(dict.fromkeys(models))


def _check_builders(steps: Mapping[str, Step], parts: dict[str, Part], plan: Plan) -> None:
    fit = {pane.name for pane in plan.panes if pane.worktree and not pane.role.delegates}
    for step in steps.values():
        _check_builders(step.steps, parts, plan)
        if not (stories := step.stories):
            continue
        builders, reviewers = parts[stories.builder], parts[stories.reviewer]
        for name in (name for name in builders.players if name not in fit):
            raise BadInput(
                f"{name} cannot be a {stories.builder}: that takes a worker with `worktree: true`."
            )
        if len({*builders.players, *reviewers.players}) == 1:
            raise BadInput(
                f"{reviewers.players[0]} would review its own work. "
                f"Add: --with {stories.reviewer}=TARGET"
            )
