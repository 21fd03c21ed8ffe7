"""One adapter for each agent. No other package knows an agent's name."""

from functools import cache
from importlib import import_module

from cockpit.agents.base import Agent
from cockpit.core.plan import PanePlan

SESSION_VARIABLES = (
    r"CLAUDECODE|CLAUDE_CODE_(ENTRYPOINT|SESSION_ID|CHILD_SESSION|MESSAGING_\w+|SSE_PORT)"
)
"""A pattern for the variables by which an agent takes itself for a child of another's session."""

# Written like the entry points of the group `cockpit.agents`, by which others add theirs.
_BUILT_IN = {
    "claude": "cockpit.agents.claude:ClaudeCode",
    "aider": "cockpit.agents.aider:Aider",
    "codex": "cockpit.agents.codex:Codex",
    "gemini": "cockpit.agents.gemini:Gemini",
    "opencode": "cockpit.agents.opencode:OpenCode",
    "chat": "cockpit.agents.chat:Chat",
    "repl": "cockpit.agents.repl:Repl",
    "exec": "cockpit.agents.exec:Exec",
}


@cache
def _installed() -> dict[str, str]:
    from importlib.metadata import entry_points  # slow, and the built-in ones do without it

    return {point.name: point.value for point in entry_points(group="cockpit.agents")}


def agent_names() -> list[str]:
    return [*_BUILT_IN | _installed()]


def agent_class(name: str) -> type[Agent]:
    """Raises `KeyError` for an unknown name."""
    module, _, attribute = (_BUILT_IN.get(name) or _installed()[name]).partition(":")
    adapter: type[Agent] = getattr(import_module(module), attribute)
    return adapter


def adapter_of(pane: PanePlan) -> type[Agent]:
    """For a pane that has an agent."""
    return agent_class(pane.agent or "")
