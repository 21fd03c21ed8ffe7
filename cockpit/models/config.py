"""LiteLLM's configuration, made from the layout's `models`."""

from collections.abc import Mapping

from cockpit.core.records import Json

HEALTH_SECONDS = 10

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


def litellm_config(models: Mapping[str, Json]) -> Json:
    return {
        "model_list": [_deployment(name, params) for name, params in models.items()],
        "router_settings": {
            "num_retries": 1,
            # Agents wait out a limit themselves, and can show that they do.
            "retry_policy": {"RateLimitErrorRetries": 0},
            # A cooldown turns a wrong key's 401 into a 429, which reads as a usage limit.
            "disable_cooldowns": True,
            "fallbacks": [{n: [p["fallback"]]} for n, p in models.items() if p.get("fallback")],
        },
        "litellm_settings": {
            "drop_params": True,
            "turn_off_message_logging": True,
            "callbacks": ["cockpit.models.plugin.accountant"],
        },
        "general_settings": {
            "master_key": "os.environ/LITELLM_MASTER_KEY",
            "custom_auth": "cockpit.models.plugin.authenticate",
        },
    }


def _deployment(name: str, params: Json) -> Json:
    params = {key: value for key, value in params.items() if key != "fallback"}
    provider, _, model = params["model"].partition("/")
    if "api_base" in params and provider in ("openai", "hosted_vllm"):
        # Such a server may speak only chat completions, and must not be sent OPENAI_API_KEY.
        params = {"api_key": "none", "use_chat_completions_api": True, **params}
        if params["use_chat_completions_api"]:
            params["model"] = f"hosted_vllm/{model}"
    info = {"id": name, "health_check_timeout": HEALTH_SECONDS}
    return {"model_name": name, "litellm_params": params, "model_info": info}
