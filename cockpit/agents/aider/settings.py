"""What aider gets for one run, on top of the user's own settings."""

import json
from pathlib import Path

from cockpit.agents.base import Seat
from cockpit.core.paths import write_private
from cockpit.worktrees import unset_identity


def identity(seat: Seat) -> dict[str, str]:
    """Where git has no identity, aider would write a made-up one into the repository."""
    stand_in = {"user.name": "aider", "user.email": "aider@example.invalid"}
    env: dict[str, str] = {}
    count = int(seat.env.get("GIT_CONFIG_COUNT", 0))
    for key in unset_identity(Path(seat.plan.cwd), seat.env):
        env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": stand_in[key]}
        env["GIT_CONFIG_COUNT"] = str(count := count + 1)
    return env


def routing(seat: Seat) -> list[str]:
    if not (route := seat.route):
        return []
    model, base = f"openai/{route.model}", f"{route.url}/v1"
    # aider lays each .env over its environment, and the one that it is given comes last.
    variables = dict.fromkeys(("OPENAI_API_BASE", "OPENAI_BASE_URL"), base)
    variables |= dict.fromkeys(("OPENAI_API_KEY", "AIDER_OPENAI_API_KEY"), route.key)
    variables |= dict.fromkeys(("NO_PROXY", "no_proxy"), seat.env["NO_PROXY"])
    dotenv = "".join(f"{name}={value}\n" for name, value in variables.items())
    # With no entry for the model, aider would download a price list to look for one.
    # It is for the proxy to refuse an image that the model cannot see.
    entry = {"litellm_provider": "openai", "mode": "chat", "supports_vision": True}
    metadata = json.dumps({model: entry})
    return [
        *("--model", model, "--weak-model", model, "--editor-model", model),
        *("--openai-api-base", base),
        *("--env-file", str(write_private(seat.files / "env", dotenv))),
        *(
            "--model-metadata-file",
            str(write_private(seat.files / "model.json", metadata)),
        ),
    ]
