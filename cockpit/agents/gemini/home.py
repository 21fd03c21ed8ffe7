"""A home of its own for Gemini CLI, which has no flag for settings.

It holds a copy of the user's settings with cockpit's on top, and links to the rest of theirs.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cockpit.agents.base import Route, Seat
from cockpit.agents.jsonc import commented_json
from cockpit.core.paths import write_private
from cockpit.core.records import Json

VERBATIM = "cockpit"
"""A command whose arguments reach the model with no `@word` expanded."""

# Conversations and bookkeeping stay apart from the user's, and their login is not needed.
_NOT_LINKED = re.compile(r"(settings|projects|state|oauth_creds)\.json.*|commands|tmp|history")


def prepare(seat: Seat, route: Route, events: Iterable[str], hook: str) -> dict[str, str]:
    """Bring the home up to date, and give the variables that make Gemini CLI use it."""
    users_home = Path(seat.env.get("GEMINI_CLI_HOME") or seat.env.get("HOME", "/"))
    home = seat.files / "home"
    theirs, ours = users_home / ".gemini", home / ".gemini"
    _link(users_home.glob(".agents"), home)
    _link((path for path in theirs.glob("*") if not _NOT_LINKED.fullmatch(path.name)), ours)
    _link(theirs.glob("commands/*"), ours / "commands")
    command = 'description = "How cockpit hands over a task"\nprompt = "A task follows."\n'
    write_private(ours / "commands" / f"{VERBATIM}.toml", command)
    settings = _layered(theirs / "settings.json", _settings(route, events, hook))
    write_private(ours / "settings.json", settings)
    trust = "GEMINI_CLI_TRUSTED_FOLDERS_PATH"
    return {
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_API_KEY": route.key,
        "GOOGLE_GEMINI_BASE_URL": route.url,
        "GOOGLE_GENAI_USE_VERTEXAI": "false",
        # The human's answer about a folder outlasts the shift.
        trust: seat.env.get(trust) or str(theirs / "trustedFolders.json"),
    }


def _settings(route: Route, events: Iterable[str], hook: str) -> Json:
    handlers = [{"hooks": [{"type": "command", "name": "cockpit", "command": hook}]}]
    # Compression and other errands name Google's models, which the pane's key cannot use.
    errands = {"match": {"overrideScope": "core"}, "modelConfig": {"model": route.model}}
    return {
        "hooks": dict.fromkeys(events, handlers),
        "security": {"auth": {"selectedType": "gemini-api-key"}},
        "modelConfigs": {"customOverrides": [errands]},
        "general": {"maxAttempts": 1},  # the proxy retries
        "ui": {
            "errorVerbosity": "full",  # or it retries a server's error for ever
            "dynamicWindowTitle": True,
            "hideWindowTitle": False,
            "escapePastedAtSymbols": False,
        },
    }


def _layered(users: Path, ours: Json) -> str:
    text = "{}"
    with suppress(FileNotFoundError):
        text = users.read_text(encoding="utf-8-sig", errors="replace")
    try:
        return json.dumps(_merge(commented_json(text), ours), indent=2)
    except ValueError:
        return text  # Gemini CLI says what is wrong with it


def _merge(under: object, over: object) -> object:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


def _link(targets: Iterable[Path], folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for target in targets:
        with suppress(FileExistsError):
            (folder / target.name).symlink_to(target)
