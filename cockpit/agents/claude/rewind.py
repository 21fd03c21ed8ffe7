"""Takes one task out of Claude Code's conversation, and keeps all that came before it."""

import re
from collections.abc import Callable

from cockpit.agents import envelope
from cockpit.agents.claude.screen import POINTER, input_box
from cockpit.pane.link import HostLink
from cockpit.pane.view import Keystrokes, View, squash

_UP, _ENTER, _ESCAPE = "\x1b[A", "\r", "\x1b"
_STEP_SECONDS = 5
_LATER_PROMPTS = 5
_RESTORE = re.compile(r"(\d)\.Restoreconversation")


async def rewind(host: HostLink, task_id: str, start: View) -> bool:
    """Work the /rewind menu. False if the task was not found in it."""

    async def wait(ready: Callable[[View], object]) -> View | None:
        view = await host.until(lambda v: v.keys != start.keys or ready(v), _STEP_SECONDS)
        return view if view and view.keys == start.keys else None  # the human has taken over

    async def press(keys: str, seen: View, ready: Callable[[View], object]) -> View | None:
        return await wait(ready) if await host.press(keys, seen) else None

    await host.deliver(Keystrokes("/rewind"), start)
    view = await wait(lambda v: POINTER in v.cursor_row and "(current)" in v.cursor_row)
    for _ in range(_LATER_PROMPTS):
        if not view or squash(envelope.opening(task_id)) in squash(view.cursor_row):
            break
        view = await press(_UP, view, _pointer_left(view))
    else:
        view = None
    view = view and await press(_ENTER, view, lambda v: _RESTORE.search(squash(v.text)))
    if view and (choice := _RESTORE.search(squash(view.text))):
        return bool(await press(choice[1], view, lambda v: (box := input_box(v)) and box.text))
    view = await host.look()
    if view.keys == start.keys and not input_box(view):
        await press(_ESCAPE, view, input_box)
    return False


def _pointer_left(before: View) -> Callable[[View], bool]:
    return lambda view: POINTER in view.cursor_row and view.cursor_row != before.cursor_row
