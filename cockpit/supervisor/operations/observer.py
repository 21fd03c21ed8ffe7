"""What models are asked about a shift: its narrative, and a retro."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from cockpit.core.errors import BadInput, CockpitError, WaitTimeout, suggest
from cockpit.core.paths import Paths
from cockpit.core.records import OBSERVER, Json, Task, new_id
from cockpit.core.states import TaskState
from cockpit.core.text import clean_task, span
from cockpit.dispatch.dispatcher import check_alive, check_budget
from cockpit.dispatch.prompts import said_to
from cockpit.gate.rights import Right
from cockpit.ledger import LedgerReader
from cockpit.observer import prompts
from cockpit.observer.lessons import keep, lessons_of
from cockpit.observer.report import shift_report
from cockpit.supervisor.operations.request import Request, operation
from cockpit.supervisor.shift import OpenShift

if TYPE_CHECKING:
    from cockpit.observer.retro import RoleFile

_ASKED_SECONDS = 120
_PARTING_SECONDS = 30
HURRIED_SECONDS = 5


@operation(Right.HUMAN)
async def narrate(request: Request, shift: int | None, seconds: float = _ASKED_SECONDS) -> None:
    running, ledger = await request.shift(), request.ledger
    if not (observer := running.plan.observer):
        raise BadInput("This layout has no observer. Add `observer: MODEL` or `observer: PANE`.")
    figures = await _figures(request, running, shift)
    is_pane = any(pane.answers_to(observer) for pane in running.plan.panes)
    ask = partial(_ask_pane, request) if is_pane else partial(_ask_model, seconds)
    try:
        async with asyncio.timeout(seconds):
            answer = await ask(running, observer, prompts.narration(figures))
    except TimeoutError:
        raise WaitTimeout(f"{observer} gave no narrative within {span(seconds)}.") from None
    if not (text := prompts.narrative(ledger.redact(answer))):
        raise CockpitError(f"{observer} gave an empty narrative.")
    ledger.save_narrative(figures["shift"], observer, text)


async def narrate_at_parting(request: Request) -> None:
    """Whatever goes wrong, the shift still ends. Agents that are to be stopped get little time."""
    shift, ledger = request.supervisor.shift, request.ledger
    if not (shift and shift.plan.observer and ledger.totals.tallies(ledger.shift().id)):
        return
    request.tell(f"Asking {shift.plan.observer} for the narrative.")
    try:
        await narrate(request, None, HURRIED_SECONDS if ledger.open_tasks() else _PARTING_SECONDS)
    except CockpitError as error:
        request.tell(ledger.redact(f"The report has no new narrative: {error}"))
        ledger.record("observer.failed", detail=str(error))


async def leave_files(request: Request, shift: int) -> str:
    """Returns the folder that has the log and the reports."""
    from cockpit.observer.archive import file_reports

    paths = request.supervisor.paths
    request.supervisor.logbook.write()
    try:
        await asyncio.to_thread(file_reports, paths, shift)
    except (OSError, CockpitError) as error:
        request.tell(f"The report could not be written ({error}). Make it anew: cockpit report")
    return str(paths.shift_files(shift))


@operation(Right.HUMAN)
async def keep_lesson(request: Request, id: str, role: str | None) -> Json:
    return keep(request.ledger.task(id), request.supervisor.paths.root, role)


@operation(Right.HUMAN)
async def retro(request: Request, id: str, shift: int | None, pane: str | None) -> Json:
    """By default it is about this shift or, while that has no finished task, the one before."""
    running, ledger = await request.shift(), request.ledger
    if known := ledger.find_task(id):
        return known.to_json()
    protocol = _protocol(request, running, pane)
    now = ledger.shift().id
    if shift is None and now > 1:
        tallies = ledger.totals.tallies(now)
        has_news = any(t.sender != OBSERVER and TaskState(t.state).final for t in tallies)
        shift = now if has_news else now - 1
    figures = await _figures(request, running, shift)
    text = prompts.retro(figures, protocol.text, lessons_of(ledger.tasks(figures["shift"])))
    task = _send(request, running, id, protocol.pane.name, text)
    request.tell(f"Asked {task.target} about shift {figures['shift']}, as task {task.id}.")
    return task.to_json()


@operation(Right.HUMAN)
async def proposal(request: Request, id: str, apply: bool) -> Json:
    running, ledger = await request.shift(), request.ledger
    task = ledger.exact(ledger.task(id))
    if task.sender != OBSERVER or not prompts.is_retro(task.text):
        raise BadInput(f"Task {task.id} is no retro. Ask for one: cockpit retro")
    found = _protocol(request, running, task.target).review(task, apply=apply)
    if found["applied"]:
        ledger.record("retro.applied", task.target, task.id, found["file"])
    return found


def _protocol(request: Request, shift: OpenShift, name: str | None) -> "RoleFile":
    from cockpit.observer.retro import RoleFile  # it loads the layout's schema

    leads = {pane.name: pane for pane in shift.plan.panes if pane.role.delegates}
    if not leads:
        raise BadInput("A retro needs an orchestrator. Give a pane `role: orchestrator`.")
    if name is None and len(leads) > 1:
        raise BadInput(f"Say whose retro it is, with --pane. {suggest('', leads)}")
    if name and name not in leads:
        raise BadInput(f"{name} is no orchestrator. {suggest(name, leads)}")
    return RoleFile.of(leads[name or next(iter(leads))], request.supervisor.paths.root)


async def _figures(request: Request, running: OpenShift, shift: int | None) -> Json:
    def read(paths: Paths) -> Json:
        with LedgerReader(paths) as ledger:
            return shift_report(ledger, paths, shift)

    await running.count_everything()
    return await asyncio.to_thread(read, request.supervisor.paths)


def _send(request: Request, shift: OpenShift, task_id: str, target: str, text: str) -> Task:
    members = shift.dispatcher.members(target)
    check_alive(target, members)
    check_budget(members)
    text = said_to([member.plan for member in members], text)
    pane = target if target in shift.dispatcher.runners else None
    return request.ledger.add_task(task_id, target, pane, OBSERVER, clean_task(text))


async def _ask_pane(request: Request, shift: OpenShift, target: str, text: str) -> str:
    task = _send(request, shift, new_id(), target, text)
    try:
        await shift.waiters.wait(task.id, None, request.caller, request.tell)
    finally:
        if not (task := request.ledger.task(task.id)).state.final:
            shift.judge.cancel(task)
    if task.state is not TaskState.DONE:
        raise CockpitError(f"{target}'s task {task.id} {task.state}: {task.error}")
    return task.answer or ""


async def _ask_model(seconds: float, shift: OpenShift, model: str, text: str) -> str:
    assert shift.gateway
    answer, _ = await shift.gateway.complete(model, text, patience=seconds + 1)
    return answer
