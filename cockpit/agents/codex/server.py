"""Asks Codex, through its app server, what only it can say of its settings."""

import asyncio
import json
import os
import signal
from contextlib import suppress

from cockpit.agents.base import Seat
from cockpit.core.records import Json

_ASKING_SECONDS = 20
_LONGEST_REPLY = 1 << 24


async def ask(command: list[str], seat: Seat, questions: dict[str, Json]) -> dict[str, Json]:
    """The result of each method that it has answered."""
    results: dict[str, Json] = {}
    with suppress(OSError, ValueError):  # a timeout is one too
        async with asyncio.timeout(_ASKING_SECONDS):
            await _converse([*command, "app-server"], seat, questions, results)
    return results


async def _converse(
    argv: list[str], seat: Seat, questions: dict[str, Json], results: dict[str, Json]
) -> None:
    server = await asyncio.create_subprocess_exec(
        *argv,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.DEVNULL,
        env=seat.env,
        cwd=seat.plan.cwd,
        limit=_LONGEST_REPLY,
        start_new_session=True,
    )
    assert server.stdin and server.stdout
    greeting = {"initialize": {"clientInfo": {"name": "cockpit", "version": "1"}}}
    try:
        for method, params in (greeting | questions).items():
            request = {"id": method, "method": method, "params": params}
            server.stdin.write(f"{json.dumps(request)}\n".encode())
            reply: Json = {}
            while reply.get("id") != method:
                reply = json.loads(await server.stdout.readline())
            if "result" in reply:
                results[method] = reply["result"]
        server.stdin.close()
        await server.wait()
    finally:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(server.pid, signal.SIGKILL)
