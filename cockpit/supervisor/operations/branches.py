"""Tasks' branches. With no shift open, the client sends a `setting`: plan and environment."""

from cockpit.core.records import Json
from cockpit.gate.rights import Right
from cockpit.supervisor.operations.request import Request, operation
from cockpit.supervisor.operations.shift import merger_without_shift, write_off
from cockpit.work.merging import Merger


@operation(Right.ANYONE)
async def diff(request: Request, name: str, setting: Json | None = None) -> str:
    return await (await _merger(request, setting)).branches.diff(name)


@operation(Right.ANYONE)
async def path(request: Request, name: str, setting: Json | None = None) -> str:
    return str(await (await _merger(request, setting)).branches.path(name, request.tell))


@operation(Right.ORCHESTRATOR)
async def merge(
    request: Request, names: list[str], check: bool, setting: Json | None = None
) -> Json:
    merger = await _merger(request, setting)
    return await merger.merge(names, request.caller, request.tell, check=check)


@operation(Right.HUMAN)
async def discard(request: Request, name: str, setting: Json | None = None) -> Json:
    return await (await _merger(request, setting)).branches.discard(name)


async def _merger(request: Request, setting: Json | None) -> Merger:
    me = request.supervisor
    if me.shift or not setting:
        return (await request.shift()).merger
    async with me.changing:
        if not me.between_shifts:
            merger = merger_without_shift(request, setting)
            await write_off(request)
            await merger.upkeep.wind_up()
            me.between_shifts = merger
    return me.between_shifts
