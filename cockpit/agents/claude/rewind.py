"""Takes one task out of Claude Code's conversation, and keeps all that came before it."""

import re

from cockpit.agents import envelope
from cockpit.agents.claude.screen import POINTER, input_box
from cockpit.agents.steps import ENTER, ESCAPE, LATER_PROMPTS, UP, Steps
from cockpit.pane.link import HostLink
from cockpit.pane.view import Keystrokes, View, squash


async def rewind(host: HostLink, task_id: str, start: View) -> bool:
    """Work the /rewind menu. False if the task was not found in it."""
    steps = Steps(host, start)

    def at_task(view: View) -> bool:
        return squash(envelope.opening(task_id)) in squash(view.cursor_row)

    await host.deliver(Keystrokes("/rewind"), start)
    view = await steps.wait(lambda v: _in_list(v) and "(current)" in v.cursor_row)
    for _ in range(LATER_PROMPTS):
        if view and not at_task(view):
            view = await _up(steps, view)
    view = await steps.press(ENTER, at_task, _restore) if view and at_task(view) else None
    if view and (choice := _restore(view)):
        return await steps.confirm(choice[1], _restore, lambda v: (b := input_box(v)) and b.text)
    if not input_box(await host.look()):
        await steps.press(ESCAPE, lambda v: not input_box(v), input_box)
    return False


async def _up(steps: Steps, now: View) -> View | None:
    return await steps.press(UP, _in_list, lambda v: _in_list(v) and v.cursor_row != now.cursor_row)


def _in_list(view: View) -> bool:
    return POINTER in view.cursor_row


def _restore(view: View) -> re.Match[str] | None:
    return re.search(r"(\d)\.Restoreconversation", squash(view.text))
