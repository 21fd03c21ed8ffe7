"""Checks what a layout's parts say of each other, and makes one plan for each pane."""

import os
from collections.abc import Iterator
from dataclasses import replace
from io import StringIO
from pathlib import Path

from dotenv import dotenv_values

from cockpit.agents import agent_class, agent_names
from cockpit.core.errors import BadInput, suggest
from cockpit.core.files import read_text
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import COCKPIT, HUMAN, is_run
from cockpit.core.text import MAX_EXPANDED
from cockpit.layout import team
from cockpit.layout.document import Document, Place
from cockpit.layout.find import expand_path
from cockpit.layout.proxy import proxy_plan
from cockpit.layout.schema import MAX_PANES, Layout, Pane, Recipe
from cockpit.models.catalog import Catalog
from cockpit.mux import MUX_NAMES, choose_mux

_MARKERS = ("busy", "limited", "blocked")
_OF_SOME_AGENTS = {"model", "role", "allow", "mcp", "prompt", *_MARKERS}
_OF_ALL_AGENTS = {"pool", "timeout", "worktree", "escalate_to", "writes", "delegable"}
_OF_ALL_AGENTS |= set(Recipe.model_fields)
_BUDGET_NEEDS_PROXY = (
    "a budget holds only requests that go through cockpit's own proxy, and these do not. "
    "Use `models`, or remove it."
)


def expand(layout: Layout, document: Document, root: Path, mux: str | None) -> Plan:
    if layout.mux and layout.mux not in MUX_NAMES:
        document.fail(("mux",), f"unknown mux {layout.mux}. {suggest(layout.mux, MUX_NAMES)}")
    config = root / expand_path(layout.proxy.config) if layout.proxy.config else None
    plan = Plan(
        mux=choose_mux(mux.lower() if mux else layout.mux),
        panes=[],
        models={
            name: model.model_dump(mode="json", exclude_none=True)
            for name, model in layout.models.items()
        },
        keys=_keys(layout, document, root),
        proxy=proxy_plan(layout, document, config),
        budget=layout.budget,
        recipe=team.recipe(layout),
        checks_at_once=layout.checks_at_once,
        merge=layout.merge,
        roles={role: ",".join(targets) for role, targets in layout.roles.items()},
        observer=layout.observer,
        notify=layout.notify,
        test_targets=layout.test_targets,
    )
    catalog = Catalog(plan)
    for name, model in layout.models.items():
        if model.fallback and (model.fallback == name or not catalog.serving(model.fallback)):
            nearest = suggest(model.fallback, [other for other in catalog.names if other != name])
            document.fail(
                ("models", name, "fallback"), f"no other model is named {model.fallback}. {nearest}"
            )
    if layout.budget is not None and not catalog.deployments:
        document.fail(("budget",), _BUDGET_NEEDS_PROXY)
    panes = _panes(layout, catalog, document, root)
    names = [name for pane in panes if pane.agent for name in (pane.name, pane.pool) if name]
    for role, targets in plan.roles.items():
        for name in map(str.strip, targets.split(",")):
            if name not in names and not (plan.proxy.url or catalog.serving(name)):
                nearest = suggest(name, [*names, *catalog.names])
                document.fail(
                    ("roles", role), f"no agent, pool or model is named {name}. {nearest}"
                )
    _check_observer(layout, panes, catalog, document)
    entries = (entry for tab in layout.tabs for entry in tab.panes)
    roles = (path for entry in entries for path in team.role_files(entry, document, (), root))
    rule_files = {os.path.abspath(path) for path in (Path(document.name), *roles)}
    return replace(plan, panes=panes, rule_files=sorted(rule_files))


