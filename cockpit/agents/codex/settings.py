"""Codex's settings for one run. They are all flags, so no file of the user's is touched."""

import shlex
import sys
import tomllib
from argparse import ArgumentParser
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from cockpit.agents.approvals import approved_lines
from cockpit.agents.base import KEY_VARIABLE, Route, Seat
from cockpit.agents.formats import inline_toml
from cockpit.agents.servers import OWN, OWN_TOOL_SECONDS, servers
from cockpit.core.records import Json

INSTRUCTIONS = "developer_instructions"

_APPROVER = [sys.executable, "-I", "-S", str(Path(__file__).with_name("approve.py"))]


def flags(settings: Mapping[str, object]) -> list[str]:
    return [
        word for key, value in settings.items() for word in ("-c", f"{key}={inline_toml(value)}")
    ]


def hooks(events: Iterable[str], command: str, seat: Seat) -> Json:
    groups = {event: [_hook(command)] for event in events}
    if seat.gate:
        begins = seat.gate_line("shell-begins", "call=tool_use_id", "command=tool_input.command")
        # A patch that comes as a shell command is announced again as apply_patch.
        groups["PreToolUse"] = [
            _hook(seat.gate_line("before", "cwd=cwd", "patch=tool_input.command"), "apply_patch"),
            _hook(begins, "Bash"),
        ]
        groups["PostToolUse"] = [_hook(seat.gate_line("shell-ended", "call=tool_use_id"), "Bash")]
    if lines := approved_lines(seat.plan):
        groups["PermissionRequest"] = [_hook(shlex.join([*_APPROVER, lines]), "Bash")]
    return {f"hooks.{event}": each for event, each in groups.items()}


def trust(ours: Json, listed: Json | None) -> Json | None:
    """The `hooks.state` that trusts our hooks and no others. None if Codex would not say.

    Codex runs a hook only if it knows its hash, and how it hashes is its own affair.
    """
    commands = {group["hooks"][0]["command"] for groups in ours.values() for group in groups}
    with suppress(LookupError, TypeError):
        return {
            hook["key"]: {"trusted_hash": hook["currentHash"]}
            for hook in (listed or {})["data"][0]["hooks"]
            if hook["source"] == "sessionFlags" and hook["command"] in commands
        }
    return None


def routing(route: Route) -> Json:
    provider = {
        "name": "cockpit",
        "base_url": f"{route.url}/v1",
        "env_key": KEY_VARIABLE,
        "wire_api": "responses",
        # The proxy retries too, and Codex multiplies these two.
        "request_max_retries": 0,
        "stream_max_retries": 1,
    }
    return {"model": route.model, "model_provider": "cockpit", "model_providers.cockpit": provider}


def mcp(seat: Seat) -> tuple[Json, dict[str, str]]:
    """Settings, and the variables that keep the values of headers out of them."""
    settings: Json = {}
    env: dict[str, str] = {}
    for name, server in servers(seat).items():
        if "url" in server:
            variables = {}
            for header, value in server["headers"].items():
                variables[header] = f"COCKPIT_MCP_SECRET_{len(env)}"
                env[variables[header]] = value
            entry = {"url": server["url"], "env_http_headers": variables}
        else:
            entry = {"command": "/bin/sh", "args": [server["script"]]}
        if name == OWN:
            entry["default_tools_approval_mode"] = "approve"
            entry["tool_timeout_sec"] = OWN_TOOL_SECONDS
            entry["required"] = True  # or a first turn may go without it
        settings[name] = entry
    return {"mcp_servers": settings} if settings else {}, env


def instructions(seat: Seat, read: Json) -> str:
    """The user's own, which the flag replaces, and then the briefing. `read` is `config/read`'s."""
    own = read.get("config", {}).get(INSTRUCTIONS)
    parser = ArgumentParser(add_help=False, allow_abbrev=False)
    parser.add_argument("-p", "--profile", nargs="?")
    parser.add_argument("-c", "--config", nargs="?", const="", action="append", default=[])
    chosen, _ = parser.parse_known_args([*seat.plan.command, *seat.plan.args])
    if chosen.profile:  # the app server takes none
        home = Path(seat.env.get("CODEX_HOME") or Path(seat.env.get("HOME", "/"), ".codex"))
        with suppress(OSError, ValueError, KeyError):
            own = tomllib.loads((home / f"{chosen.profile}.config.toml").read_text())[INSTRUCTIONS]
    for setting in chosen.config:
        if setting.startswith(f"{INSTRUCTIONS}="):
            own = setting.partition("=")[2]
            with suppress(ValueError):
                own = tomllib.loads(setting)[INSTRUCTIONS]
    return f"{own}\n\n{seat.briefing}" if own else seat.briefing


def _hook(command: str, tool: str | None = None) -> Json:
    group: Json = {"hooks": [{"type": "command", "command": command}]}
    return group | {"matcher": f"^{tool}$"} if tool else group
