"""One pane: its screen, its keyboard, its agent and its gate."""

import asyncio

from cockpit.core.errors import BadInput, NotRunning
from cockpit.core.records import Json
from cockpit.gate.rights import Right
from cockpit.pane.keynames import key_bytes
from cockpit.pane.link import HostLink
from cockpit.supervisor.operations.request import Request, operation

_BETWEEN_KEYS = 0.1


@operation(Right.HUMAN)
async def restart(request: Request, pane: str) -> Json:
    shift = await request.shift()
    runner = shift.dispatcher.runner(pane)
    async with request.supervisor.changing:
        await shift.start_panes([runner], replacing=True)
    return runner.status.to_json()


@operation(Right.ANYONE)
async def peek(request: Request, pane: str) -> str:
    return (await (await _host(request, pane)).peek()).text


@operation(Right.ANYONE)
async def next_screen(request: Request, pane: str, seen: str | None) -> str:
    return await (await _host(request, pane)).next_screen(seen)


@operation(Right.HUMAN)
async def keys(request: Request, pane: str, keys: list[str]) -> None:
    host = await _host(request, pane)
    if (await host.peek()).exit_code is not None:
        raise NotRunning(f"{pane} is dead. Start it again: cockpit restart {pane}")
    for number, key in enumerate(keys):
        if number:  # keys that arrive together are taken for a paste, or for Alt with a key
            await asyncio.sleep(_BETWEEN_KEYS)
        await host.human_keys(key_bytes(key))


@operation(Right.ANYONE)
async def waive(
    request: Request, reason: str, paths: list[str], note: str, pane: str | None
) -> Json:
    caller = request.caller
    if pane:
        caller.must_be_human("`waive --pane`")
    elif not caller.pane:
        raise BadInput("Say whose waiver it is: cockpit waive --pane NAME")
    runner = (await request.shift()).dispatcher.runner(pane or caller.name)
    if not ((keeper := runner.steward.keeper) and keeper.is_gated):
        raise BadInput(f"{runner.plan.name} is not gated, so it needs no waiver.")
    return vars(keeper.waive(reason, paths, note, by_human=not caller.pane))


async def _host(request: Request, pane: str) -> HostLink:
    runner = (await request.shift()).dispatcher.runner(pane)
    if not runner.plan.agent:  # it is the human's own, and what an agent reads goes to a provider
        request.caller.must_be_human("reading a pane that has no agent")
    if not await runner.host.connect():
        raise NotRunning(f"{pane} has been closed. Open it again: cockpit restart {pane}")
    return runner.host
