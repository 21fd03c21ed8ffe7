"""Reads Codex's screen and its title."""

import re
from dataclasses import dataclass

from cockpit.pane.view import View

POINTER = "›"
TITLE = ["activity", "run-state"]
"""What Codex is told to put in the title. Without `activity`, an approval reads as work."""
DIALOG_HINTS = ("enter to confirm", "enter select", "enter confirm")

_CHOICE = re.compile(rf"[{POINTER}>] \d+\. ")
_DIALOGS = {
    "Trust this folder": "asks whether you trust this folder",
    "Trust and continue": "asks whether you trust this folder",
    "Hooks need review": "asks you to review hooks",
    "Sign in with ChatGPT": "waits for you to log in",
    "Update available": "asks whether to update itself",
}


@dataclass(frozen=True)
class InputBox:
    row: int
    text: str
    """Down to the cursor's row. Includes the grey invitation, and the `!` of shell mode."""


def input_box(view: View) -> InputBox | None:
    """The box is where the cursor is: earlier prompts are drawn just like it."""
    if not view.title or needs_human(view) or is_browsing(view):
        return None
    for y in range(min(view.cursor_y, len(view.rows) - 1), -1, -1):
        if (row := view.rows[y]).startswith((POINTER, "!")) and not _CHOICE.match(row):
            text = "\n".join(view.rows[y : view.cursor_y + 1])
            return InputBox(y, text.removeprefix(POINTER).strip())
        if row[:2].strip():
            break
    return None


def is_ready(view: View) -> bool:
    return view.title.strip() == "Ready"


def is_cleared(view: View) -> bool:
    """Whether it shows its greeting, and no prompt."""
    box = input_box(view)
    if not box or box.text.startswith("/") or not is_ready(view):
        return False
    above = view.rows[: box.row]
    return view.shows(">_ OpenAI Codex") and not any(row.startswith(POINTER) for row in above)


def is_starting(view: View) -> bool:
    return not view.title or "Starting" in view.title


def is_working(view: View) -> bool:
    return any(word in view.title for word in ("Working", "Thinking", "Waiting"))


def needs_human(view: View) -> bool:
    return "Action Required" in view.title


def is_browsing(view: View) -> bool:
    """Whether an earlier prompt is being picked, to go back to."""
    return any("↵ rewind" in row and "esc back" in row for row in view.last_lines(1))


def dialog(view: View) -> str | None:
    if needs_human(view):
        return "asks for a permission" if view.shows("Would you like to") else "waits for you"
    if is_browsing(view):
        return "shows its transcript: press Esc there"
    # These come before the title is set, and so before any answer that could quote them.
    for text, meaning in _DIALOGS.items():
        if not view.title and view.shows(text):
            return meaning
    return "shows a dialog" if any(map(_CHOICE.match, view.rows)) else None
