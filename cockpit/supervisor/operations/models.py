"""Models and budgets."""

from cockpit.agents import adapter_of
from cockpit.core.errors import BadInput
from cockpit.core.records import HUMAN, Json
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
    """An agent gets its own key, so its own budget holds. A plain program asks as the human."""
    pane, asker = request.caller.pane, HUMAN
    if pane and not adapter_of(pane).obeys_text:
        asker = pane.name
        if pane.model != model:
            request.caller.must_be_human(f"asking {model}, which is not {pane.name}'s model,")
    return await (await _gateway(request)).access_for(model, asker)


async def _gateway(request: Request) -> Gateway:
    if not (gateway := (await request.shift()).gateway):
        raise BadInput("This cockpit has no proxy. Add `models` to its layout.")
    return gateway
