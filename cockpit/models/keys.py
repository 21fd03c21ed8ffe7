"""Which environment variables are the proxy's, and so must not reach a pane."""

import re
from collections.abc import Iterator, Mapping

from cockpit.core.gaps import Gap
from cockpit.core.plan import Plan
from cockpit.models.catalog import REFERENCE, Catalog

# LiteLLM sends this key to any provider whose own is missing, so it gets it under another name.
OPENAI_KEY, HIDDEN_OPENAI_KEY = "OPENAI_API_KEY", "COCKPIT_OPENAI_API_KEY"

_PLUMBING = re.compile(
    r"PATH|HOME|LANG|LC_\w+|TZ|TMPDIR|SSL_\w+|\w+_CA_BUNDLE|(HTTPS?|ALL|NO)_PROXY|PYTHONUSERBASE",
    re.IGNORECASE,
)
# Where a provider's variables do not start with its own name.
_PREFIXES = {
    "bedrock": ("AWS_",),
    "vertex": ("VERTEX", "GOOGLE_"),
    "gemini": ("GEMINI_", "GOOGLE_API_KEY"),
    "together": ("TOGETHER",),
    "perplexity": ("PERPLEXITY",),
}
_WITHOUT_KEYS = ("bedrock", "sagemaker", "vertex", "azure", "github_copilot", "lm_studio")
_AGENTS_WOULD_SPEND = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GEMINI_API_KEY", "GOOGLE_API_KEY")


def proxy_variables(plan: Plan, env: Mapping[str, str]) -> dict[str, str]:
    """All that the proxy could be given: the config's own, the env_file's, and the user's."""
    own = plan.proxy.config.get("environment_variables") or {}
    return {name: str(value) for name, value in own.items()} | plan.keys | dict(env)


def unset_keys(plan: Plan, env: Mapping[str, str]) -> list[Gap]:
    """With a key unset, LiteLLM would send another provider's key to that model's address."""
    known = proxy_variables(plan, env)
    return [
        Gap(f"{who} needs {variable}, which is not set.", f"export {variable}=...", fatal=True)
        for variable, who in named_keys(plan).items()
        if not known.get(variable)
    ]


def unset_usual_keys(plan: Plan, env: Mapping[str, str]) -> Iterator[Gap]:
    """A model that names no key uses its provider's usual variable."""
    keys = [name for name in proxy_variables(plan, env) if name.endswith("API_KEY")]
    for deployment in Catalog(plan).in_use():
        provider = deployment.provider
        exempt = deployment.params.keys() & {"api_key", "api_base", "mock_response"}
        if not (exempt or deployment.is_ollama or provider.startswith(_WITHOUT_KEYS)) and not any(
            name.startswith(_prefixes(provider)) for name in keys
        ):
            yield Gap(
                f"Model {deployment.name} has no key.", f"export {provider.upper()}_API_KEY=..."
            )


def named_keys(plan: Plan) -> dict[str, str]:
    """Each `os.environ/` variable, with who needs it."""
    named = dict.fromkeys(_references([plan.proxy.config, plan.proxy.api_key]), "The proxy")
    for deployment in Catalog(plan).deployments:
        named |= dict.fromkeys(_references(deployment.params), f"Model {deployment.name}")
    return named


def proxy_environment(plan: Plan, env: Mapping[str, str]) -> dict[str, str]:
    """An allow-list: LiteLLM acts on many variables, DATABASE_URL and PORT among them."""
    settings = plan.proxy.config.get("litellm_settings") or {}
    loggers = [n for key, names in settings.items() if "callback" in key for n in _words(names)]
    prefixes = tuple(p for name in [*Catalog(plan).providers, *loggers] for p in _prefixes(name))
    named = named_keys(plan)
    return {
        HIDDEN_OPENAI_KEY if name == OPENAI_KEY else name: value
        for name, value in proxy_variables(plan, env).items()
        if name in named or name.startswith(prefixes) or _PLUMBING.fullmatch(name)
    }


def withheld_from_panes(plan: Plan, env: Mapping[str, str]) -> set[str]:
    """An agent that found one of these would bill it, and not its own login."""
    if not plan.has_proxy:
        return set()
    prefixes = tuple(prefix for name in Catalog(plan).providers for prefix in _prefixes(name))
    implied = {name for name in env if name.startswith(prefixes) and name.endswith("API_KEY")}
    return {*named_keys(plan), *implied, *_AGENTS_WOULD_SPEND, "LITELLM_MASTER_KEY"}


def _prefixes(provider: str) -> tuple[str, ...]:
    family = provider.partition("_")[0]
    return _PREFIXES.get(family, (f"{family.upper()}_", f"{provider.upper()}_"))


def _words(value: object) -> list[str]:
    return [
        word for word in (value if isinstance(value, list) else [value]) if isinstance(word, str)
    ]


def _references(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _references(inner)
    elif isinstance(value, str) and value.startswith(REFERENCE):
        yield value.removeprefix(REFERENCE)
