"""What a model is known to be unable to do. Providers may ignore an image and answer anyway."""

from collections.abc import Mapping

from cockpit.models.catalog import OLLAMA, Deployment
from cockpit.models.ollama import server_of

TOOLS, VISION, THINKING = "tools", "vision", "thinking"

_LISTED_AS = {TOOLS: "supports_function_calling", VISION: "supports_vision"}
_WORDS = {TOOLS: "cannot call tools", VISION: "cannot see images"}


def lacking(deployment: Deployment, env: Mapping[str, str]) -> set[str]:
    """May ask Ollama, and so block or raise `OllamaUnreachable`."""
    if deployment.provider == OLLAMA:
        has = server_of(deployment, env).capabilities(deployment.upstream)
        return {TOOLS, VISION, THINKING} - set(has) if has else set()
    listed = deployment.listed
    info = listed | deployment.entry.get("model_info", {})
    # The list is complete about vision, but often silent about tools.
    return {
        ability
        for ability, key in _LISTED_AS.items()
        if info.get(key, False if listed and ability == VISION else None) is False
    }


def inability(deployment: Deployment, ability: str) -> str:
    return f"the model {deployment.name} ({deployment.upstream}) {_WORDS[ability]}"
