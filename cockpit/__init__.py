"""Run a mixed team of coding agents in fixed terminal panes. The API is `cockpit.client`."""

__version__ = "0.1.0"
