"""OpenCode."""

from cockpit.agents.opencode.adapter import OpenCode

__all__ = ["OpenCode"]
