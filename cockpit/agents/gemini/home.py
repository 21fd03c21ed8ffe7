"""A home of its own for Gemini CLI, which has no flag for settings.

It holds a copy of the user's settings with cockpit's on top, and links to the rest of theirs.
"""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cockpit.agents.base import Route, Seat
from cockpit.agents.checkup import table
from cockpit.agents.formats import commented_json
from cockpit.agents.gemini import trust
from cockpit.agents.gemini.policy import EDITING_TOOLS, SHELL, policy
from cockpit.agents.servers import OWN, OWN_TOOL_SECONDS, servers
from cockpit.core.paths import write_private
from cockpit.core.records import Json
from cockpit.core.text import fenced

VERBATIM = "cockpit"
"""A command whose arguments reach the model with no `@word` expanded."""

_DOLLAR = r"\${COCKPIT_UNSET:-$}"  # variables in a header are expanded twice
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
    if seat.briefing:
        write_private(ours / "GEMINI.md", _instructions(seat.briefing, theirs / "GEMINI.md"))
    settings = _settings(route, events, hook)
    settings["hooks"] |= _gate_hooks(seat) if seat.gate else {}
    settings["mcpServers"] = {name: _server(name, each) for name, each in servers(seat).items()}
    if rules := policy(seat):
        settings["policyPaths"] = [str(write_private(seat.files / "policy.toml", rules))]
    write_private(ours / "settings.json", _layered(theirs / "settings.json", settings, ours))
    return {
        "GEMINI_CLI_HOME": str(home),
        "GEMINI_API_KEY": route.key,
        "GOOGLE_GEMINI_BASE_URL": route.url,
        "GOOGLE_GENAI_USE_VERTEXAI": "false",
        trust.VARIABLE: str(trust.trust_file(seat, theirs)),
    }


def _instructions(briefing: str, users: Path) -> str:
    """Outside a code fence, Gemini CLI takes an `@word` for a file to import."""
    return f"Follow these instructions:\n{fenced(briefing)}\n\n{_read(users)}"


def _gate_hooks(seat: Seat) -> Json:
    def group(tools: str, *question: str) -> Json:
        hook = {"type": "command", "name": "cockpit gate", "command": seat.gate_line(*question)}
        return {"matcher": f"^({tools})$", "hooks": [hook]}

    edits = group("|".join(EDITING_TOOLS), "before", "cwd=cwd", "path=tool_input.file_path")
    shell = group(SHELL, "shell-begins", "call=tool_input.command", "command=tool_input.command")
    fetches = group("web_fetch", "fetch", "url=tool_input.prompt", "url=tool_input.url")
    return {
        "BeforeTool": [edits, shell, fetches],
        "AfterTool": [group(SHELL, "shell-ended", "call=tool_input.command")],
    }


def _server(name: str, server: Json) -> Json:
    if "url" in server:
        headers = {
            header: value.replace("$", _DOLLAR) for header, value in server["headers"].items()
        }
        return {"httpUrl": server["url"], "headers": headers}
    entry: Json = {"command": "/bin/sh", "args": [server["script"]]}
    return entry | {"timeout": OWN_TOOL_SECONDS * 1000} if name == OWN else entry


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


def _layered(users: Path, ours: Json, folder: Path) -> str:
    try:
        theirs = commented_json(text := _read(users))
    except ValueError:
        return text  # Gemini CLI says what is wrong with it
    if isinstance(theirs, dict):
        # Naming any policy turns the usual folder off.
        if "policyPaths" in ours and not theirs.get("policyPaths"):
            theirs["policyPaths"] = [str(folder / "policies")]
        for name in ours["mcpServers"]:
            table(theirs, "mcpServers").pop(name, None)
    return json.dumps(_merge(theirs, ours), indent=2)


def _read(file: Path) -> str:
    with suppress(FileNotFoundError):
        return file.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _merge(under: object, over: object) -> object:
    if isinstance(under, dict) and isinstance(over, dict):
        return under | {key: _merge(under.get(key), value) for key, value in over.items()}
    return under + over if isinstance(under, list) and isinstance(over, list) else over


def _link(targets: Iterable[Path], folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for target in targets:
        with suppress(FileExistsError):
            (folder / target.name).symlink_to(target)
