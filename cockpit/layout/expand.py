"""Checks what a layout's parts say of each other, and makes one plan for each pane."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dotenv import dotenv_values

from cockpit.agents import agent_class, agent_names
from cockpit.core.errors import BadInput, suggest
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import HUMAN
from cockpit.layout.document import Document, Place
from cockpit.layout.proxy import proxy_plan
from cockpit.layout.roles import role_text
from cockpit.layout.schema import MAX_PANES, Layout, Pane
from cockpit.models.catalog import Catalog
from cockpit.mux import MUX_NAMES, choose_mux

_MARKERS = ("busy", "limited", "blocked")
_OF_SOME_AGENTS = {"model", "role", "prompt", *_MARKERS}
_OF_ALL_AGENTS = {"pool", "timeout"}
_BUDGET_NEEDS_PROXY = (
    "a budget holds only requests that go through cockpit's own proxy, and these do not. "
    "Use `models`, or remove it."
)


def expand(layout: Layout, document: Document, root: Path, mux: str | None) -> Plan:
    if layout.mux and layout.mux not in MUX_NAMES:
        document.fail(("mux",), f"unknown mux {layout.mux}. {suggest(layout.mux, MUX_NAMES)}")
    config = root / _expand(layout.proxy.config) if layout.proxy.config else None
    plan = Plan(
        mux=choose_mux(mux.lower() if mux else layout.mux),
        panes=[],
        models={name: model.model_dump(exclude_none=True) for name, model in layout.models.items()},
        keys=_keys(layout, document, root),
        proxy=proxy_plan(layout, document, config),
        budget=layout.budget,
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
    return replace(plan, panes=_panes(layout, catalog, document, root))


def _panes(layout: Layout, catalog: Catalog, document: Document, root: Path) -> list[PanePlan]:
    panes: dict[str, PanePlan] = {}
    pools: dict[str, Place] = {}
    for tab_number, tab in enumerate(layout.tabs):
        if any(pane.tab == tab.name for pane in panes.values()):
            document.fail(("tabs", tab_number), f"two tabs are named {tab.name}. Rename one.")
        for number, entry in enumerate(tab.panes):
            place = "tabs", tab_number, "panes", number
            _check_pane(entry, document, place, root)
            _check_model(entry, layout, catalog, document, place)
            try:
                role = "\n\n".join(role_text(name, root) for name in entry.role)
            except BadInput as error:
                document.fail((*place, "role"), str(error))
            for pane in _copies(entry, tab.name, role or None, root):
                if pane.name in panes or pane.name == HUMAN:
                    document.fail(place, f"the name {pane.name} is taken. Rename this pane.")
                panes[pane.name] = pane
                if pane.pool:
                    pools[pane.pool] = place
            if len(panes) > MAX_PANES:
                document.fail(place, f"this is over the limit of {MAX_PANES} panes. Remove some.")
        sizes = [pane.size or 5 for pane in panes.values() if pane.tab == tab.name]
        if any(entry.size for entry in tab.panes) and sum(sizes) > 100:
            document.fail(("tabs", tab_number), "the panes' sizes come to over 100%. Lower one.")
    for pool, pool_place in pools.items():
        if pool in panes:
            document.fail(pool_place, f"{pool} names both a pane and a pool. Rename one.")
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
    kind = f"agent {pane.agent}" if pane.agent else "a pane with no agent"
    for key in sorted(pane.model_fields_set & (_OF_SOME_AGENTS | _OF_ALL_AGENTS) - takes):
        document.fail((*place, key), f"{kind} has no use for {key}. Remove it.")
    for key in sorted(needs):
        if not getattr(pane, key):
            document.fail(place, f"{kind} needs the key {key}. Add it.")
    if not (folder := root / _expand(pane.cwd)).is_dir():
        document.fail((*place, "cwd"), f"{folder} is not a directory. Create it, or change cwd.")


def _check_model(
    pane: Pane, layout: Layout, catalog: Catalog, document: Document, place: Place
) -> None:
    if pane.model and not layout.proxy.url and not catalog.serving(pane.model):
        nearest = suggest(pane.model, catalog.names)
        document.fail((*place, "model"), f"models has no {pane.model}. {nearest}")
    if pane.budget is not None and (layout.proxy.url or not pane.model):
        document.fail((*place, "budget"), _BUDGET_NEEDS_PROXY)


def _copies(entry: Pane, tab: str, role: str | None, root: Path) -> Iterator[PanePlan]:
    pane = PanePlan(
        name=entry.name,
        tab=tab,
        cwd=os.path.normpath(root / _expand(entry.cwd)),
        agent=entry.agent,
        pool=entry.pool,
        model=entry.model,
        command=[*map(_expand, entry.command[:1]), *map(os.path.expanduser, entry.command[1:])],
        args=[os.path.expanduser(word) for word in entry.args],
        env={name: _expand(value) for name, value in entry.env.items()},
        size=entry.size,
        timeout=entry.timeout,
        restart=entry.restart,
        budget=entry.budget,
        role=role,
        prompt=entry.prompt,
        markers={key: getattr(entry, key) for key in _MARKERS if getattr(entry, key)},
    )
    if entry.count is None:
        yield pane
    for number in range(1, (entry.count or 0) + 1):
        yield replace(pane, name=f"{entry.name}-{number}", pool=entry.pool or entry.name)


def _keys(layout: Layout, document: Document, root: Path) -> dict[str, str]:
    if not layout.env_file:
        return {}
    path = root / _expand(layout.env_file)
    try:
        with path.open(encoding="utf-8-sig") as file:
            return {name: value for name, value in dotenv_values(stream=file).items() if value}
    except OSError as error:
        document.fail(("env_file",), f"{path}: {error.strerror}. Create it, or remove env_file.")
    except UnicodeDecodeError:
        raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def _expand(text: str) -> str:
    return os.path.expandvars(os.path.expanduser(text))
