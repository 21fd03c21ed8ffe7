"""The models that a plan offers: those of its `models`, and those of the user's own config."""

import json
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
OLLAMA = "ollama_chat"
CONTEXT_SIZE = 32768
"""Ollama's own default is too small for any agent, and it reloads a model at each change."""

PRICE_KEYS = ("input_cost_per_token", "output_cost_per_token")


@dataclass(frozen=True)
class Deployment:
    """One entry of LiteLLM's `model_list`."""

    id: str
    name: str
    params: Json
    entry: Json
    """Its other keys."""

    @property
    def provider(self) -> str:
        provider, slash, _ = str(self.params["model"]).partition("/")
        return provider if slash else "anthropic" if provider.startswith("claude") else "openai"

    @property
    def upstream(self) -> str:
        """The provider's name for the model."""
        return str(self.params["model"]).removeprefix(f"{self.provider}/")

    @property
    def states_price(self) -> bool:
        return all(key in self.entry.get("model_info", {}) | self.params for key in PRICE_KEYS)

    @property
    def listed(self) -> Json:
        """What LiteLLM's price list says of it."""
        for key in (f"{self.provider}/{self.upstream}", self.upstream):
            if (
                (found := _price_list().get(key, {}))
                .get("litellm_provider", "")
                .startswith(self.provider)
            ):
                return dict(found)
        return {}


class Catalog:
    def __init__(self, plan: Plan) -> None:
        self.config = plan.proxy.config
        router = self.config.get("router_settings") or {}
        aliases = router.get("model_group_alias") or {}
        self._aliases = {k: v["model"] if isinstance(v, dict) else v for k, v in aliases.items()}
        self.own_fallbacks = [
            {n: [p["fallback"]]} for n, p in plan.models.items() if "fallback" in p
        ]
        theirs = [*(self.config.get("litellm_settings") or {}).get("fallbacks", [])]
        self.fallbacks = [*(router.get("fallbacks") or theirs), *self.own_fallbacks]

        entries = [*(self.config.get("model_list") or [])]
        entries += [{"model_name": n, "litellm_params": _ours(p)} for n, p in plan.models.items()]
        self.deployments: list[Deployment] = []
        seen = Counter[str]()
        for entry in entries:
            seen[name := str(entry["model_name"])] += 1
            unique = name if seen[name] == 1 else f"{name}#{seen[name]}"
            params = _for_ollama(entry["litellm_params"])
            self.deployments.append(Deployment(unique, name, params, entry))

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys([*(d.name for d in self.deployments), *self._aliases]))

    def serving(self, name: str) -> list[Deployment]:
        """Those that a request for `name` may go to first."""
        name = self._aliases.get(name, name)
        return [d for d in self.deployments if d.name == name] or [
            _filled_in(d, name)
            for d in self.deployments
            if "*" in d.name and fnmatchcase(name, d.name)
        ]

    def reachable(self, name: str) -> list[Deployment]:
        """Those, and their fallbacks."""
        names = [name]
        for current in names:
            for rule in self.fallbacks:
                names += [n for n in rule.get(current, rule.get("*", [])) if n not in names]
        return [deployment for each in names for deployment in self.serving(str(each))]

    def in_use(self, plan: Plan) -> list[Deployment]:
        """All that have a name of their own, and the wildcards as far as panes use them."""
        used = [d for pane in plan.panes if pane.model for d in self.reachable(pane.model)]
        concrete = [d for d in self.deployments if "*" not in d.name]
        return list({(d.id, d.upstream): d for d in [*concrete, *used]}.values())


def resolved(value: str, env: Mapping[str, str]) -> str:
    return env.get(value.removeprefix(REFERENCE), "") if value.startswith(REFERENCE) else value


def _ours(params: Json) -> Json:
    params = {key: value for key, value in params.items() if key != "fallback"}
    provider, _, model = params["model"].partition("/")
    if "api_base" in params and provider in ("openai", "hosted_vllm"):
        # Such a server may speak only chat completions, and must not be sent OPENAI_API_KEY.
        params = {"api_key": "none", "use_chat_completions_api": True, **params}
        if params["use_chat_completions_api"]:
            params["model"] = f"hosted_vllm/{model}"
    return params


def _for_ollama(params: Json) -> Json:
    provider, _, model = params["model"].partition("/")
    if provider not in ("ollama", OLLAMA):
        return params
    params = {"num_ctx": CONTEXT_SIZE, **dict.fromkeys(PRICE_KEYS, 0), **params}
    # Without this, Ollama silently cuts a prompt that is too long.
    params["extra_body"] = {**params.get("extra_body", {}), "truncate": False}
    # LiteLLM's `ollama/` flattens a chat and fakes tools, but only it can embed.
    return params if "embed" in model else params | {"model": f"{OLLAMA}/{model}"}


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
