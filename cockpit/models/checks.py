"""What is missing for a plan's models to work. Nothing here changes anything or costs money."""

import shutil
from collections.abc import Iterable, Iterator, Mapping

from cockpit.core.gaps import Gap
from cockpit.core.plan import Plan
from cockpit.models.abilities import TOOLS, inability, lacking
from cockpit.models.budgets import SHIFT, planned_budgets
from cockpit.models.catalog import Catalog, Deployment
from cockpit.models.keys import proxy_variables, unset_keys, unset_usual_keys
from cockpit.models.ollama import Ollama, OllamaUnreachable, server_of


def model_gaps(plan: Plan, env: Mapping[str, str], need_tools: set[str]) -> list[Gap]:
    """`need_tools` names the panes whose agents work by calling tools."""
    catalog, variables = Catalog(plan), proxy_variables(plan, env)
    gaps = [
        *unset_keys(plan, env),
        *unset_usual_keys(plan, env),
        *unknown_prices(plan, planned_budgets(plan)),
    ]
    if plan.proxy.url:
        problem = "Through a team's proxy there are no costs, budgets or keys for each pane."
        gaps.append(Gap(problem, "To have them, use its config: `proxy: {config: FILE}`"))
    # A pane can work without a model only if another stands behind it.
    alone = [catalog.reachable(pane.model) for pane in plan.panes if pane.model]
    vital = {reachable[0].id for reachable in alone if len(reachable) == 1}
    running: dict[Ollama, bool] = {}
    for deployment in catalog.in_use():
        if deployment.is_ollama:
            server = server_of(deployment, variables)
            if server not in running:
                running[server] = server.is_running()
            gaps += _ollama_gaps(deployment, server, running[server], deployment.id in vital, env)
    for pane in plan.panes:
        for deployment in (
            catalog.serving(pane.model) if pane.model and pane.name in need_tools else []
        ):
            reachable = not deployment.is_ollama or running[server_of(deployment, variables)]
            if reachable and TOOLS in lacking(deployment, variables):
                problem = f"{pane.agent} needs tools, and {inability(deployment, TOOLS)}."
                fix = (
                    f"In the layout, give {pane.pool or pane.name} `agent: aider` or another model"
                )
                gaps.append(Gap(problem, fix, fatal=True))
    return gaps


def unknown_prices(plan: Plan, scopes: Iterable[str]) -> Iterator[Gap]:
    """A budget holds only if each model under it has a price."""
    catalog, scopes = Catalog(plan), set(scopes)
    covered = catalog.in_use() if SHIFT in scopes else []
    covered += [
        d for p in plan.panes if p.model and p.name in scopes for d in catalog.reachable(p.model)
    ]
    for deployment in {d.name: d for d in covered if not d.has_price}.values():
        yield Gap(
            f"The budget cannot be enforced: the price of {deployment.name} is not known.",
            f"Add these lines to {deployment.name}, with its prices in USD (0 if it is free):\n"
            "input_cost_per_token: 0.000001\noutput_cost_per_token: 0.000004",
            fatal=True,
        )


def missing_models(
    deployments: list[Deployment], env: Mapping[str, str]
) -> list[tuple[Ollama, str]]:
    """Those that a running Ollama could pull."""
    wanted = {(server_of(d, env), d.upstream): None for d in deployments if d.is_ollama}
    return [(s, model) for s, model in wanted if s.is_running() and s.capabilities(model) is None]


def _ollama_gaps(
    deployment: Deployment, server: Ollama, running: bool, vital: bool, env: Mapping[str, str]
) -> Iterator[Gap]:
    model = deployment.upstream
    if running:
        try:
            if server.capabilities(model) is None:
                yield Gap(f"Ollama has no model {model}.", server.command(f"pull {model}"), vital)
        except OllamaUnreachable as error:
            yield Gap(f"{error}.", server.command("ps"), vital)
    elif not server.is_local:
        fix = "On that machine: OLLAMA_HOST=0.0.0.0 ollama serve"
        yield Gap(f"Ollama does not answer at {server.url}.", fix, vital)
    elif shutil.which("ollama", path=env.get("PATH")):
        problem = "Ollama is not running, so its models were not checked. `cockpit up` starts it."
        yield Gap(problem, server.command("serve"))
    else:
        yield Gap(
            "Ollama is not installed.", "curl -fsSL https://ollama.com/install.sh | sh", vital
        )
