"""Checkouts and their changes. No other package knows git."""

from cockpit.worktrees.git import is_repository, uncommitted_changes, unset_identity

__all__ = ["is_repository", "uncommitted_changes", "unset_identity"]
