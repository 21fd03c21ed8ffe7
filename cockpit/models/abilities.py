"""What a model is known to be unable to do. Providers may ignore an image and answer anyway."""

from collections.abc import Mapping

from cockpit.models.catalog import Deployment
from cockpit.models.ollama import server_of

TOOLS, VISION, THINKING = "tools", "vision", "thinking"

_LISTED_AS = {TOOLS: "supports_function_calling", VISION: "supports_vision"}
_WORDS = {TOOLS: "cannot call tools", VISION: "cannot see images"}


def lacking(deployment: Deployment, env: Mapping[str, str]) -> set[str]:
    """May ask Ollama, and so block or raise `OllamaUnreachable`."""
    if deployment.is_ollama:
        has = server_of(deployment, env).capabilities(deployment.upstream)
        return {TOOLS, VISION, THINKING} - set(has) if has else set()
    listed = deployment.listed
    info = listed | deployment.info
    # The list is mostly silent where it means no. For tools, a request then says so by itself.
    return {
        ability
        for ability, key in _LISTED_AS.items()
        if info.get(key, False if listed and ability == VISION else None) is False
    }


def inability(deployment: Deployment, ability: str) -> str:
    unless = "" if deployment.is_ollama else f" (if it can, give it `{_LISTED_AS[ability]}: true`)"
    return f"the model {deployment.name} ({deployment.upstream}) {_WORDS[ability]}{unless}"
