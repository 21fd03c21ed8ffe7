"""LiteLLM's configuration: the user's own, if they have one, with cockpit's laid over it."""

from collections.abc import Iterator, Mapping

from cockpit.core.records import Json
from cockpit.models.catalog import REFERENCE, Catalog, Deployment
from cockpit.models.keys import HIDDEN_OPENAI_KEY, OPENAI_KEY
from cockpit.models.ollama import server_of

_REQUEST_SECONDS = 600
_LONGEST_PROBE_SECONDS = 300
_NEED_A_DATABASE = {
    "general_settings": ("database_url", "store_model_in_db"),
    "litellm_settings": ("max_budget", "max_internal_user_budget"),
    "environment_variables": ("DATABASE_URL",),
}

# No downloads, no telemetry, no .env, and no pages.
QUIET = dict.fromkeys(
    [
        "LITELLM_LOCAL_MODEL_COST_MAP",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS",
        "LITELLM_LOCAL_BLOG_POSTS",
        "LITELLM_LOCAL_POLICY_TEMPLATES",
        "LITELLM_LOCAL_AUTOROUTER_PRESETS",
        "LITELLM_TELEMETRY_DISABLED",
        "NO_DOCS",
        "NO_REDOC",
        "NO_OPENAPI",
        "DISABLE_ADMIN_UI",
    ],
    "True",
) | {"LITELLM_MODE": "PRODUCTION"}


def litellm_config(catalog: Catalog, env: Mapping[str, str]) -> Json:
    theirs = catalog.config
    router = {
        "num_retries": 1,
        # Agents wait out a limit themselves, and a request that timed out would do so again.
        "retry_policy": {"RateLimitErrorRetries": 0, "TimeoutErrorRetries": 0},
        "timeout": _REQUEST_SECONDS,
        # With nowhere else to go, a cooldown only turns a wrong key's 401 into a 429.
        "disable_cooldowns": all(d.id == d.name for d in catalog.deployments),
    }
    settings = {"drop_params": True, **(theirs.get("litellm_settings") or {})}
    settings.pop("fallbacks", None)
    callbacks = settings.get("callbacks") or []
    callbacks = [callbacks] if isinstance(callbacks, str) else callbacks
    router = {key: value for key, value in router.items() if key not in settings}
    return theirs | {
        "model_list": [_entry(deployment, env) for deployment in catalog.deployments],
        "router_settings": router
        | (theirs.get("router_settings") or {})
        | {"fallbacks": catalog.fallbacks},
        "litellm_settings": settings
        | {"callbacks": [*callbacks, "cockpit.models.plugin.accountant"]},
        "general_settings": (theirs.get("general_settings") or {})
        | {
            "master_key": "os.environ/LITELLM_MASTER_KEY",
            "custom_auth": "cockpit.models.plugin.authenticate",
        },
    }


def unusable_settings(config: Json) -> Iterator[tuple[tuple[str, str], str]]:
    """The places in a user's config that cockpit's proxy cannot honour, each with the reason."""
    instead = "Remove it, or run that proxy yourself and use `proxy: {url: ...}`."
    for section, keys in _NEED_A_DATABASE.items():
        for key in keys:
            if (config.get(section) or {}).get(key):
                yield (
                    (section, key),
                    f"{key} needs a database, and cockpit's proxy has none. {instead}",
                )
    if (config.get("general_settings") or {}).get("custom_auth"):
        place = "general_settings", "custom_auth"
        yield place, f"cockpit needs custom_auth itself, to tell its panes apart. {instead}"


def _entry(deployment: Deployment, env: Mapping[str, str]) -> Json:
    params = deployment.params
    key = params.get("api_key", deployment.provider == "openai" and REFERENCE + OPENAI_KEY)
    if key == REFERENCE + OPENAI_KEY:
        params = params | {"api_key": REFERENCE + HIDDEN_OPENAI_KEY}
    if deployment.is_ollama:
        params = params | {"api_base": server_of(deployment, env).url}
    info = {
        "health_check_timeout": _LONGEST_PROBE_SECONDS,
        **deployment.info,
    }
    return deployment.entry | {"litellm_params": params, "model_info": info | {"id": deployment.id}}
