"""Tells those who follow a shift when there is more to read."""

from cockpit.gate.rights import Right
from cockpit.supervisor.operations.request import Request, operation


@operation(Right.ANYONE)
async def news(request: Request, shift: int, after: int) -> None:
    """Returns once the shift has a later event. Readers fetch it, so nothing queues up here."""
    me, ledger = request.supervisor, request.ledger
    if ledger.shift_id != shift or ledger.last_event(shift) > after:
        return
    if not (me.shift or me.leaving):
        raise me.not_running()
    await ledger.until(lambda event: True)
