"""Flows: graphs of steps for several agents, written in YAML and run by the supervisor."""
