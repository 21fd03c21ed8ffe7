"""Takes one task out of Codex's conversation, and keeps all that came before it."""

from cockpit.agents import envelope
from cockpit.agents.codex import screen
from cockpit.agents.steps import ENTER, ESCAPE, LATER_PROMPTS, LEFT, Steps
from cockpit.pane.link import HostLink
from cockpit.pane.view import View, squash


async def rewind(host: HostLink, task_id: str, start: View) -> bool:
    """Go back to the task's prompt, which leaves it in the input box. False if it is not found."""
    steps = Steps(host, start)
    view = await steps.press(ESCAPE, screen.input_box, lambda v: v.shows("esc again"))
    view = view and await steps.press(ESCAPE, screen.input_box, screen.is_browsing)
    picked = None
    for _ in range(LATER_PROMPTS):
        if not view or not (picked := await _next_pick(host, steps, view, picked)):
            break
        if envelope.opening(task_id) in picked or envelope.closing(task_id) in picked:
            return await steps.confirm(ENTER, screen.is_browsing, lambda v: holds_task(v, task_id))
        view = await steps.press(LEFT, screen.is_browsing, screen.is_browsing)
    if screen.is_browsing(await host.look()):
        await steps.press(ESCAPE, screen.is_browsing, screen.input_box)
    return False


def holds_task(view: View, task_id: str) -> bool:
    box = screen.input_box(view)
    return bool(box and squash(box.text).endswith(squash(envelope.closing(task_id))))


async def _next_pick(
    host: HostLink, steps: Steps, view: View | None, before: str | None
) -> str | None:
    """What shows of the highlighted prompt, once that is no longer `before`."""
    while view:
        rows = [row for y, row in enumerate(view.rows) if (await host.style(2, y)).get("inverse")]
        if rows and (picked := "\n".join(rows)) != before:
            return picked
        view = await steps.redrawn(view)
    return None
