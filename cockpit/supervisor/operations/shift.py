"""Starting and ending the shift."""

import asyncio

from cockpit.core.errors import StartOver
from cockpit.core.plan import Plan
from cockpit.core.records import OBSERVER, Json
from cockpit.core.states import TaskState
from cockpit.gate.rights import Right
from cockpit.supervisor.closing import close_shift, end_leftovers, end_tasks
from cockpit.supervisor.operations.observer import leave_files, narrate_at_parting
from cockpit.supervisor.operations.request import Request, operation
from cockpit.supervisor.settings import Settings
from cockpit.supervisor.shift import OpenShift
from cockpit.work.branches import Branches
from cockpit.work.merging import Merger
from cockpit.work.workshop import Workshop


@operation(Right.HUMAN)
async def up(request: Request, plan: Json, env: dict[str, str]) -> Json:
    me, ledger = request.supervisor, request.ledger
    async with me.changing:
        wanted = Plan.from_json(plan)
        if me.leaving:
            raise StartOver
        if me.shift and not await _any_pane_is_open(await request.shift()):
            # As after a reboot. Nothing can be lost, so today's layout and keys apply.
            Settings.new(wanted, env)
            await me.shift.stop()
            me.paths.shift.unlink()
            me.shift, me.leaving = None, True
            raise StartOver
        if not me.shift:
            settings = Settings.new(wanted, env)
            if ledger.shift_id or me.paths.shift.exists():
                await asyncio.to_thread(end_leftovers, me.paths)
            ledger.open_shift([])
            settings.save(me.paths)
            me.shift = OpenShift(me.paths, ledger, settings)
        shift = await request.shift()
        await shift.start_panes(list(shift.dispatcher.runners.values()))
        return {"status": shift.status().to_json(), "differences": shift.plan.differences(wanted)}


@operation(Right.HUMAN)
async def down(request: Request, force: bool, setting: Json | None = None) -> Json:
    me, ledger = request.supervisor, request.ledger
    async with me.closing:
        if me.shift:
            await me.shift.looked()
        if (shift_id := ledger.shift_id) is None:
            await asyncio.to_thread(end_leftovers, me.paths)
            raise me.not_running()
        if force or not _unfinished(request):
            await narrate_at_parting(request)
        unfinished, files = _unfinished(request), None
        if closed := force or not unfinished:
            shift, me.shift, me.leaving = me.shift, None, True
            await (shift.stop() if shift else asyncio.to_thread(end_leftovers, me.paths))
            me.paths.shift.unlink(missing_ok=True)
            end_tasks(ledger)
            if shift:
                await shift.merger.upkeep.wind_up()
            elif setting:  # as after a reboot
                merger = me.between_shifts or merger_without_shift(request, setting)
                await merger.upkeep.wind_up()
            close_shift(me.paths, ledger)
            files = await leave_files(request, shift_id)
        unmerged = [vars(branch) for branch in ledger.branches().values()]
        return {
            "closed": closed,
            "shift": shift_id,
            "tasks": unfinished,
            "unmerged": unmerged,
            "files": files,
        }


@operation(Right.ANYONE)
async def write_off(request: Request) -> None:
    """End the tasks that were in flight when the machine went down."""
    for task in [] if request.supervisor.shift else request.ledger.open_tasks():
        if task.started:
            request.ledger.move(task, TaskState.INTERRUPTED, error="its pane was lost")


@operation(Right.ANYONE)
async def status(request: Request) -> Json:
    return (await request.shift()).status().to_json()


@operation(Right.ANYONE)
async def doctor(request: Request) -> Json:
    from cockpit.doctor import examine_plan

    await request.shift()
    paths = request.supervisor.paths
    settings = Settings.load(paths)
    return await asyncio.to_thread(examine_plan, settings.plan, paths.root, settings.env)


@operation(Right.ANYONE)
async def catch_up(request: Request) -> None:
    """Bring the ledger up to date for someone who is about to read it."""
    await (await request.shift()).count_everything()


def merger_without_shift(request: Request, setting: Json) -> Merger:
    """`setting` has the last shift's plan, and the caller's environment."""
    paths, ledger = request.supervisor.paths, request.ledger
    settings = Settings(Plan.from_json(setting["plan"]), setting["env"], None, {})
    ledger.texts.redact = settings.redactor()
    workshop = Workshop(paths, settings.plan, settings.environments(paths))
    return Merger(ledger, workshop, Branches(ledger, workshop))


def _unfinished(request: Request) -> list[str]:
    tasks = (task.id for task in request.ledger.open_tasks() if task.sender != OBSERVER)
    return [*request.ledger.open_runs(), *tasks]


async def _any_pane_is_open(shift: OpenShift) -> bool:
    return any([await runner.host.connect() for runner in shift.dispatcher.runners.values()])
