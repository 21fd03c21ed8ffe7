"""Codex."""

from cockpit.agents.codex.adapter import Codex

__all__ = ["Codex"]
