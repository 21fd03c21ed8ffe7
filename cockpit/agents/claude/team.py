"""What makes Claude Code one of a team: its role, the gate, its approvals and its MCP servers."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

from cockpit.agents.approvals import allowed, commands_in
from cockpit.agents.base import Seat
from cockpit.core.files import read_text
from cockpit.core.paths import write_private
from cockpit.core.plan import PanePlan
from cockpit.core.records import Json

_APPEND = "--append-system-prompt"
_CONNECT_SECONDS = 30


def gate_hooks(seat: Seat) -> Json:
    def on(tools: str, *words: str) -> Json:
        command = seat.gate_line(*words)
        return {"matcher": tools, "hooks": [{"type": "command", "command": command}]}

    if not seat.gate:
        return {}
    files = ("cwd=cwd", "path=tool_input.file_path", "path=tool_input.notebook_path")
    ended = [on("Bash", "shell-ended", "call=tool_use_id")]
    return {
        "PreToolUse": [
            on("Edit|Write|MultiEdit|NotebookEdit", "before", *files),
            on("Bash", "shell-begins", "call=tool_use_id", "command=tool_input.command"),
            on("WebFetch", "fetch", "url=tool_input.url"),
        ],
        "PostToolUse": ended,
        "PostToolUseFailure": ended,
    }


def await_tools(seat: Seat) -> list[Json]:
    """For a prompt's hooks. Claude waits for a server to connect only when a hook calls it."""
    call = {"type": "mcp_tool", "server": "cockpit", "tool": "status", "timeout": _CONNECT_SECONDS}
    return [{"hooks": [call]}] if seat.cockpit else []


def approvals(seat: Seat) -> list[str]:
    """Permission rules."""
    plan = seat.plan
    rules = [
        rule for command in (plan.recipe.check or "", *plan.allow) for rule in _exactly(command)
    ]
    open_ended = [parts[-1] for command in allowed(plan) if (parts := commands_in(command))]
    rules += map(_starting_with, open_ended)
    if plan.worktree:
        rules += _in_folder("Edit", Path(plan.worktree))
    if plan.worktree and seat.cockpit:  # where `cockpit path` leads
        rules += _in_folder("Read", Path(plan.worktree).parent)
    return [*rules, "mcp__cockpit"] if seat.cockpit else rules


def command_line(seat: Seat, command: list[str], flags: list[str]) -> list[str]:
    """`flags` are cockpit's others. The pane's `args` come last."""
    plan, args = seat.plan, seat.plan.args
    if seat.briefing:
        prompts: list[str] = []
        command, args = (
            list(_without_prompts(each, plan.cwd, prompts)) for each in (command, args)
        )
        path = write_private(seat.files / "briefing.md", "\n\n".join([seat.briefing, *prompts]))
        flags = [*flags, f"{_APPEND}-file", str(path)]
        if "--resume" in flags:  # it would keep the prompt that the conversation began with
            flags += ["--system-prompt-snapshot", "off"]
    return [*command, *flags, *_servers(seat), *_role_flags(plan), *args]


def unapplied(plan: PanePlan) -> list[str]:
    tools = plan.role.tools or []
    left = {
        "tools": plan.role.tools is not None and _has_flag(plan, "--tools"),
        "limits within a tool": any("(" in tool for tool in tools),
        "choice of MCP tools": any(tool.startswith("mcp__") for tool in tools),
        "model": plan.role.model and not _takes_model(plan),
    }
    return [name for name, is_left in left.items() if is_left]


def _role_flags(plan: PanePlan) -> Iterator[str]:
    if _takes_model(plan):
        yield f"--model={plan.role.model}"
    if (tools := plan.role.tools) is not None and not _has_flag(plan, "--tools"):
        built_in = [tool.partition("(")[0] for tool in tools if not tool.startswith("mcp__")]
        yield f"--tools={','.join(dict.fromkeys(built_in))}"
        if len(built_in) == len(tools):
            yield "--strict-mcp-config"


def _takes_model(plan: PanePlan) -> bool:
    return bool(plan.role.model) and not plan.model and not _has_flag(plan, "--model")


def _has_flag(plan: PanePlan, flag: str) -> bool:
    return any(word.partition("=")[0] == flag for word in plan.command + plan.args)


def _servers(seat: Seat) -> list[str]:
    servers = {
        name: {"type": "http" if "url" in server else "stdio", **server}
        for name, server in seat.plan.mcp.items()
    }
    if seat.cockpit:
        program, *args = seat.cockpit
        servers["cockpit"] = {"command": program, "args": args, "alwaysLoad": True}
    if not servers:
        return []
    path = write_private(seat.files / "mcp.json", json.dumps({"mcpServers": servers}))
    return [f"--mcp-config={path}"]


def _without_prompts(words: list[str], cwd: str, prompts: list[str]) -> Iterator[str]:
    """Claude takes only one text to append, so the user's own is moved to `prompts`."""
    rest = iter(words)
    for word in rest:
        flag, joined, value = word.partition("=")
        if flag in (_APPEND, f"{_APPEND}-file"):
            value = value if joined else next(rest, "")
            prompts.append(value if flag == _APPEND else read_text(Path(cwd, value)))
        else:
            yield word


def _exactly(command: str) -> Iterator[str]:
    """The whole, and each part for when the agent runs it alone or adds another."""
    for each in dict.fromkeys([command.strip(), *(parts := commands_in(command))]):
        if each and "*" not in each:
            yield _rule("Bash", each)
        elif each in parts:  # only in a prefix is a star no wildcard
            yield _starting_with(each)


def _starting_with(command: str) -> str:
    return _rule("Bash", f"{command}:*")


def _in_folder(tool: str, folder: Path) -> Iterator[str]:
    """Behind a link, a file must be allowed by both of its names."""
    for name in dict.fromkeys([folder, folder.resolve()]):
        pattern = re.sub(r"[*?\[\]\\]", r"\\\g<0>", str(name))
        yield _rule(tool, f"/{pattern}/**")


def _rule(tool: str, content: str) -> str:
    escaped = re.sub(r"[()\\]", r"\\\g<0>", content)
    return f"{tool}({escaped})"
