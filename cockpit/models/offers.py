"""The models that could be used on this machine as it is: by an exported key, or in Ollama."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cockpit.core.records import Json
from cockpit.models.abilities import TOOLS
from cockpit.models.catalog import REFERENCE, Deployment
from cockpit.models.ollama import Ollama, OllamaUnreachable, server_of
from cockpit.models.temporary import temporary_paths

# One cheap model of each provider, the cheapest first. Each has a listed price, and calls tools.
BY_KEY = {
    "DEEPSEEK_API_KEY": "deepseek/deepseek-flash",
    "MISTRAL_API_KEY": "mistral/devstral-latest",
    "GEMINI_API_KEY": "gemini/gemini-flash-latest",
    "OPENAI_API_KEY": "openai/gpt-5.4-mini",
    "ANTHROPIC_API_KEY": "anthropic/claude-haiku-4-5",
}


@dataclass(frozen=True)
class Offer:
    name: str
    """For the layout's `models`."""
    model: str
    source: str
    """The key's variable, or Ollama's name for the model."""
    needs_key: bool
    has_tools: bool = True

    @property
    def entry(self) -> Json:
        key = {"api_key": REFERENCE + self.source} if self.needs_key else {}
        return {"model": self.model} | key


def keyed_offers(env: Mapping[str, str]) -> list[Offer]:
    return [
        Offer(model.partition("/")[0], model, variable, needs_key=True)
        for variable, model in BY_KEY.items()
        if env.get(variable)
    ]


def local_offers(root: Path, env: Mapping[str, str]) -> list[Offer]:
    """The best for agents first. An Ollama that is not running is started to be asked."""
    server = server_of(Deployment("", "", {}, {}), env)
    with temporary_paths(root) as paths, suppress(OllamaUnreachable):
        server.start(paths, env)
        return _offers_of(server)
    return []


def _offers_of(server: Ollama) -> list[Offer]:
    abilities = {model: server.capabilities(model) or [] for model in server.models()}
    offers = [
        Offer("local", f"ollama_chat/{model}", model, needs_key=False, has_tools=TOOLS in can)
        for model, can in abilities.items()
        if "completion" in can
    ]
    return sorted(offers, key=lambda offer: (not offer.has_tools, "code" not in offer.source))
