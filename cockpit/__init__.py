"""Run a mixed team of coding agents in fixed terminal panes. The API is `cockpit.client`."""
