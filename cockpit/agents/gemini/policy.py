"""What Gemini CLI may do without asking, as a file for its policy engine."""

import re
from collections.abc import Iterator

from cockpit.agents.approvals import allowed, commands_in
from cockpit.agents.base import Seat
from cockpit.agents.formats import inline_toml
from cockpit.agents.servers import OWN
from cockpit.core.records import Json

SHELL = "run_shell_command"
EDITING_TOOLS = ("write_file", "replace")

# The lowest of the user's tier: above Gemini CLI's own rules, and below each of theirs.
_ALLOW = {"decision": "allow", "priority": 0}
_NEVER_UP = r'([^."]|\.[^."])*'
# As in its own mode for edits, which keeps asking about .gemini and .vscode.
_PATH_CHECK = """\
[[safety_checker]]
toolName = {}
priority = 0
checker = {{type = "in-process", name = "allowed-path", required_context = ["environment"]}}
"""


def policy(seat: Seat) -> str:
    tables = [
        "[[rule]]\n"
        + "".join(f"{key} = {inline_toml(value)}\n" for key, value in (r | _ALLOW).items())
        for r in _rules(seat)
    ]
    if seat.plan.worktree:
        tables.append(_PATH_CHECK.format(inline_toml(EDITING_TOOLS)))
    return "\n".join(tables)


def _rules(seat: Seat) -> Iterator[Json]:
    plan = seat.plan
    # It wants a rule for the whole of a line, and for each of the commands in it.
    for line in allowed(plan):
        *first, last = commands_in(line) or [line]
        yield {"toolName": SHELL, "commandPrefix": list(dict.fromkeys([line.strip(), last]))}
        yield from map(_exactly, first)
    if check := plan.recipe.check:
        yield from map(_exactly, dict.fromkeys([check.strip(), *map(_bare, commands_in(check))]))
    if plan.worktree:
        inside = rf'\x00"file_path":"({_literal(plan.worktree)}/|[^/~."]|\.[^."]){_NEVER_UP}"'
        yield {"toolName": EDITING_TOOLS, "argsPattern": inside}
    if seat.cockpit:
        yield {"toolName": "*", "mcpName": OWN}


def _bare(command: str) -> str:
    """Without the brackets of a subshell that it begins or ends."""
    command = command.removeprefix("(")
    return (command.removesuffix(")") if "(" not in command else command).strip()


def _exactly(command: str) -> Json:
    pattern = rf'\x00"command":"{_literal(command)}"'
    return {"toolName": SHELL, "argsPattern": pattern, "allowRedirection": True}


def _literal(text: str) -> str:
    """A pattern is matched against a call's arguments as JSON.

    It is refused if a `?` or `*` seems to be within a repeated group, even an escaped one.
    """
    return re.sub(
        r"[\\^$.|?*+()\[\]{}]", lambda sign: rf"\x{ord(sign[0]):x}", inline_toml(text)[1:-1]
    )
