"""The pane host, which owns an agent's terminal, and the way to talk to it."""
