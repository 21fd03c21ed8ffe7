"""Checks a set-up without changing it. `up` runs the same checks."""

import shutil
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cockpit.agents import agent_class
from cockpit.agents.checkup import agent_gaps
from cockpit.core.errors import BadInput
from cockpit.core.gaps import Gap, refuse_if_fatal
from cockpit.core.paths import Paths
from cockpit.core.plan import Plan
from cockpit.core.records import Json
from cockpit.environment import shared_environment
from cockpit.layout import load_plan
from cockpit.models.catalog import Catalog
from cockpit.models.checks import missing_models, model_gaps
from cockpit.models.keys import unset_keys
from cockpit.models.ollama import Ollama, start_servers
from cockpit.mux import mux_gaps
from cockpit.worktrees import is_repository


def examine(root: Path, layout: str | None, mux: str | None, env: Mapping[str, str]) -> Json:
    try:
        plan = load_plan(root, layout, mux)
        gaps = [*_model_gaps(plan, env), *other_gaps(plan, root, env)]
    except BadInput as error:
        gaps = [Gap(str(error), f"$EDITOR {layout or root / 'cockpit.yaml'}", fatal=True)]
    verdict = (
        "READY" if not gaps else "NOT-READY" if any(g.fatal for g in gaps) else "READY-WITH-GAPS"
    )
    return {"verdict": verdict, "gaps": [vars(gap) for gap in gaps]}


def prepare(
    plan: Plan, paths: Paths, env: Mapping[str, str], offer_pull: Callable[[Ollama, str], None]
) -> list[Gap]:
    """Before a shift: start Ollama, offer its missing models, and refuse what cannot work."""
    refuse_if_fatal(unset_keys(plan, env))
    deployments, shared = Catalog(plan).in_use(plan), plan.keys | shared_environment(plan, env)
    start_servers(deployments, paths, shared)
    for server, model in missing_models(deployments, plan.keys | dict(env)):
        offer_pull(server, model)
    refuse_if_fatal(gaps := _model_gaps(plan, env))
    return gaps


def other_gaps(plan: Plan, root: Path, env: Mapping[str, str]) -> list[Gap]:
    """None of these keeps a shift from starting, so `up` looks for them meanwhile."""
    shared = shared_environment(plan, env)
    kinds = {repr(replace(pane, name="", tab="", pool=None)): pane for pane in plan.panes}
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda pane: agent_gaps(pane, shared | pane.env), kinds.values())
        gaps = [*mux_gaps(plan.mux), *_git_gaps(root), *(gap for each in found for gap in each)]
    return list(dict.fromkeys(gaps))


def _model_gaps(plan: Plan, env: Mapping[str, str]) -> list[Gap]:
    need_tools = {p.name for p in plan.panes if p.agent and agent_class(p.agent).needs_tools}
    return list(dict.fromkeys(model_gaps(plan, env, need_tools)))


def _git_gaps(root: Path) -> list[Gap]:
    if not shutil.which("git"):
        return [Gap("git is not installed.", "sudo apt install git")]
    if not is_repository(root):
        return [Gap(f"{root} is no git repository, so agents' edits cannot be undone.", "git init")]
    return []
