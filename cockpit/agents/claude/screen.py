"""Reads Claude Code's screen."""

import re
from dataclasses import dataclass

from cockpit.pane.view import View

POINTER = "❯"
DIALOG_HINTS = ("esc to cancel", "enter to confirm", "Do you want to proceed?")

_RULE = re.compile(r"─{3,}|─.*─$")
_DIALOGS = {
    "Trust this folder": "asks whether you trust this folder",
    "Select login method": "waits for you to log in",
    "Choose the text style": "waits for its first-run set-up",
    "custom API key": "asks whether to use the API key in its environment",
    "Press Enter to continue": "waits for Enter",
    "Do you want to": "asks for a permission",
    "esc to cancel": "shows a dialog",
    "enter to confirm": "shows a dialog",
}


@dataclass(frozen=True)
class InputBox:
    row: int
    text: str
    """Includes a grey suggestion, and the `!` of shell mode."""
    footer: str


def input_box(view: View) -> InputBox | None:
    """The box is where the cursor is, so an answer that draws one is not mistaken for it."""
    rules = [y for y, row in enumerate(view.rows) if _RULE.match(row)]
    top = max((y for y in rules if y < view.cursor_y), default=None)
    # In a low pane, the end of a long draft's box is off the screen.
    bottom = min((y for y in rules if y > view.cursor_y), default=len(view.rows))
    if top is None or not "".join(view.rows[top + 1 : top + 2]).startswith((POINTER, "!")):
        return None
    text = "\n".join(view.rows[top + 1 : bottom]).removeprefix(POINTER)
    return InputBox(top + 1, text.lstrip(" \xa0"), " ".join(view.rows[bottom + 1 :]))


def is_working(view: View, box: InputBox | None) -> bool:
    spinning = view.title[1:2] == " " and not view.title.startswith("✳")
    return spinning or bool(box and "esc to interrupt" in box.footer)


def dialog(view: View) -> str | None:
    return next((meaning for text, meaning in _DIALOGS.items() if view.shows(text)), None)
