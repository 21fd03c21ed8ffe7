"""Models and budgets."""

from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.gate.rights import Right
from cockpit.supervisor.gateway import Gateway
from cockpit.supervisor.operations.request import Request, operation


@operation(Right.ANYONE)
async def health(request: Request, seconds: float) -> list[Json]:
    gateway = (await request.shift()).gateway
    return await gateway.health(seconds) if gateway else []


@operation(Right.ANYONE)
async def budget(request: Request, pane: str | None, usd: float | None) -> Json:
    if usd is not None:
        request.caller.must_be_human("setting a budget")
    plan = (await request.shift()).dispatcher.runner(pane).plan if pane else None
    return (await _gateway(request)).budget(plan, usd)


@operation(Right.ANYONE)
async def access(request: Request, model: str) -> Json:
    """A pane gets its own key, so its own budget holds."""
    if (pane := request.caller.pane) and pane.model != model:
        request.caller.must_be_human(f"asking {model}, which is not {pane.name}'s model,")
    return await (await _gateway(request)).access_for(model, request.caller.name)


async def _gateway(request: Request) -> Gateway:
    if not (gateway := (await request.shift()).gateway):
        raise BadInput("This cockpit has no proxy. Add `models` to its layout.")
    return gateway
