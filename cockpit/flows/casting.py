"""Binds a flow's roles to panes, pools and plain models."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cockpit.agents import adapter_of
from cockpit.core.errors import BadInput, suggest
from cockpit.core.paths import ready_files
from cockpit.core.plan import PanePlan, Plan
from cockpit.flows.schema import Flow, Step
from cockpit.layout.roles import find_role, load_role
from cockpit.models.catalog import Catalog


@dataclass(frozen=True)
class Part:
    """A role, and who plays it."""

    role: str
    panes: list[str] = field(default_factory=list)
    models: list[str] = field(default_factory=list)
    text: str = ""
    writes: list[str] | None = None
    confined: bool = False
    redacts: list[str] = field(default_factory=list)
    specialities: dict[str, str] = field(default_factory=dict)
    """The texts of further roles, one of which a story may call for."""

    @property
    def players(self) -> list[str]:
        return [*self.panes, *self.models]


def cast(flow: Flow, plan: Plan, root: Path, given: Mapping[str, str]) -> dict[str, Part]:
    files = ready_files(root, "protocols", ".md")
    roles = {name: load_role([files[name]] if name in files else []) for name in flow.roles}
    stand_ins = {
        name: [*flow.stand_ins.get(name, []), *filter(None, [role.tier])]
        for name, role in roles.items()
    }
    known = [*roles, *(name for names in stand_ins.values() for name in names)]
    if unknown := [name for name in given if name not in known]:
        raise BadInput(f"The flow has no role {unknown[0]}. {suggest(unknown[0], known)}")
    targets = {name: _target([name, *stand_ins[name]], plan, given) for name in roles}
    if unbound := [name for name in roles if not targets[name]]:
        withs = " ".join(f"--with {name}=TARGET" for name in unbound)
        raise BadInput(
            f"Nobody plays {', '.join(unbound)}. Add: {withs}\n"
            f"A TARGET is a pane, pool or model. {suggest('', _targets(plan))}"
        )
    parts = {
        name: Part(
            name,
            *_players(targets[name], plan),
            role.text,
            role.writes,
            role.confined,
            role.redacts,
        )
        for name, role in roles.items()
    }
    for step, on_branch in flow.active():
        _check_players(step, on_branch, parts, plan)
        for name in step.stories.specialities if step.stories else []:
            parts[step.roles[1]].specialities[name] = load_role([find_role(name, root)]).text
    return parts


def tiers(names: list[str], plan: Plan) -> dict[str, list[str]]:
    """Routine work goes to the cheapest panes; hard work to the dearest, or to their betters."""
    catalog, panes = Catalog(plan), [pane for pane in plan.panes if pane.name in names]
    # A pane on its own login is taken to be the dear one.
    costs = {pane.name: _or_dear(catalog.cost(pane.model)) for pane in panes}
    routine = [name for name, cost in costs.items() if cost == min(costs.values())]
    hard = [name for name, cost in costs.items() if cost == max(costs.values())]
    if routine == hard and (above := {pane.escalate_to for pane in panes} - {None}):
        hard = [pane.name for pane in plan.panes if above & {pane.name, pane.pool}]
        routine = [name for name in routine if name not in hard]
    return {"routine": routine, "hard": hard}


def in_users_checkout(part: Part, plan: Plan) -> list[str]:
    """Its panes that can change the user's own checkout."""
    panes = [pane for pane in plan.panes if pane.name in part.panes and not pane.worktree]
    return [pane.name for pane in panes if adapter_of(pane).edits]


def _or_dear(cost: float | None) -> float:
    return math.inf if cost is None else cost


def _agents(plan: Plan) -> list[PanePlan]:
    return [pane for pane in plan.panes if pane.agent]


def _targets(plan: Plan) -> list[str]:
    named = [name for pane in _agents(plan) for name in (pane.pool, pane.name) if name]
    return [*named, *Catalog(plan).names]


def _workers(plan: Plan) -> list[str]:
    return [pane.name for pane in plan.panes if pane.worktree and not pane.role.delegates]


def _target(names: list[str], plan: Plan, given: Mapping[str, str]) -> str:
    """Who plays the first of these: a role, those that may stand in for it, and its tier."""
    for name in names:
        if target := given.get(name) or plan.roles.get(name):
            return target
        with_role = [pane.name for pane in _agents(plan) if name in pane.role.names]
        named = [pane.name for pane in _agents(plan) if pane.answers_to(name)]
        if with_role or named:
            return ",".join(with_role or named)
    free = [pane.name for pane in plan.panes if pane.writes is None and pane.name in _workers(plan)]
    return ",".join(tiers(free, plan).get(names[-1], [])) if names[1:] else ""


def _players(target: str, plan: Plan) -> tuple[list[str], list[str]]:
    panes, models = [], []
    for name in filter(None, map(str.strip, target.split(","))):
        if members := [pane.name for pane in _agents(plan) if pane.answers_to(name)]:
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


def _check_players(step: Step, on_branch: bool, parts: dict[str, Part], plan: Plan) -> None:
    for role in step.roles:
        part = parts[role]
        writes = part.writes if step.writes is None else step.writes
        builds = role == step.stories.builder if step.stories else on_branch and writes != []
        if part.confined and plan.test_targets is None:
            raise BadInput(
                f"The role {role} may reach only the layout's test targets, and it names none.\n"
                "Add `test_targets: [localhost]`, or `[]`, then: cockpit down; cockpit up"
            )
        unfit = []
        if builds:
            unfit = [name for name in part.players if name not in _workers(plan)]
        elif on_branch:  # one that can read files must read those of the run's branch
            leads = [p.name for p in plan.panes if p.role.delegates and p.name in part.panes]
            unfit = [*in_users_checkout(part, plan), *leads]
        if unfit:
            raise BadInput(
                f"{unfit[0]} cannot play {role}: that takes a worker with `worktree: true`."
            )
    if stories := step.stories:
        players = {*parts[stories.builder].players, *parts[stories.reviewer].players}
        if len(players) == 1:
            raise BadInput(
                f"{players.pop()} would review its own work. Add: --with {stories.reviewer}=TARGET"
            )
