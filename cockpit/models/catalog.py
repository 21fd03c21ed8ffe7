"""The models that a plan offers: those of its `models`, and those of the user's own config."""

import json
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from cockpit.core.plan import Plan
from cockpit.core.records import Json

REFERENCE = "os.environ/"
CONTEXT_SIZE = 32768
"""Ollama's own default is too small for any agent, and it reloads a model at each change."""

_OLLAMA = ("ollama", "ollama_chat")
_EMBEDS = re.compile(r"embed|bge|minilm|paraphrase|\be5\b")
_PRICE_KEYS = ("input_cost_per_token", "output_cost_per_token")
_ABILITY_KEYS = ("supports_vision", "supports_function_calling")
_OTHER_FALLBACKS = ("context_window_fallbacks", "content_policy_fallbacks")


@dataclass(frozen=True)
class Deployment:
    """One entry of LiteLLM's `model_list`."""

    id: str
    name: str
    params: Json
    entry: Json
    """As it was written, with its other keys."""

    @property
    def info(self) -> Json:
        return self.entry.get("model_info") or {}

    @property
    def provider(self) -> str:
        return _provider(self.params)

    @property
    def is_ollama(self) -> bool:
        return self.provider in _OLLAMA

    @property
    def upstream(self) -> str:
        """The provider's name for the model."""
        return str(self.params["model"]).removeprefix(f"{self.provider}/")

    @property
    def has_price(self) -> bool:
        stated = all(key in self.info | self.params for key in _PRICE_KEYS)
        return stated or bool(self.listed.keys() & {"input_cost_per_token", "tiered_pricing"})

    @property
    def price(self) -> tuple[float, float] | None:
        """USD for a token in and for one out."""
        known = self.listed | self.info | self.params
        if not all(isinstance(known.get(key), int | float) for key in _PRICE_KEYS):
            return None
        return known[_PRICE_KEYS[0]], known[_PRICE_KEYS[1]]

    @property
    def listed(self) -> Json:
        """What LiteLLM's price list says of it."""
        if base := (self.info | self.params).get("base_model"):
            return _price_list().get(base, {})
        named = (
            _price_list().get(key, {})
            for key in (f"{self.provider}/{self.upstream}", self.upstream)
        )
        return next(
            (n for n in named if n.get("litellm_provider", "").startswith(self.provider)), {}
        )


class Catalog:
    def __init__(self, plan: Plan) -> None:
        self.config, self._panes = plan.proxy.config, plan.panes
        router = self.config.get("router_settings") or {}
        aliases = router.get("model_group_alias") or {}
        self._aliases = {k: v["model"] if isinstance(v, dict) else v for k, v in aliases.items()}
        settings = (self.config.get("litellm_settings") or {}) | router
        ours = [{n: [p["fallback"]]} for n, p in plan.models.items() if "fallback" in p]
        self.fallbacks = [*(settings.get("fallbacks") or []), *ours]
        self._rules = [*self.fallbacks, {"*": settings.get("default_fallbacks") or []}]
        self._rules += [rule for key in _OTHER_FALLBACKS for rule in settings.get(key) or []]

        entries = [*(self.config.get("model_list") or [])]
        entries += [_entry(name, params) for name, params in plan.models.items()]
        self.deployments: list[Deployment] = []
        seen = Counter[str]()
        for entry in entries:
            seen[name := str(entry["model_name"])] += 1
            unique = name if seen[name] == 1 else f"{name}#{seen[name]}"
            params = _for_ollama(entry["litellm_params"], entry.get("model_info") or {})
            self.deployments.append(Deployment(unique, name, params, entry))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(d.name for d in self.deployments), *self._aliases]))

    @property
    def providers(self) -> set[str]:
        return {deployment.provider for deployment in self.deployments}

    def serving(self, name: str) -> list[Deployment]:
        """Those that a request for `name` may go to first."""
        name = self._aliases.get(name, name)
        return [d for d in self.deployments if d.name == name] or [
            _filled_in(d, name)
            for d in self.deployments
            if "*" in d.name and fnmatchcase(name, d.name)
        ]

    def cost(self, name: str | None) -> float | None:
        """To compare models by: the price of a token in and one out."""
        serving = self.serving(name) if name else []
        return sum(price) if serving and (price := serving[0].price) else None

    def reachable(self, name: str) -> list[Deployment]:
        """Those, and their fallbacks."""
        names = [name]
        for current in names:
            for rule in self._rules:
                names += [n for n in rule.get(current, rule.get("*", [])) if n not in names]
        return [deployment for each in names for deployment in self.serving(str(each))]

    def in_use(self) -> list[Deployment]:
        """All that have a name of their own, and the wildcards as far as panes use them."""
        used = [d for pane in self._panes if pane.model for d in self.reachable(pane.model)]
        concrete = [d for d in self.deployments if "*" not in d.name]
        return list({(d.id, d.upstream): d for d in [*concrete, *used]}.values())


def resolved(value: str, env: Mapping[str, str]) -> str:
    return env.get(value.removeprefix(REFERENCE), "") if value.startswith(REFERENCE) else value


def _provider(params: Json) -> str:
    if named := params.get("custom_llm_provider"):
        return str(named)
    model = str(params["model"])
    if "/" in model:
        return model.partition("/")[0]
    guess = "anthropic" if model.startswith("claude") else "openai"
    return str(_price_list().get(model, {}).get("litellm_provider", guess)).partition("-")[0]


def _entry(name: str, written: Json) -> Json:
    """One of the layout's `models`, in LiteLLM's form."""
    params = {k: v for k, v in written.items() if k not in ("fallback", *_ABILITY_KEYS)}
    provider = _provider(params)
    if "api_base" in params and provider in ("openai", "hosted_vllm"):
        # Such a server may speak only chat completions, and must not be sent OPENAI_API_KEY.
        params = {"api_key": "none", "use_chat_completions_api": True, **params}
        if params["use_chat_completions_api"] and "custom_llm_provider" not in params:
            params["model"] = "hosted_vllm/" + params["model"].removeprefix(f"{provider}/")
    info = {key: written[key] for key in _ABILITY_KEYS if key in written}
    return {"model_name": name, "litellm_params": params, "model_info": info}


def _for_ollama(params: Json, info: Json) -> Json:
    provider, _, model = params["model"].partition("/")
    if provider not in _OLLAMA:
        return params
    params = dict.fromkeys(_PRICE_KEYS, 0) | params
    if info.get("mode") == "embedding" or _EMBEDS.search(model):
        return params
    # Without this, Ollama silently cuts a prompt that is too long.
    extra = {**(params.get("extra_body") or {}), "truncate": False}
    # LiteLLM's `ollama/` flattens a chat and fakes tools.
    return {"num_ctx": CONTEXT_SIZE, **params, "extra_body": extra, "model": f"ollama_chat/{model}"}


def _filled_in(wildcard: Deployment, name: str) -> Deployment:
    before, _, after = wildcard.name.partition("*")
    model = wildcard.params["model"].replace("*", name.removeprefix(before).removesuffix(after))
    return replace(wildcard, name=name, params=wildcard.params | {"model": model})


@cache
def _price_list() -> dict[str, Json]:
    """Read as a file: importing LiteLLM takes seconds."""
    package = find_spec("litellm")
    assert package and package.origin
    path = Path(package.origin).with_name("model_prices_and_context_window_backup.json")
    return dict(json.loads(path.read_bytes()))
