"""Checks a set-up without changing it. `up` runs the same checks."""

import os
import re
import shutil
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from cockpit.agents import agent_class
from cockpit.agents.checkup import agent_gaps
from cockpit.core.errors import BadInput
from cockpit.core.gaps import Gap, refuse_if_fatal
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import Json
from cockpit.environment import shared_environment
from cockpit.layout import load_plan
from cockpit.models.catalog import Catalog
from cockpit.models.checks import missing_models, model_gaps
from cockpit.models.keys import unset_keys
from cockpit.models.ollama import Ollama, start_servers
from cockpit.mux import mux_gaps
from cockpit.push import address_gaps
from cockpit.worktrees import is_repository, top_of

_OWN_PROGRAMS = (".venv/bin", "node_modules/.bin")
_BUILT_INTO_SH = {".", "case", "cd", "command", "eval", "exec", "exit", "export", "for", "if"}
_BUILT_INTO_SH |= {"set", "source", "trap", "ulimit", "umask", "unset", "until", "while"}


def examine(root: Path, layout: str | None, mux: str | None, env: Mapping[str, str]) -> Json:
    try:
        return examine_plan(load_plan(root, layout, mux), root, env)
    except BadInput as error:
        return _verdict([Gap(str(error), f"$EDITOR {layout or root / 'cockpit.yaml'}", fatal=True)])


def examine_plan(plan: Plan, root: Path, env: Mapping[str, str]) -> Json:
    return _verdict([*_model_gaps(plan, env), *other_gaps(plan, root, env)])


def _verdict(gaps: list[Gap]) -> Json:
    verdict = (
        "READY" if not gaps else "NOT-READY" if any(g.fatal for g in gaps) else "READY-WITH-GAPS"
    )
    return {"verdict": verdict, "gaps": [vars(gap) for gap in gaps]}


def prepare(
    plan: Plan, paths: Paths, env: Mapping[str, str], offer_pull: Callable[[Ollama, str], None]
) -> list[Gap]:
    """Before a shift: start Ollama, offer its missing models, and refuse what cannot work."""
    refuse_if_fatal([*unset_keys(plan, env), *address_gaps(plan, env)])
    deployments, shared = Catalog(plan).in_use(), plan.keys | shared_environment(plan, env)
    start_servers(deployments, paths, shared)
    for server, model in missing_models(deployments, plan.keys | dict(env)):
        offer_pull(server, model)
    refuse_if_fatal(gaps := _model_gaps(plan, env))
    return gaps


def other_gaps(plan: Plan, root: Path, env: Mapping[str, str]) -> list[Gap]:
    """None of these keeps a shift from starting, so `up` looks for them meanwhile."""
    shared = shared_environment(plan, env)
    panes = [_in_users_checkout(pane, root) for pane in plan.panes]
    kinds = {repr(replace(pane, name="", tab="", pool=None)): pane for pane in panes}
    with ThreadPoolExecutor(4) as threads:
        found = threads.map(lambda pane: agent_gaps(pane, shared | pane.env), kinds.values())
        gaps = [*mux_gaps(plan.mux), *_git_gaps(root), *(gap for each in found for gap in each)]
    gaps += [gap for pane in plan.panes for gap in _team_gaps(pane, root, shared | pane.env)]
    return list(dict.fromkeys(gaps))


def _in_users_checkout(pane: PanePlan, root: Path) -> PanePlan:
    """Its worktree may not exist yet, and will hold the same files."""
    if not pane.worktree:
        return pane
    cwd = (top_of(root) or root) / Path(pane.cwd).relative_to(pane.worktree)
    return replace(pane, worktree=None, cwd=str(cwd))


def _model_gaps(plan: Plan, env: Mapping[str, str]) -> list[Gap]:
    need_tools = {p.name for p in plan.panes if p.agent and agent_class(p.agent).needs_tools}
    return list(dict.fromkeys(model_gaps(plan, env, need_tools)))


def _team_gaps(pane: PanePlan, root: Path, env: Mapping[str, str]) -> Iterator[Gap]:
    if not pane.agent:
        return
    if unapplied := agent_class(pane.agent).unapplied(pane):
        yield Gap(
            f"{pane.pool or pane.name}: the role's {' and '.join(unapplied)} cannot be applied "
            f"to {pane.agent} here.",
            "Use the pane's `model`, `writes` and `allow` for that.",
        )
    # What `check` runs may be something that `setup` installs.
    key, line = ("setup", pane.recipe.setup) if pane.recipe.setup else ("check", pane.recipe.check)
    search = os.pathsep.join([*(str(root / own) for own in _OWN_PROGRAMS), env.get("PATH", "")])
    for program in _programs(line or ""):
        if not shutil.which(root / program if "/" in program else program, path=search):
            yield Gap(
                f"`{key}` runs {program}, which is not installed, or not on PATH.",
                f"Install {program}, or change `{key}` in the layout.",
            )


def _programs(line: str) -> list[str]:
    """The commands of a line of sh, as far as that is plain to see."""
    if re.search(r"[$`'\"(<]|\b(cd|source|export|if|for|while|case)\b|(^|\s)\.\s", line):
        line = re.split(r"[;&|\n]", line)[0]
    firsts = (
        re.match(r"\s*(?:\w+=\S* +)*([\w./+-]+)(?:\s|$)", c)
        for c in re.split(r"&&|\|\||[;|\n]", line)
    )
    return [first[1] for first in firsts if first and first[1] not in _BUILT_INTO_SH]


def _git_gaps(root: Path) -> list[Gap]:
    if not shutil.which("git"):
        return [Gap("git is not installed.", "sudo apt install git")]
    if not is_repository(root):
        return [Gap(f"{root} is no git repository, so agents' edits cannot be undone.", "git init")]
    return []
