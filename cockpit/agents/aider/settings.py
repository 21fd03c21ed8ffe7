"""What aider gets for one run, on top of the user's own settings."""

import json
from contextlib import suppress
from itertools import pairwise
from pathlib import Path

import yaml

from cockpit.agents.base import Seat
from cockpit.core.paths import write_private
from cockpit.worktrees import top_of, unset_identity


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


def teamwork(seat: Seat) -> list[str]:
    flags = []
    if seat.plan.worktree or seat.plan.recipe.check:
        # After a failure they ask whether to fix it, and cockpit runs the check anyway.
        flags += ["--no-auto-lint", "--no-auto-test"]
    if seat.briefing:
        # A file that is read from the start outlasts /reset, and is not searched for file names.
        text = f"# Your standing instructions\n\n{seat.briefing}\n"
        path = write_private(seat.files / "cockpit-role.md", text)
        flags += [f"--read={file}" for file in (*_configured_reading(seat), path)]
    return flags


def _configured_reading(seat: Seat) -> list[str]:
    """The user's `read` setting, which a --read on the command line would replace."""
    cwd, words = Path(seat.plan.cwd), seat.plan.command + seat.plan.args
    if any(word.partition("=")[0] == "--read" for word in words):
        return []
    named = [cwd / file for flag, file in pairwise(words) if flag in ("-c", "--config")]
    folders = (cwd, top_of(cwd) or cwd, Path(seat.env.get("HOME", "/")))
    variable = seat.env.get("AIDER_READ", "")
    files: object = variable.strip("[]").split(",") if variable.startswith("[") else variable
    for config in named or [folder / ".aider.conf.yml" for folder in folders]:
        with suppress(OSError, yaml.YAMLError, AttributeError):
            files = files or yaml.safe_load(config.read_bytes()).get("read")
    listed = files if isinstance(files, list) else [files]
    return [str(file).strip(" \"'") for file in listed if file]
