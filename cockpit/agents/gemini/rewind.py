"""Takes one task out of Gemini CLI's conversation, and keeps all that came before it."""

import re
from collections.abc import Callable

from cockpit.agents import envelope
from cockpit.agents.gemini import screen
from cockpit.agents.steps import ENTER, ESCAPE, Steps
from cockpit.pane.link import HostLink
from cockpit.pane.view import Keystrokes, View

SETTLE_SECONDS = 0.15
"""Gemini CLI takes an Enter within 40 ms of a paste for a line break."""

_UP = "\x1b[A"
_LATER_PROMPTS = 5
_PICKED = re.compile(r"│ ● (.*)")
_ONLY_CONVERSATION = re.compile(r"(\d)\. Rewind conversation *│\n(?!│ +(and|revert))")


async def run_command(host: HostLink, command: str, seen: View) -> None:
    await host.deliver(Keystrokes(command, shows=f"> {command}", settle=SETTLE_SECONDS), seen)


async def rewind(host: HostLink, task_id: str, start: View) -> bool:
    """Work the /rewind menu, which leaves the task in the input box. False if it is not found."""
    steps = Steps(host, start)
    await run_command(host, "/rewind", start)
    view = await steps.wait(lambda v: "Stay at current" in _picked(v))
    for _ in range(_LATER_PROMPTS):
        if not view:
            break
        if envelope.opening(task_id) in _picked(view):
            view = await steps.press(ENTER, _picked, _choice)
            if view and await steps.press(_choice(view), _choice, _has_draft):
                return True
            break
        view = await steps.press(_UP, _picked, _pointer_left(view))
    for _ in ("confirmation", "list"):
        if _picked(view := await host.look()):
            await steps.press(ESCAPE, _picked, _pointer_left(view))
    return False


def _picked(view: View) -> str:
    picked = _PICKED.findall(view.text) if screen.dialog(view) else []
    return str(picked[-1]) if picked else ""


def _choice(view: View) -> str:
    """The number of the choice that leaves the files as they are."""
    choice = screen.dialog(view) and _ONLY_CONVERSATION.search(view.text)
    return choice[1] if choice else ""


def _has_draft(view: View) -> bool:
    return screen.input_box(view) is not None and not screen.is_empty(view)


def _pointer_left(before: View) -> Callable[[View], bool]:
    return lambda view: _picked(view) not in ("", _picked(before)) or screen.is_empty(view)
