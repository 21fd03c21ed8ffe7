"""Checkouts and their changes. No other package knows git."""

from cockpit.worktrees.checkout import Head
from cockpit.worktrees.free import CACHES
from cockpit.worktrees.git import Conflict, GitError
from cockpit.worktrees.gitdir import main_checkout, prefix_of, top_of
from cockpit.worktrees.questions import (
    is_ignored,
    is_repository,
    touched_since,
    uncommitted_changes,
    unset_identity,
)
from cockpit.worktrees.redaction import Redaction
from cockpit.worktrees.repository import Repository
from cockpit.worktrees.saving import Saved
from cockpit.worktrees.worktree import Worktree

__all__ = [
    "CACHES",
    "Conflict",
    "GitError",
    "Head",
    "Redaction",
    "Repository",
    "Saved",
    "Worktree",
    "is_ignored",
    "is_repository",
    "main_checkout",
    "prefix_of",
    "top_of",
    "touched_since",
    "uncommitted_changes",
    "unset_identity",
]
