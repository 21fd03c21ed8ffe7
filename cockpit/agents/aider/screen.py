"""Reads aider's screen, at any width."""

import re
from dataclasses import dataclass

from cockpit.pane.view import View, squash

_PROMPT = re.compile(r"[\w -]{0,24}> ?")
_CHOICES = re.compile(r"\(Y\)es/\(N\)o[^\[]*\[\w+\]:(\w*)$")
ADD_FILE = "Add file to the chat?"
_FILE_QUESTIONS = (
    ADD_FILE,
    "Create new file?",
    "Allow edits to file that has not been added to the chat?",
)


@dataclass(frozen=True)
class Question:
    text: str
    reply: str
    """What has been typed so far."""
    file_rows: list[str]
    """For a question about a file: its path, as the pane has wrapped it."""


def waits_for_input(view: View) -> bool:
    return view.paste_mode and not view.canonical


def has_crashed(view: View) -> bool:
    return squash("".join(view.rows[: view.cursor_y + 1])).endswith("inyourbrowser?(Y/n)")


def prompt_is_empty(view: View) -> bool:
    if not (_PROMPT.fullmatch(view.before_cursor) and view.cursor_row.endswith(">")):
        return False
    # Each line of a draft has a prompt of its own.
    above = view.rows[view.cursor_y - 1] if view.cursor_y else ""
    return not above.startswith(view.cursor_row) and not any(view.rows[view.cursor_y + 1 :])


def shows_prompt(view: View) -> bool:
    return any(_PROMPT.match(row) for row in view.rows[: view.cursor_y + 1])


def question(view: View) -> Question | None:
    """aider prints an empty line, the subject, and the question."""
    rows = view.rows[: view.cursor_y + 1]
    for first in reversed(range(len(rows))):
        asked = squash("".join(rows[first:]))
        if not (choices := _CHOICES.search(asked)):
            continue
        for wording in _FILE_QUESTIONS:
            if (start := _start_of(squash(wording) + choices[0], rows)) is not None:
                blank = max((y for y in range(start) if not rows[y]), default=start)
                return Question(wording, choices[1], rows[blank + 1 : start])
        start = max((y for y in range(first + 1) if rows[y][:1].isupper()), default=first)
        return Question("".join(rows[start:]).partition("(Y)es")[0].strip(), choices[1], [])
    return None


def is_past(asked: Question, view: View) -> bool:
    """Whether aider has taken its answer, and is at work or at a later prompt."""
    if not waits_for_input(view):
        return True
    if now := question(view):
        return (now.text, now.file_rows) != (asked.text, asked.file_rows)
    return prompt_is_empty(view)


def _start_of(ending: str, rows: list[str]) -> int | None:
    starts = (y for y in reversed(range(len(rows))) if squash("".join(rows[y:])) == ending)
    return next(starts, None)
