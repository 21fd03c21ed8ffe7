"""A pane's MCP servers, for agents that would show a setting in argv or expand what it holds."""

import shlex

from cockpit.agents.base import Seat
from cockpit.core.paths import write_private
from cockpit.core.records import Json

OWN = "cockpit"
"""The name of the server with cockpit's own tools."""
OWN_TOOL_SECONDS = 24 * 3600
"""One of them may wait for a task, or for a merge's check."""


def servers(seat: Seat) -> dict[str, Json]:
    """Each has `url` and `headers`, or a `script` for sh that starts it with its variables."""
    found = dict(seat.plan.mcp)
    if seat.cockpit:
        # Agents pass a server only a few of their variables.
        env = {name: value for name, value in seat.env.items() if name.startswith("COCKPIT_")}
        found[OWN] = {"command": seat.cockpit[0], "args": seat.cockpit[1:], "env": env}
    return {
        name: server if "url" in server else {"script": _script(seat, name, server)}
        for name, server in found.items()
    }


def _script(seat: Seat, name: str, server: Json) -> str:
    lines = [["export", f"{variable}={value}"] for variable, value in server["env"].items()]
    lines.append(["exec", server["command"], *server["args"]])
    text = "".join(f"{shlex.join(line)}\n" for line in lines)
    return str(write_private(seat.files / "servers" / f"{name}.sh", text))
