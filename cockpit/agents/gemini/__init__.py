"""Gemini CLI."""

from cockpit.agents.gemini.adapter import Gemini

__all__ = ["Gemini"]
