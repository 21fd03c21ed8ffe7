"""The layout's `proxy`, with the user's own LiteLLM config read in."""

import json
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

from cockpit.core.plan import ProxyPlan
from cockpit.core.records import Json
from cockpit.core.text import MAX_BYTES
from cockpit.layout.document import Document
from cockpit.layout.schema import Layout, Model, Text
from cockpit.models.config import unusable_settings


class _Entry(BaseModel):
    model_config = ConfigDict(extra="allow")

    model_name: Text
    litellm_params: Model


class _Config(BaseModel):
    """Only as much of LiteLLM's format as cockpit reads."""

    model_list: list[_Entry] | None = None
    include: Annotated[list[str], Field(max_length=100)] = []
    router_settings: Json | None = None
    litellm_settings: Json | None = None
    general_settings: Json | None = None
    environment_variables: Json | None = None


def proxy_plan(layout: Layout, document: Document, config_path: Path | None) -> ProxyPlan:
    proxy = layout.proxy
    if proxy.url:
        for key in sorted({"config", "port"} & proxy.model_fields_set):
            document.fail(
                ("proxy", key), f"{key} is for a proxy that cockpit runs. Remove it or url."
            )
        if layout.models:
            problem = (
                "cockpit cannot add models to a running proxy. Remove models; panes name its own."
            )
            document.fail(("models",), problem)
        return ProxyPlan(url=proxy.url, api_key=proxy.api_key)
    if proxy.api_key:
        document.fail(("proxy", "api_key"), "api_key goes with url. Add that, or remove it.")
    if not config_path:
        if proxy.port and not layout.models:
            document.fail(("proxy", "port"), "the proxy has no models. Add models, or a config.")
        return ProxyPlan(port=proxy.port)
    return ProxyPlan(config=_read(config_path), folder=str(config_path.parent), port=proxy.port)


def _read(path: Path, *, included: bool = False) -> Json:
    document = Document.read(path, yaml_1_1=True)
    includes = document.validate(_Config).include
    for place, problem in unusable_settings(document.data):
        document.fail(place, problem)
    config: Json = json.loads(json.dumps(document.data))  # with texts for keys
    config.pop("include", None)
    # As LiteLLM does it: one level, lists joined, and anything else replaced.
    for name in [] if included else includes:
        for key, value in _read(path.parent / name, included=True).items():
            config[key] = [*(config.get(key) or []), *value] if isinstance(value, list) else value
        if len(str(config)) > MAX_BYTES:
            document.fail(("include",), "together these are over the limit of 1 MiB. Remove some.")
    return config
