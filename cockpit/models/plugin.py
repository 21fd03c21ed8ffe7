"""Runs inside the proxy: knows each caller by its key, holds it to its model and its budget, and
writes down what it used. It needs nothing of the supervisor, which may be down."""

import asyncio
import json
import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import litellm
from fastapi import HTTPException, Request
from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy._types import ProxyException, UserAPIKeyAuth

from cockpit.core import bell
from cockpit.core.detach import cap_logs
from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN, Json
from cockpit.models.abilities import THINKING, TOOLS, VISION, inability, lacking
from cockpit.models.budgets import SHIFT, Budgets, planned_budgets
from cockpit.models.catalog import Catalog, Deployment
from cockpit.models.ollama import OllamaUnreachable

_PANE_ROUTES = re.compile(
    r"(/v1)?/(chat/completions|messages|messages/count_tokens|responses|models)"
    r"|/v1beta/models/.+:(generateContent|streamGenerateContent|countTokens)"
)
# With these in a request, LiteLLM would call another model, address or price than the pane's,
# or leave the request out of the bill.
_NOT_FOR_PANES = re.compile(r"\w*fallbacks|api_base|base_url|user_config|\w*_cost\w*|no-log")
_IMAGE_PARTS = ("image_url", "image", "input_image")
_FIGURES = ("prompt_tokens", "completion_tokens", "response_cost")
_PROBE = "litellm-internal-health-check"

_settings: Json = json.loads(Path(os.environ["COCKPIT_PROXY_SETTINGS"]).read_bytes())
_plan = Plan.from_json(_settings["plan"])
_model_of = {pane.name: pane.model for pane in _plan.panes}
_deployments = {deployment.id: deployment for deployment in Catalog(_plan).deployments}
_budgets = Budgets(Path(_settings["accounts"]), planned_budgets(_plan))


async def authenticate(request: Request, api_key: str) -> UserAPIKeyAuth:
    if (caller := _settings["callers"].get(api_key)) is None:
        raise ProxyException("cockpit: unknown key", "authentication_error", None, 401)
    if caller != HUMAN and not _PANE_ROUTES.fullmatch(request.scope["path"]):
        raise ProxyException("cockpit: this is no route for a pane", "permission_error", None, 403)
    return UserAPIKeyAuth(api_key=api_key, key_alias=caller)


class Accountant(CustomLogger):
    def __init__(self) -> None:
        super().__init__()
        self._lacks: dict[tuple[str, str], set[str]] = {}
        self._broken: dict[str, dict[str, float]] = {}

    async def async_pre_call_hook(
        self, user_api_key_dict: UserAPIKeyAuth, cache: Any, data: Json, call_type: Any
    ) -> Json:
        cap_logs(Path(_settings["bell"]).parent)  # its own and Ollama's grow only by requests
        caller = user_api_key_dict.key_alias
        if caller != HUMAN:
            if data.get("model") != (model := _model_of[caller]):
                raise HTTPException(403, f"cockpit: pane {caller} may use only the model {model}")
            for key in [*filter(_NOT_FOR_PANES.fullmatch, data)]:
                del data[key]
        # 402, since agents retry a 429 for minutes.
        if refusal := _budgets.refusal(caller):
            raise HTTPException(402, f"cockpit: {refusal}")
        return data

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> Json | None:
        """By now the model is chosen, which may be a fallback."""
        if not (deployment := _deployments.get((kwargs.get("model_info") or {}).get("id", ""))):
            return None
        if "*" in deployment.name:
            deployment = replace(deployment, params=deployment.params | {"model": kwargs["model"]})
            if SHIFT in _budgets.limits() and not deployment.has_price:
                refusal = f"cockpit: the budget cannot hold {kwargs['model']}, which has no price"
                raise litellm.BadRequestError(refusal, deployment.name, deployment.provider)
        needs = {TOOLS: kwargs.get("tools"), VISION: _has_image(kwargs)}
        thinks = kwargs.get("thinking") or kwargs.get("reasoning_effort")
        lacks = await self._lacking(deployment) if thinks or any(needs.values()) else set()
        for ability in filter(needs.get, lacks):
            refusal = f"cockpit: {inability(deployment, ability)}"
            raise litellm.BadRequestError(refusal, deployment.name, deployment.provider)
        if THINKING in lacks:
            kwargs |= {"thinking": None, "reasoning_effort": None}
        if deployment.is_ollama:
            kwargs["num_ctx"] = deployment.params["num_ctx"]
        return kwargs

    async def async_log_success_event(
        self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        call = kwargs["standard_logging_object"]
        # After a fallback, the figures include those of the stream that broke.
        billed = self._broken.pop(call["litellm_call_id"], {})
        self._bill(call | {key: max(call[key] - spent, 0) for key, spent in billed.items()})

    async def async_log_failure_event(
        self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        """A provider charges for a stream that broke half-way."""
        call = kwargs.get("standard_logging_object")
        if call and call["completion_tokens"] and call["litellm_call_id"] not in self._broken:
            self._broken[call["litellm_call_id"]] = {key: call[key] for key in _FIGURES}
            self._bill(call)

    def _bill(self, call: Json) -> None:
        caller = call["metadata"]["user_api_key_alias"]
        deployment = _deployments.get(call["model_id"]) or _probed(call)
        # LiteLLM reports an unknown price as 0.
        priced = call["response_cost"] or (deployment and deployment.has_price)
        row = {
            "at": call["startTime"],
            "pane": HUMAN if caller in (None, _PROBE) else caller,
            "model": deployment.name
            if deployment and "*" not in deployment.name
            else call["model"],
            "tokens_in": call["prompt_tokens"],
            "tokens_out": call["completion_tokens"],
            "cost_usd": call["response_cost"] if priced else None,
        }
        with _budgets.usage_file.open("a") as usage:
            usage.write(json.dumps(row) + "\n")
        bell.ring(_settings["bell"])

    async def _lacking(self, deployment: Deployment) -> set[str]:
        key = deployment.id, deployment.upstream
        if key not in self._lacks:
            try:
                lacks = await asyncio.to_thread(lacking, deployment, os.environ)
            except OllamaUnreachable:
                return set()  # the request itself will fail, and say why
            if not lacks and deployment.is_ollama:
                return lacks  # it may not have been pulled yet
            self._lacks[key] = lacks
        return self._lacks[key]


def _probed(call: Json) -> Deployment | None:
    """A health probe is logged without its deployment's id."""
    same = (d for d in _deployments.values() if call["model"].endswith(d.upstream))
    return next(same, None)


def _has_image(request: Json) -> bool:
    def within(content: object) -> bool:
        parts = (
            [part for part in content if isinstance(part, dict)]
            if isinstance(content, list)
            else []
        )
        return any(
            part.get("type") in _IMAGE_PARTS or within(part.get("content")) for part in parts
        )

    return within(request.get("messages") or request.get("input"))


accountant = Accountant()
