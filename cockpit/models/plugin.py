"""Runs inside the proxy: knows each caller by its key, and writes down what it used."""

import json
import os
import re
from pathlib import Path
from typing import Any

from fastapi import HTTPException, Request
from litellm.integrations.custom_logger import CustomLogger
from litellm.proxy._types import ProxyException, UserAPIKeyAuth

from cockpit.core import bell
from cockpit.core.records import Json

_PANE_ROUTES = {"/chat/completions", "/messages", "/messages/count_tokens", "/responses", "/models"}
_GOOGLE_ROUTE = re.compile(r"/v1beta/models/.+:(generateContent|streamGenerateContent|countTokens)")
_SETTINGS: Json = json.loads(Path(os.environ["COCKPIT_PROXY_SETTINGS"]).read_bytes())


async def authenticate(request: Request, api_key: str) -> UserAPIKeyAuth:
    if (caller := _SETTINGS["callers"].get(api_key)) is None:
        raise ProxyException("cockpit: unknown key", "authentication_error", None, 401)
    path = request.scope["path"]
    for_panes = path.removeprefix("/v1") in _PANE_ROUTES or _GOOGLE_ROUTE.fullmatch(path)
    if caller["model"] and not for_panes:
        raise ProxyException("cockpit: this is no route for a pane", "permission_error", None, 403)
    return UserAPIKeyAuth(api_key=api_key, key_alias=caller["name"], metadata=dict(caller))


class Accountant(CustomLogger):
    async def async_pre_call_hook(
        self, user_api_key_dict: UserAPIKeyAuth, cache: Any, data: Json, call_type: Any
    ) -> None:
        caller = user_api_key_dict.metadata
        if caller["model"] not in (None, data.get("model")):
            refusal = f"cockpit: pane {caller['name']} may use only the model {caller['model']}"
            raise HTTPException(403, refusal)

    async def async_log_success_event(
        self, kwargs: Json, response_obj: Any, start_time: Any, end_time: Any
    ) -> None:
        call = kwargs["standard_logging_object"]
        if not call["model_id"]:  # a health probe
            return
        # LiteLLM reports an unknown price as 0.
        priced = call["response_cost"] or call["model_id"] in _SETTINGS["priced"]
        row = {
            "at": call["startTime"],
            "pane": call["metadata"]["user_api_key_alias"],
            "model": call["model_id"],
            "tokens_in": call["prompt_tokens"],
            "tokens_out": call["completion_tokens"],
            "cost_usd": call["response_cost"] if priced else None,
        }
        with open(_SETTINGS["usage"], "a") as usage:
            usage.write(json.dumps(row) + "\n")
        bell.ring(_SETTINGS["bell"])


accountant = Accountant()
