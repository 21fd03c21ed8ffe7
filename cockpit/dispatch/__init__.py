"""Queues, and the life of tasks and panes."""
