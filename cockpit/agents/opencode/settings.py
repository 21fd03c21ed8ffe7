"""The settings that OpenCode gets for one run, on top of the user's own."""

import json
from contextlib import suppress
from pathlib import Path

from cockpit.agents.base import KEY_VARIABLE, Route, Seat
from cockpit.agents.formats import commented_json
from cockpit.agents.servers import OWN, OWN_TOOL_SECONDS, servers
from cockpit.core.errors import BadInput
from cockpit.core.paths import write_private
from cockpit.core.records import Json

_PLUGIN, _GATE = (Path(__file__).with_name(name) for name in ("plugin.js", "gate.js"))
_PROVIDER = "cockpit"
_TUI_FILE, _INLINE = "OPENCODE_TUI_CONFIG", "OPENCODE_CONFIG_CONTENT"
_BUILT_IN_AGENTS = ("build", "plan", "general", "explore", "title", "summary", "compaction")


def plugin_variables(seat: Seat, options: Json) -> dict[str, str]:
    """Loads the plugin. The one variable for that may be in use, so its file is carried over."""
    settings: Json = {}
    if name := seat.env.get(_TUI_FILE):
        users = Path(seat.plan.cwd, name)
        with suppress(OSError, ValueError, BadInput):  # OpenCode skips such a file too
            settings = _parse(users.read_text(encoding="utf-8-sig"), name)
        settings["plugin"] = [_anchored(p, users.parent) for p in settings.get("plugin", [])]
    settings.setdefault("plugin", []).append([_PLUGIN.as_uri(), options])
    return {_TUI_FILE: str(write_private(seat.files / "tui.json", json.dumps(settings)))}


def inline_variables(seat: Seat) -> dict[str, str]:
    """Inline settings outrank a project's, which those in a file would not."""
    settings, env = _parse(seat.env.get(_INLINE, ""), _INLINE), {}
    if seat.route:
        _route(settings, seat.route)
        env[KEY_VARIABLE] = seat.route.key
    if seat.briefing:
        briefing = write_private(seat.files / "briefing.md", seat.briefing)
        settings.setdefault("instructions", []).append(str(briefing))
    if seat.gate:
        settings.setdefault("plugin", []).append([_GATE.as_uri(), {"gate": seat.gate}])
    for name, server in servers(seat).items():
        settings.setdefault("mcp", {})[name] = _server(name, server)
    return env | {_INLINE: json.dumps(settings)}


def _server(name: str, server: Json) -> Json:
    if "url" in server:
        return {"type": "remote", "enabled": True, **server}
    entry: Json = {"type": "local", "enabled": True, "command": ["/bin/sh", server["script"]]}
    return entry | {"timeout": OWN_TOOL_SECONDS * 1000} if name == OWN else entry


def _route(settings: Json, route: Route) -> None:
    model = f"{_PROVIDER}/{route.model}"
    settings.setdefault("provider", {})[_PROVIDER] = {
        "npm": "@ai-sdk/openai-compatible",
        "options": {"baseURL": f"{route.url}/v1", "apiKey": f"{{env:{KEY_VARIABLE}}}"},
        # Or it would put a note in an image's place. The proxy refuses one that is of no use.
        "models": {route.model: {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
    }
    for name in _BUILT_IN_AGENTS:
        settings.setdefault("agent", {}).setdefault(name, {})["model"] = model
    settings |= {"model": model, "small_model": model}
    settings |= {"enabled_providers": [_PROVIDER], "disabled_providers": []}


def _anchored(plugin: str | list[str], folder: Path) -> object:
    if isinstance(plugin, list):
        return [_anchored(plugin[0], folder), *plugin[1:]]
    return str(folder / plugin) if plugin.startswith(".") else plugin


def _parse(text: str, source: str) -> Json:
    try:
        settings = commented_json(text, last_commas=True)
    except ValueError as error:
        raise BadInput(f"{source} is not valid JSON: {error}") from None
    if not isinstance(settings, dict):
        raise BadInput(f"{source} is not a JSON object")
    return settings
