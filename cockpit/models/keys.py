"""Which environment variables are the proxy's, and so must not reach a pane."""

import re
from collections.abc import Iterator, Mapping

from cockpit.core.errors import BadInput
from cockpit.core.records import Json

_REFERENCE = "os.environ/"
_PLUMBING = re.compile(
    r"PATH|HOME|LANG|LC_\w+|TZ|TMPDIR|SSL_\w+|\w+_CA_BUNDLE|(HTTPS?|ALL|NO)_PROXY", re.IGNORECASE
)
# Where a provider's variables do not start with its own name.
_PREFIXES = {
    "bedrock": ("AWS_",),
    "vertex": ("VERTEX", "GOOGLE_"),
    "gemini": ("GEMINI_", "GOOGLE_API_KEY"),
}
_AGENTS_WOULD_SPEND = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")


def check_keys(models: Mapping[str, Json], env: Mapping[str, str]) -> None:
    """With a key unset, LiteLLM would send another provider's key to that model's address."""
    unset = [
        f"Model {name} needs {variable}, which is not set."
        for name, params in models.items()
        for variable in _references(params)
        if not env.get(variable)
    ]
    if unset:
        raise BadInput("\n".join([*unset, "Export it, or put it in the layout's env_file."]))


def proxy_environment(models: Mapping[str, Json], env: Mapping[str, str]) -> dict[str, str]:
    """An allow-list: LiteLLM acts on many variables, DATABASE_URL and PORT among them."""
    prefixes = tuple(prefix for params in models.values() for prefix in _prefixes(params))
    named = named_keys(models)
    return {
        name: value
        for name, value in env.items()
        if name in named or name.startswith(prefixes) or _PLUMBING.fullmatch(name)
    }


def named_keys(models: Mapping[str, Json]) -> set[str]:
    return {variable for params in models.values() for variable in _references(params)}


def withheld_from_panes(models: Mapping[str, Json]) -> set[str]:
    """An agent that found one of these would bill it, and not its own login."""
    implied = {f"{prefix}API_KEY" for params in models.values() for prefix in _prefixes(params)}
    return {*named_keys(models), *implied, *_AGENTS_WOULD_SPEND} if models else set()


def _prefixes(params: Json) -> tuple[str, ...]:
    provider, slash, _ = params["model"].partition("/")
    if not slash:
        provider = "anthropic" if provider.startswith("claude") else "openai"
    family = provider.partition("_")[0]
    return _PREFIXES.get(family, (f"{family.upper()}_", f"{provider.upper()}_", provider.upper()))


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        for inner in value.values():
            yield from _references(inner)
    elif isinstance(value, str) and value.startswith(_REFERENCE):
        yield value.removeprefix(_REFERENCE)
