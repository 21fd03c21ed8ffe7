"""Runs of flows."""

from cockpit.core.records import Json
from cockpit.core.text import clean_task, listing
from cockpit.gate.rights import Right
from cockpit.supervisor.operations.request import Request, operation


@operation(Right.HUMAN)
async def run(request: Request, id: str, name: str, goal: str, flow: Json, wishes: Json) -> Json:
    shift = await request.shift()
    graph = shift.runs().describe(flow, wishes)
    shift.runs().start(id, name, clean_task(goal), flow, wishes)
    for note in graph["notes"]:
        request.tell(note)
    players = {player for each in graph["roles"].values() for player in each}
    if players & shift.branches.workspaces.keys() and (unseen := await shift.workshop.unseen()):
        request.tell(f"Its worktrees will not see the uncommitted changes to {listing(unseen, 5)}.")
    return request.ledger.run(id).to_json()


@operation(Right.ANYONE)
async def dry_run(request: Request, flow: Json, wishes: Json) -> Json:
    return (await request.shift()).runs().describe(flow, wishes)


@operation(Right.HUMAN)  # a run may need the pane of an agent that waited for it
async def wait_for_run(request: Request, id: str, timeout: float | None) -> Json:
    run_id = request.ledger.run(id).id
    await (await request.shift()).runs().wait(run_id, timeout, request.tell)
    return request.ledger.exact_run(run_id).to_json()


@operation(Right.HUMAN)
async def cancel_run(request: Request, id: str) -> Json:
    await (await request.shift()).runs().cancel(request.ledger.run(id))
    return request.ledger.run(id).to_json()


@operation(Right.HUMAN)
async def retry_run(request: Request, id: str, roles: dict[str, str]) -> Json:
    (await request.shift()).runs().retry(request.ledger.run(id), roles)
    return request.ledger.run(id).to_json()


@operation(Right.HUMAN)
async def approval(request: Request, id: str, step: str | None) -> Json:
    """The step that waits for the human, with its exact text."""
    return vars((await request.shift()).runs().waiting(request.ledger.run(id), step))


@operation(Right.HUMAN)
async def approve(request: Request, id: str, step: str | None, text: str | None) -> Json:
    (await request.shift()).runs().approve(request.ledger.run(id), step, text)
    return request.ledger.run(id).to_json()
