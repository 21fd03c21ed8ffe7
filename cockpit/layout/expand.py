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
from cockpit.layout.schema import MAX_PANES, Layout, Pane
from cockpit.mux import MUX_NAMES, choose_mux

_MARKERS = ("busy", "limited", "blocked")
_OF_SOME_AGENTS = {"model", "prompt", *_MARKERS}
_OF_ALL_AGENTS = {"pool", "timeout"}


def expand(layout: Layout, document: Document, root: Path, mux: str | None) -> Plan:
    if layout.mux and layout.mux not in MUX_NAMES:
        document.fail(("mux",), f"unknown mux {layout.mux}. {suggest(layout.mux, MUX_NAMES)}")
    for name, model in layout.models.items():
        others = [other for other in layout.models if other != name]
        if model.fallback and model.fallback not in others:
            problem = f"no other model is named {model.fallback}. {suggest(model.fallback, others)}"
            document.fail(("models", name, "fallback"), problem)
    return Plan(
        mux=choose_mux(mux.lower() if mux else layout.mux),
        panes=_panes(layout, document, root),
        models={name: model.model_dump(exclude_none=True) for name, model in layout.models.items()},
        keys=_keys(layout, document, root),
    )


def _panes(layout: Layout, document: Document, root: Path) -> list[PanePlan]:
    panes: dict[str, PanePlan] = {}
    pools: dict[str, Place] = {}
    for tab_number, tab in enumerate(layout.tabs):
        if any(pane.tab == tab.name for pane in panes.values()):
            document.fail(("tabs", tab_number), f"two tabs are named {tab.name}. Rename one.")
        for number, entry in enumerate(tab.panes):
            place = "tabs", tab_number, "panes", number
            _check_pane(entry, layout, document, place, root)
            for pane in _copies(entry, tab.name, root):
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


def _check_pane(pane: Pane, layout: Layout, document: Document, place: Place, root: Path) -> None:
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
    if pane.model and pane.model not in layout.models:
        nearest = suggest(pane.model, layout.models)
        document.fail((*place, "model"), f"models has no {pane.model}. {nearest}")
    if not (folder := root / _expand(pane.cwd)).is_dir():
        document.fail((*place, "cwd"), f"{folder} is not a directory. Create it, or change cwd.")


def _copies(entry: Pane, tab: str, root: Path) -> Iterator[PanePlan]:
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