def _panes(layout: Layout, catalog: Catalog, document: Document, root: Path) -> list[PanePlan]:
    panes: dict[str, PanePlan] = {}
    places: dict[str, Place] = {}
    size = 0
    for tab_number, tab in enumerate(layout.tabs):
        if any(pane.tab == tab.name for pane in panes.values()):
            document.fail(("tabs", tab_number), f"two tabs are named {tab.name}. Rename one.")
        for number, entry in enumerate(tab.panes):
            place = "tabs", tab_number, "panes", number
            _check_pane(entry, document, place, root)
            _check_model(entry, layout, catalog, document, place)
            first = team.seated(_plan(entry, tab.name, root), entry, layout, document, place, root)
            size += len(repr(first)) * (entry.count or 1)
            if size > MAX_EXPANDED:
                problem = "with their roles, the panes are over the limit of 16 MiB. Shorten those."
                document.fail(place, problem)
            for pane in _copies(first, entry.count):
                if pane.name in (*panes, HUMAN, COCKPIT) or is_run(pane.name):
                    document.fail(place, f"the name {pane.name} is taken. Rename this pane.")
                panes[pane.name] = team.in_own_worktree(pane, document, place, root)
                places[pane.name] = place
            if len(panes) > MAX_PANES:
                document.fail(place, f"this is over the limit of {MAX_PANES} panes. Remove some.")
        sizes = [pane.size or 5 for pane in panes.values() if pane.tab == tab.name]
        if any(entry.size for entry in tab.panes) and sum(sizes) > 100:
            document.fail(("tabs", tab_number), "the panes' sizes come to over 100%. Lower one.")
    for name, pane in panes.items():
        if pane.pool in panes:
            document.fail(places[name], f"{pane.pool} names both a pane and a pool. Rename one.")
        if pane.escalate_to:
            team.check_escalation(pane, list(panes.values()), document, places[name])
    return list(panes.values())


def _check_pane(pane: Pane, document: Document, place: Place, root: Path) -> None:
    takes, needs = set[str](), set[str]()
    if pane.agent:
        try:
            adapter = agent_class(pane.agent)
        except KeyError:
            nearest = suggest(pane.agent, agent_names())
            document.fail((*place, "agent"), f"unknown agent {pane.agent}. {nearest}")
        takes, needs = {*adapter.takes, *_OF_ALL_AGENTS}, set(adapter.needs)
        if not adapter.edits:
            takes -= set(Recipe.model_fields)
    kind = f"agent {pane.agent}" if pane.agent else "a pane with no agent"
    for key in sorted(pane.model_fields_set & (_OF_SOME_AGENTS | _OF_ALL_AGENTS) - takes):
        document.fail((*place, key), f"{kind} has no use for {key}. Remove it.")
    for key in sorted(needs):
        if not getattr(pane, key):
            document.fail(place, f"{kind} needs the key {key}. Add it.")
    if not (folder := root / expand_path(pane.cwd)).is_dir():
        document.fail((*place, "cwd"), f"{folder} is not a directory. Create it, or change cwd.")


def _check_observer(
    layout: Layout, panes: list[PanePlan], catalog: Catalog, document: Document
) -> None:
    if not (name := layout.observer):
        return
    named = [pane for pane in panes if pane.answers_to(name)]
    if any(not pane.agent for pane in named):
        document.fail(("observer",), f"{name} has no agent to write a narrative. Name another.")
    if not (named or layout.proxy.url or catalog.serving(name)):
        nearest = suggest(name, [*catalog.names, *(pane.name for pane in panes if pane.agent)])
        document.fail(("observer",), f"no model or pane is named {name}. {nearest}")


def _check_model(
    pane: Pane, layout: Layout, catalog: Catalog, document: Document, place: Place
) -> None:
    if pane.model and not layout.proxy.url and not catalog.serving(pane.model):
        nearest = suggest(pane.model, catalog.names)
        document.fail((*place, "model"), f"models has no {pane.model}. {nearest}")
    if pane.budget is not None and (layout.proxy.url or not pane.model):
        document.fail((*place, "budget"), _BUDGET_NEEDS_PROXY)


def _plan(entry: Pane, tab: str, root: Path) -> PanePlan:
    return PanePlan(
        name=entry.name,
        tab=tab,
        cwd=os.path.normpath(root / expand_path(entry.cwd)),
        agent=entry.agent,
        pool=entry.pool,
        model=entry.model,
        command=[*map(expand_path, entry.command[:1]), *map(os.path.expanduser, entry.command[1:])],
        args=[os.path.expanduser(word) for word in entry.args],
        env={name: expand_path(value) for name, value in entry.env.items()},
        size=entry.size,
        timeout=entry.timeout,
        restart=entry.restart,
        budget=entry.budget,
        prompt=entry.prompt,
        markers={key: getattr(entry, key) for key in _MARKERS if getattr(entry, key)},
    )


def _copies(pane: PanePlan, count: int | None) -> Iterator[PanePlan]:
    if count is None:
        yield pane
    for number in range(1, (count or 0) + 1):
        yield replace(pane, name=f"{pane.name}-{number}", pool=pane.pool or pane.name)


def _keys(layout: Layout, document: Document, root: Path) -> dict[str, str]:
    if not layout.env_file:
        return {}
    try:
        text = read_text(root / expand_path(layout.env_file))
    except BadInput as error:
        document.fail(("env_file",), str(error))
    found = dotenv_values(stream=StringIO(text, newline=None))
    return {name: value for name, value in found.items() if value}
