"""Proposes a first layout, from what is installed and exported and what the project holds."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import yaml

from cockpit.agents import agent_class, agent_names
from cockpit.agents.checkup import is_logged_out
from cockpit.core.paths import LAYOUT_FILE, LAYOUT_SCHEMA
from cockpit.core.plan import PanePlan, Plan, Recipe
from cockpit.core.records import Json
from cockpit.layout.find import installed_agents
from cockpit.layout.testing import likely_recipes
from cockpit.models.keys import withheld_from_panes
from cockpit.models.offers import BY_KEY, Offer, keyed_offers, local_offers
from cockpit.worktrees import GitError, Repository, top_of

_BUDGET = "5.00"


@dataclass(frozen=True)
class Proposal:
    text: str
    found: dict[str, list[str]]
    steps: list[str]
    """What the user should do next."""


def propose(root: Path, env: Mapping[str, str]) -> Proposal:
    agents, keyed, local = installed_agents(), keyed_offers(env), local_offers(root, env)
    offers = [*keyed, *local[:1]]
    seats = _seats(agents, offers, root, env)
    recipe, can_run = _recipe(root, env)
    git_lacks = _git_lacks(root, env)
    lines = [
        f"# yaml-language-server: $schema={LAYOUT_SCHEMA.as_uri()}",
        *_recipe_lines(recipe, can_run),
        *_model_lines(offers, [offer for offer in seats.values() if offer]),
        *_tab_lines(seats, has_worktrees=not git_lacks),
    ]
    found = {
        "agents": [name + ("" if name in seats else " (it needs a model)") for name in agents],
        "keys": [offer.source for offer in keyed],
        "ollama": [offer.source for offer in local],
        "tests": [recipe.check + ("" if can_run else " (not on PATH)")] if recipe.check else [],
    }
    return Proposal("\n".join(lines) + "\n", found, _steps(list(seats), git_lacks, can_run))


def _seats(
    agents: list[str], offers: list[Offer], root: Path, env: Mapping[str, str]
) -> dict[str, Offer | None]:
    """Each agent's model, or None for its own login. Those that are logged in come first."""
    with_proxy = Plan("", [], models={offer.name: offer.entry for offer in offers})
    withheld = withheld_from_panes(with_proxy, env)
    bare = {name: value for name, value in env.items() if name not in withheld}
    logged_in, served, logged_out = (dict[str, Offer | None]() for _ in range(3))
    for name in agents:
        adapter, pane = agent_class(name), PanePlan(name, "", str(root), agent=name)
        needs_model = "model" in adapter.needs
        if not (needs_model or is_logged_out(pane, bare)):
            logged_in[name] = None
            continue
        able = [offer for offer in offers if offer.has_tools or not adapter.needs_tools]
        # Its maker's model, or else one that it would itself have taken for that key.
        own = [offer for offer in able if offer.name == name] or [
            offer
            for offer in able
            if offer.needs_key and not is_logged_out(pane, bare | {offer.source: "set"})
        ]
        if able:
            served[name] = (own or able)[0]
        elif not needs_model:
            logged_out[name] = None
    for name in agent_names() if offers else []:
        if not (adapter := agent_class(name)).program and adapter.needs == {"model"}:
            served[name] = min(offers, key=lambda offer: offer.needs_key)
    return logged_in | served | logged_out


def _recipe(root: Path, env: Mapping[str, str]) -> tuple[Recipe, bool]:
    """And whether its check is installed."""
    recipes = list(likely_recipes(root))
    for recipe in recipes:
        program = str(recipe.check).split()[0]
        if shutil.which(root / program if "/" in program else program, path=env.get("PATH")):
            return recipe, True
    return next(iter(recipes), Recipe()), False


def _git_lacks(root: Path, env: Mapping[str, str]) -> str | None:
    """The commands after which panes could have worktrees."""
    if not top_of(root):
        return "git init, and commit"
    try:
        Repository(root, env).head()
    except GitError:
        return "git commit"
    return None


def _recipe_lines(recipe: Recipe, can_run: bool) -> Iterator[str]:
    off = "" if can_run else "# "
    yield "\n# This must pass before a task that changed files is complete."
    yield f"{off}check: {recipe.check or 'YOUR TEST COMMAND'}"
    if recipe.setup:
        yield "# This prepares a worktree, and runs again when one of those files changes."
        yield f"{off}setup: {recipe.setup}"
        yield f"{off}setup_files: {_inline(recipe.setup_files)}"


def _model_lines(offers: list[Offer], used: list[Offer]) -> Iterator[str]:
    if not used:
        return
    yield "\n# LiteLLM's names for them. Keys stay in your environment, and reach only the proxy."
    yield "models:"
    for offer in offers:  # `up` wants the key of each model that is there
        yield f"  {'' if offer in used else '# '}{offer.name}: {_inline(offer.entry)}"
    if any(offer.needs_key for offer in used):
        yield f"budget: {_BUDGET}  # USD for a shift, on these models"


def _tab_lines(seats: dict[str, Offer | None], has_worktrees: bool) -> Iterator[str]:
    def pane(name: str, agent: str, more: Json) -> str:
        model = {"model": offer.name} if (offer := seats[agent]) else {}
        return f"      - {_inline({'name': name, 'agent': agent} | model | more)}"

    yield "\ntabs:  # Alt+1, Alt+2, ..."
    if seats:
        yield "  - name: agents\n    panes:"
        yield "      # With no `model`, an agent is on its own login. `count: 3` makes a pool."
        if has_worktrees:
            yield "      # From a worktree, work reaches your branch by `cockpit merge`."
        else:
            yield "      # They edit this folder. Once it has a commit, add `worktree: true`."
        for name in seats:
            apart = has_worktrees and agent_class(name).edits
            yield pane(name, name, {"worktree": True} if apart else {})
    leaders = [name for name in seats if "mcp" in agent_class(name).takes]
    if leaders and has_worktrees:
        yield "  - name: orchestrator\n    panes:"
        yield "      # It hands out tasks to the others, and itself may change only Markdown."
        yield pane("lead", leaders[0], {"role": "orchestrator"})
    yield "  - name: shell\n    panes:"
    if not seats:
        yield "      # Any program that reads a task and prints the answer can be an agent too."
    yield "      - {name: shell}\n      - {name: dash, command: cockpit dash}"


def _steps(agents: list[str], git_lacks: str | None, has_check: bool) -> list[str]:
    again = "then: cockpit init --force"
    steps = [f"For a worktree for each agent: {git_lacks}, {again}"] if git_lacks else []
    if not has_check:
        steps.append(f"To have work checked: set `check` in {LAYOUT_FILE}")
    if not agents:
        programs = filter(None, (agent_class(name).program for name in agent_names()))
        wanted = f"install one of {', '.join(programs)}, or export one of {', '.join(BY_KEY)}"
        return [f"No pane can take a task yet: {wanted}, {again}", *steps, "cockpit up"]
    send = f'cockpit send {agents[0]} "What does this project do?" --wait'
    return [*steps, "cockpit up", send]


def _inline(value: object) -> str:
    return yaml.safe_dump(value, default_flow_style=True, sort_keys=False, width=1 << 20).strip()
