"""Codex's settings for one run. They are all flags, so no file of the user's is touched."""

import asyncio
import json
import os
import signal
from collections.abc import Iterable, Mapping
from contextlib import suppress

from cockpit.agents.base import Route, Seat
from cockpit.core.records import Json

KEY_VARIABLE = "COCKPIT_PROXY_KEY"

_ASKING_SECONDS = 20
_LONGEST_REPLY = 1 << 24


def flags(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items() for word in ("-c", f"{key}={_toml(value)}")]


def hooks(events: Iterable[str], command: str) -> Json:
    handlers = [{"hooks": [{"type": "command", "command": command}]}]
    return {f"hooks.{event}": handlers for event in events}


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


async def trust(command: list[str], ours: Json, seat: Seat) -> Json | None:
    """The `hooks.state` that trusts our hooks and no others. None if Codex would not say.

    Codex runs a hook only if it knows its hash, and how it hashes is its own affair.
    """
    with suppress(OSError, ValueError, LookupError, TypeError, TimeoutError):
        async with asyncio.timeout(_ASKING_SECONDS):
            listed = await _list_hooks([*command, *flags(ours), "app-server"], seat)
        commands = {handlers[0]["hooks"][0]["command"] for handlers in ours.values()}
        return {
            hook["key"]: {"trusted_hash": hook["currentHash"]}
            for hook in listed["result"]["data"][0]["hooks"]
            if hook["source"] == "sessionFlags" and hook["command"] in commands
        }
    return None


async def _list_hooks(argv: list[str], seat: Seat) -> Json:
    pipe, cwd = asyncio.subprocess.PIPE, seat.plan.cwd
    server = await asyncio.create_subprocess_exec(
        *argv,
        stdin=pipe,
        stdout=pipe,
        stderr=asyncio.subprocess.DEVNULL,
        env=seat.env,
        cwd=cwd,
        limit=_LONGEST_REPLY,
        start_new_session=True,
    )
    assert server.stdin and server.stdout
    try:
        for method, params in (
            ("initialize", {"clientInfo": {"name": "cockpit", "version": "1"}}),
            ("hooks/list", {"cwds": [cwd]}),
        ):
            request = {"id": method, "method": method, "params": params}
            server.stdin.write(f"{json.dumps(request)}\n".encode())
            reply: Json = {}
            while reply.get("id") != method:
                reply = json.loads(await server.stdout.readline())
        server.stdin.close()
        await server.wait()
        return reply
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)


def _toml(value: object) -> str:
    if isinstance(value, dict):
        return "{" + ",".join(f"{_toml(key)}={_toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
