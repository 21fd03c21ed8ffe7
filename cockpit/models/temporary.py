"""A proxy for one question, for when no cockpit is up."""

import asyncio
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from cockpit import processes
from cockpit.core.errors import BadInput, CockpitError, suggest
from cockpit.core.gaps import refuse_if_fatal
from cockpit.core.paths import Paths
from cockpit.core.plan import Plan
from cockpit.models.catalog import Catalog
from cockpit.models.keys import unset_keys
from cockpit.models.ollama import start_servers
from cockpit.models.proxy import Access, Proxy


@contextmanager
def temporary_proxy(plan: Plan, model: str, root: Path, env: Mapping[str, str]) -> Iterator[Access]:
    catalog = Catalog(plan)
    if not (plan.proxy.url or catalog.serving(model)):
        if "/" not in model:
            raise BadInput(f"There is no model {model}. {suggest(model, catalog.names)}")
        catalog = Catalog(plan := replace(plan, models={model: {"model": model}}))
    needed = catalog.reachable(model)
    plan = _only(plan, {str(deployment.entry["model_name"]) for deployment in needed})
    refuse_if_fatal(unset_keys(plan, env))
    access = Access.new(plan, env)
    if plan.proxy.url:
        yield access
        return
    with temporary_paths(root) as paths:
        proxy = Proxy(paths, plan, env, access)
        proxy.start()
        start_servers(needed, paths, env)
        if not asyncio.run(proxy.answers()):
            raise CockpitError(proxy.last_words())
        yield access


@contextmanager
def temporary_paths(root: Path) -> Iterator[Paths]:
    """A state of its own. What is started in it is ended with it."""
    with tempfile.TemporaryDirectory(prefix="cockpit-ask-") as home:
        paths = Paths(root, Path(home))
        paths.create()
        try:
            yield paths
        finally:
            processes.end(processes.owned(paths))
            shutil.rmtree(paths.runtime, ignore_errors=True)


def _only(plan: Plan, names: set[str]) -> Plan:
    """So that another model's missing key, or a port that is taken, does not matter."""
    config = plan.proxy.config
    entries = [entry for entry in config.get("model_list", []) if str(entry["model_name"]) in names]
    proxy = replace(plan.proxy, port=None, config=config and config | {"model_list": entries})
    models = {name: params for name, params in plan.models.items() if name in names}
    return replace(plan, panes=[], models=models, proxy=proxy, budget=None)
