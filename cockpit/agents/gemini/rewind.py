"""Takes one task out of Gemini CLI's conversation, and keeps all that came before it."""

import re
from collections.abc import Callable

from cockpit.agents import envelope
from cockpit.agents.base import Agent
from cockpit.agents.gemini import screen
from cockpit.agents.steps import ENTER, ESCAPE, LATER_PROMPTS, UP, Steps
from cockpit.pane.view import Keystrokes, View, squash

_SETTLE_SECONDS = 0.15
"""Gemini CLI takes an Enter within 40 ms of a paste for a line break, or later if it is busy."""
_PICKED = re.compile(r"│ ● (.*)")
_ONLY_CONVERSATION = re.compile(r"(\d)\. Rewind conversation *│\n(?!│ +(and|revert))")


async def run_command(agent: Agent, command: str, seen: View) -> bool:
    def holds_it(view: View) -> bool:
        return squash(screen.input_box(view) or "")[1:].startswith(command)

    typed = Keystrokes(command, shows=f"> {command}", settle=_SETTLE_SECONDS)
    if not await agent.enter(typed, seen):
        return False
    steps = Steps(agent.host, seen)
    if not await steps.wait(lambda view: not holds_it(view)):  # it took Enter for a line break
        return bool(await steps.press(ENTER, holds_it, lambda view: not holds_it(view)))
    return True


async def rewind(agent: Agent, task_id: str, start: View) -> bool:
    """Work the /rewind menu, which leaves the task in the input box. False if it is not found."""
    steps = Steps(agent.host, start)
    await run_command(agent, "/rewind", start)
    view = await steps.wait(lambda v: "Stay at current" in _picked(v))
    for _ in range(LATER_PROMPTS):
        if not view:
            break
        if envelope.opening(task_id) in _picked(view):
            view = await steps.press(ENTER, _picked, _choice)
            if view and await steps.confirm(_choice(view), _choice, _has_draft):
                return True
            break
        view = await steps.press(UP, _picked, _pointer_left(view))
    for _ in ("confirmation", "list"):
        if _picked(view := await agent.host.look()):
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
