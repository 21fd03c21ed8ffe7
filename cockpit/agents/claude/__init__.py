"""Claude Code."""

from cockpit.agents.claude.adapter import ClaudeCode

__all__ = ["ClaudeCode"]
