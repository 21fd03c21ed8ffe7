"""Sending tasks, and following them."""

import asyncio
from collections.abc import Sequence
from pathlib import Path

from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.core.text import listing, printable, quoted
from cockpit.dispatch.dispatcher import Order
from cockpit.gate.rights import Right
from cockpit.supervisor.operations.request import Request, operation
from cockpit.worktrees import uncommitted_changes


@operation(Right.ORCHESTRATOR)
async def send(
    request: Request,
    id: str,
    target: str,
    text: str,
    images: Sequence[str] = (),
    check: str | None = None,
    continues: str | None = None,
) -> Json:
    shift = await request.shift()
    if check:
        request.caller.must_be_human("`--check`")
    members = [member.plan for member in shift.dispatcher.members(target)]
    if images and shift.gateway:
        for model in {member.model for member in members}:
            await shift.gateway.check_vision(model or "")
    order = Order(id, target, text, images, check, continues)
    task = await request.ledger.group.run(
        lambda: request.supervisor.running().dispatcher.send(order, request.caller)
    )
    if any(member.worktree for member in members) and (unseen := await shift.workshop.unseen()):
        request.tell(
            f"{target} works from the last commit, and will not see the uncommitted changes to "
            f"{listing(unseen, 5)}."
        )
    if behind := await shift.branches.left_behind(target):
        request.tell(behind)
    return task.to_json()


@operation(Right.ORCHESTRATOR)
async def retry(request: Request, id: str, new_id: str) -> Json:
    return (await request.shift()).dispatcher.retry(id, new_id, request.caller).to_json()


@operation(Right.ORCHESTRATOR)
async def cancel(request: Request, id: str) -> Json:
    shift, task = await request.shift(), request.ledger.task(id)
    if request.caller.pane:
        request.caller.must_own(task)
    if not task.state.final:
        shift.judge.cancel(task)
    return await wait(request, task.id, None, counted=False)


@operation(Right.ANYONE)
async def wait(request: Request, id: str, timeout: float | None, counted: bool) -> Json:
    shift = await request.shift()
    task = await shift.waiters.wait(id, timeout, request.caller, request.tell)
    shift.judge.collect(task, request.caller.name)
    if counted:
        await shift.count_everything()
        task = request.ledger.task(task.id)
    return request.ledger.exact(task).to_json()


@operation(Right.ANYONE)
async def collect(request: Request, id: str) -> None:
    """The caller has read how the task ended, and need not be told."""
    (await request.shift()).judge.collect(request.ledger.task(id), request.caller.name)


@operation(Right.ANYONE)
async def describe(request: Request, id: str) -> str:
    """A task as its reviewer needs it."""
    shift, ledger = await request.shift(), request.ledger
    task = ledger.exact(ledger.task(id))
    if not task.state.final:
        raise BadInput(task.not_over())
    if task.base:
        title, diff = "Its diff", await shift.branches.diff(task.id)
    else:
        runner = shift.dispatcher.runners.get(task.pane or "")
        folder = Path(runner.plan.cwd) if runner else request.supervisor.paths.root
        since = (task.started or task.created) - 0.02  # file times come from a coarser clock
        title = "The uncommitted changes to files written since it began"
        diff = await asyncio.to_thread(uncommitted_changes, folder, since)
    parts = {
        f"The task to review, {task.id}": task.text,
        f"It ended as {task.state}, with": task.answer or task.error or "nothing",
        title: ledger.redact(diff) or "none",
    }
    return printable("\n\n".join(quoted(heading, text) for heading, text in parts.items()))
