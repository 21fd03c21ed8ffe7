"""Works an agent's menus one key at a time, and gives way as soon as the human types."""

from collections.abc import Callable

from cockpit.pane.link import HostLink
from cockpit.pane.view import View

ESCAPE, ENTER, CTRL_C = "\x1b", "\r", "\x03"

_STEP_SECONDS = 5
_TRIES = 5


class Steps:
    """Each step gives the view that it led to, or None if it led nowhere."""

    def __init__(self, host: HostLink, start: View) -> None:
        self._host = host
        self._keys = start.keys

    async def wait(self, ready: Callable[[View], object]) -> View | None:
        view = await self._host.until(lambda v: v.keys != self._keys or ready(v), _STEP_SECONDS)
        return view if view and view.keys == self._keys else None

    async def redrawn(self, before: View) -> View | None:
        return await self.wait(lambda view: view.rows != before.rows)

    async def press(
        self, keys: str, when: Callable[[View], object], ready: Callable[[View], object]
    ) -> View | None:
        """Press `keys` on a screen that is as `when` wants it, then wait for `ready`."""
        # A redraw moves the cursor, and the host then refuses the key.
        for _ in range(_TRIES):
            if not (view := await self.wait(when)):
                break
            if await self._host.press(keys, view):
                return await self.wait(ready)
        return None
