"""Works an agent's menus one key at a time, and gives way as soon as the human types."""

from collections.abc import Callable

from cockpit.pane.link import HostLink
from cockpit.pane.view import View

ESCAPE, ENTER, CTRL_C, UP, LEFT = "\x1b", "\r", "\x03", "\x1b[A", "\x1b[D"
LATER_PROMPTS = 5
"""How far back a task is looked for in a list of prompts."""

_STEP_SECONDS = 5
_TRIES = 5

Test = Callable[[View], object]


class Steps:
    """Each step gives the view that it led to, or None if it led nowhere."""

    def __init__(self, host: HostLink, start: View) -> None:
        self._host = host
        self._keys = start.keys

    async def wait(self, ready: Test) -> View | None:
        view = await self._until_typed_or(ready)
        return view if view and view.keys == self._keys else None

    async def redrawn(self, before: View) -> View | None:
        return await self.wait(lambda view: view.rows != before.rows)

    async def press(self, keys: str, when: Test, ready: Test) -> View | None:
        """Press `keys` on a screen that is as `when` wants it, then wait for `ready`."""
        return await self.wait(ready) if await self._pressed(keys, when) else None

    async def confirm(self, keys: str, when: Test, ready: Test) -> bool:
        """For a menu's last key, which has had its effect even if the human types next."""
        return await self._pressed(keys, when) and bool(await self._until_typed_or(ready))

    async def _pressed(self, keys: str, when: Test) -> bool:
        # A redraw moves the cursor, and the host then refuses the key.
        for _ in range(_TRIES):
            if not (view := await self.wait(when)):
                break
            if await self._host.press(keys, view):
                return True
        return False

    async def _until_typed_or(self, ready: Test) -> View | None:
        return await self._host.until(lambda v: v.keys != self._keys or ready(v), _STEP_SECONDS)
