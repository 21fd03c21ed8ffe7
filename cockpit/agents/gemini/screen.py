"""Reads Gemini CLI's screen and its title."""

import re

from cockpit.agents import envelope
from cockpit.pane.view import View, squash

DIALOG_HINTS = ("● 1.",)
PASTED = "[Pasted Text:"

_MOST_LINES, _MOST_CHARACTERS = 5, 500
_FIRST_ROW = re.compile(r"[ │]{1,2}[>*!] ")
_INVITATION = re.compile(r"[ │]{1,2}[>*]   (Type your message|Press 'Esc' for NORMAL)")
_CHOICE = re.compile(r"^ ?│ +● ", re.MULTILINE)
_PLACEHOLDER = r">\[PastedText:\d+(lines|chars)(#\d+)?\]"
_DIALOGS = {
    "Trust folder": "asks whether you trust this folder",
    "Do you trust": "asks whether you trust this folder",
    "Keep trying": "got an error from the model, and asks whether to keep trying",
    "Allow once": "asks for a permission",
    "How would you like to authenticate": "waits for you to log in",
}


def input_box(view: View) -> str | None:
    """What it shows, down to the cursor. With no box, the cursor is parked at the margin."""
    if view.cursor_x == 0 or needs_human(view):
        return None
    rows = view.rows[: view.cursor_y + 1]
    top = max((y for y, row in enumerate(rows) if _FIRST_ROW.match(row)), default=0)
    return "\n".join(row.strip("│") for row in rows[top:])


def is_empty(view: View) -> bool:
    invitation = _INVITATION.match(view.cursor_row)
    return bool(invitation and 0 < view.cursor_x < invitation.start(1))


def end_of_task(task_id: str) -> str:
    """A pattern for the end of a box that holds the task, without its white space."""
    return f"{_PLACEHOLDER}|{re.escape(squash(envelope.closing(task_id)))}"


def holds_task(view: View, task_id: str) -> bool:
    text = squash(input_box(view) or "")
    return bool(re.fullmatch(_PLACEHOLDER, text)) or text.endswith(
        squash(envelope.closing(task_id))
    )


def is_folded(text: str) -> bool:
    """Whether a paste of it shows as `PASTED`. JavaScript counts UTF-16 units."""
    return text.count("\n") >= _MOST_LINES or len(text.encode("utf-16-le")) > 2 * _MOST_CHARACTERS


def is_ready(view: View) -> bool:
    return view.title.startswith("◇")


def is_working(view: View) -> bool:
    return view.title.startswith(("✦", "⏲"))


def needs_human(view: View) -> bool:
    return view.title.startswith("✋")


def dialog(view: View) -> str | None:
    # A dialog is the last thing drawn. Those that have been answered may still show above it.
    in_frame = any(row.lstrip().startswith(("╰", "│")) for row in view.last_lines(1))
    if not needs_human(view) and (view.cursor_x or not (in_frame or _CHOICE.search(view.text))):
        return None
    text = view.text.rpartition("╭")[2]
    return next((meaning for words, meaning in _DIALOGS.items() if words in text), "shows a dialog")
