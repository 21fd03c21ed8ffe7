"""A plain conversation with a model, built in."""

from cockpit.agents.chat.adapter import Chat

__all__ = ["Chat"]
