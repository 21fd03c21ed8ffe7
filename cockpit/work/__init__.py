"""Panes' worktrees, the checks that run in them, and the way from there to the user's branch."""
