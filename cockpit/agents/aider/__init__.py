"""aider."""

from cockpit.agents.aider.adapter import Aider

__all__ = ["Aider"]
