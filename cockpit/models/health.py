"""One real request to each model, all at once."""

import re
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

import httpx

from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN, Json
from cockpit.core.text import span
from cockpit.models.catalog import REFERENCE, Catalog, Deployment
from cockpit.models.completion import connect, error_message, user_message
from cockpit.models.ollama import server_of
from cockpit.models.proxy import Access


def probe_models(plan: Plan, access: Access, env: Mapping[str, str], seconds: float) -> list[Json]:
    models: dict[str, Deployment | None] = {
        deployment.id if "*" not in deployment.id else deployment.name: deployment
        for deployment in Catalog(plan).in_use()
    }
    if plan.proxy.url:
        models = dict.fromkeys(pane.model for pane in plan.panes if pane.model)

    def probe(name: str) -> Json:
        began, deployment = time.monotonic(), models[name]
        error = _ask(proxy, name, bool(deployment and deployment.id == name), seconds)
        return {
            "name": name,
            "healthy": error is None,
            "seconds": round(time.monotonic() - began, 3),
            "error": error,
            "fix": error and _cure(error, deployment, env),
        }

    with connect(access.url, access.keys[HUMAN]) as proxy, ThreadPoolExecutor(100) as threads:
        return list(threads.map(probe, models))


def _ask(proxy: httpx.Client, name: str, is_id: bool, seconds: float) -> str | None:
    """LiteLLM's own probe takes no fallback and knows each kind of model, but needs an id."""
    try:
        if not is_id:
            body = {"model": name, "messages": [user_message("Say OK.")], "max_tokens": 16}
            answer = proxy.post("/v1/chat/completions", json=body, timeout=seconds)
            return (
                f"{answer.status_code}: {error_message(answer.text)}" if answer.is_error else None
            )
        found = proxy.get("/health", params={"model_id": name}, timeout=seconds).json()
    except httpx.TimeoutException:
        return f"no answer within {span(seconds)}"
    except (httpx.HTTPError, ValueError) as failure:
        return f"cannot connect to the proxy at {proxy.base_url}: {failure}"
    if found.get("healthy_endpoints"):
        return None
    return error_message((found.get("unhealthy_endpoints") or [found])[0])


def _cure(error: str, deployment: Deployment | None, env: Mapping[str, str]) -> str:
    params = deployment.params if deployment else {}
    ollama = deployment and deployment.is_ollama and server_of(deployment, env)

    def says(pattern: str) -> bool:
        return bool(re.search(pattern, error, re.IGNORECASE))

    if says("no answer within|timeout"):
        return "If it is only slow to load, allow more: cockpit health --timeout 120"
    if says("connect"):
        address = params.get("api_base", "its address")
        return (
            ollama.command("serve") if ollama else f"Start the server at {address}, or correct it"
        )
    if says("not.?found|404"):
        if deployment and ollama:
            return ollama.command(f"pull {deployment.upstream}")
        return "Correct the model's name"
    if says("authentication|401|403"):
        key = str(params.get("api_key", ""))
        where = key.removeprefix(REFERENCE) if key.startswith(REFERENCE) else "its api_key"
        return f"Put a valid key in {where}, then: cockpit down; cockpit up"
    if says("credit|balance|quota"):
        return "Add credit to the provider's account"
    return "Wait and try again, or give it a `fallback`"
