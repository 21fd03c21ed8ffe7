"""What a client can ask for. Each public coroutine is one operation of the socket."""

import asyncio
from collections.abc import Callable, Sequence
from contextvars import ContextVar
from pathlib import Path

from cockpit.core.errors import BadInput, NotRunning, StartOver
from cockpit.core.paths import Paths
from cockpit.core.plan import Plan
from cockpit.core.records import Json
from cockpit.core.states import TaskState
from cockpit.core.text import printable, quoted
from cockpit.ledger import Ledger
from cockpit.pane.keynames import key_bytes
from cockpit.pane.link import HostLink
from cockpit.supervisor.gateway import Gateway
from cockpit.supervisor.shift import OpenShift, Settings, close_shift, end_leftovers
from cockpit.worktrees import uncommitted_changes

tell_caller: ContextVar[Callable[[str], None]] = ContextVar("tell_caller")
"""Sends a line of progress to the client whose request is being served."""

_BETWEEN_KEYS = 0.1


class Operations:
    def __init__(self, paths: Paths) -> None:
        self.shift: OpenShift | None = None
        self.leaving = False
        self._paths = paths
        self._ledger = Ledger(paths)
        self._changing, self._closing = asyncio.Lock(), asyncio.Lock()
        if paths.shift.exists() and self._ledger.shift_id:
            self.shift = OpenShift(paths, self._ledger, Settings.load(paths))

    async def up(self, plan: Json, env: dict[str, str]) -> Json:
        async with self._changing:
            wanted = Plan.from_json(plan)
            if self.leaving:
                raise StartOver
            if self.shift and not await self._any_pane_is_open():
                # As after a reboot. Nothing can be lost, so today's layout and keys apply.
                Settings.new(wanted, env)
                await self.shift.stop()
                self._paths.shift.unlink()
                self.shift, self.leaving = None, True
                raise StartOver
            if not self.shift:
                settings = Settings.new(wanted, env)
                if self._ledger.shift_id or self._paths.shift.exists():
                    await asyncio.to_thread(end_leftovers, self._paths)
                self._ledger.open_shift([])
                settings.save(self._paths)
                self.shift = OpenShift(self._paths, self._ledger, settings)
            shift = await self._open()
            await shift.start_panes(list(shift.dispatcher.runners.values()))
            differences = shift.plan.differences(wanted)
            return {"status": shift.status().to_json(), "differences": differences}

    async def down(self, force: bool) -> Json:
        async with self._closing:
            if self.shift:
                await self.shift.looked()
            if (shift_id := self._ledger.shift_id) is None:
                await asyncio.to_thread(end_leftovers, self._paths)
                raise self._not_running()
            unfinished = [task.id for task in self._ledger.open_tasks()]
            if closed := force or not unfinished:
                shift, self.shift, self.leaving = self.shift, None, True
                await (shift.stop() if shift else asyncio.to_thread(end_leftovers, self._paths))
                self._paths.shift.unlink(missing_ok=True)
                close_shift(self._paths, self._ledger)
            return {"closed": closed, "shift": shift_id, "tasks": unfinished}

    async def write_off(self) -> None:
        """End the tasks that were in flight when the machine went down."""
        for task in [] if self.shift else self._ledger.open_tasks():
            if task.started:
                self._ledger.move(task, TaskState.INTERRUPTED, error="its pane was lost")

    async def restart(self, pane: str) -> Json:
        shift = await self._open()
        runner = shift.dispatcher.runner(pane)
        async with self._changing:
            await shift.start_panes([runner], replacing=True)
        return runner.status.to_json()

    async def status(self) -> Json:
        return (await self._open()).status().to_json()

    async def catch_up(self) -> None:
        """Bring the ledger up to date for someone who is about to read it."""
        await (await self._open()).count_everything()

    async def send(
        self, id: str, target: str, text: str, sender: str, images: Sequence[str] = ()
    ) -> Json:
        shift = await self._open()
        if images and shift.gateway:
            for model in {member.plan.model for member in shift.dispatcher.members(target)}:
                await shift.gateway.check_vision(model or "")
        return shift.dispatcher.send(id, target, text, sender, images).to_json()

    async def describe(self, id: str) -> str:
        """A task as its reviewer needs it."""
        runners = (await self._open()).dispatcher.runners
        task = self._ledger.exact(self._ledger.task(id))
        if not task.state.final:
            raise BadInput(f"Task {task.id} is still {task.state}. First: cockpit wait {task.id}")
        folder = runners[task.pane].plan.cwd if task.pane in runners else self._paths.root
        # File times come from a coarser clock.
        diff = await asyncio.to_thread(
            uncommitted_changes, Path(folder), (task.started or task.created) - 0.02
        )
        parts = {
            f"The task to review, {task.id}": task.text,
            f"It ended as {task.state}, with": task.answer or task.error or "nothing",
            "The uncommitted changes to files written since it began": self._ledger.redact(diff)
            or "none",
        }
        return printable("\n\n".join(quoted(heading, text) for heading, text in parts.items()))

    async def retry(self, id: str, new_id: str, sender: str) -> Json:
        return (await self._open()).dispatcher.retry(id, new_id, sender).to_json()

    async def cancel(self, id: str) -> Json:
        dispatcher = (await self._open()).dispatcher
        return (await dispatcher.wait(dispatcher.cancel(id).id, None, tell_caller.get())).to_json()

    async def wait(self, id: str, timeout: float | None, counted: bool) -> Json:
        shift = await self._open()
        task = await shift.dispatcher.wait(id, timeout, tell_caller.get())
        if counted:
            await shift.count_everything()
        return self._ledger.exact(self._ledger.task(task.id)).to_json()

    async def peek(self, pane: str) -> str:
        return (await (await self._host(pane)).peek()).text

    async def keys(self, pane: str, keys: list[str]) -> None:
        host = await self._host(pane)
        if (await host.peek()).exit_code is not None:
            raise NotRunning(f"{pane} is dead. Start it again: cockpit restart {pane}")
        for number, key in enumerate(keys):
            if number:  # keys that arrive together are taken for a paste, or for Alt with a key
                await asyncio.sleep(_BETWEEN_KEYS)
            await host.human_keys(key_bytes(key))

    async def health(self, seconds: float) -> list[Json]:
        gateway = (await self._open()).gateway
        return await gateway.health(seconds) if gateway else []

    async def budget(self, pane: str | None, usd: float | None) -> Json:
        plan = (await self._open()).dispatcher.runner(pane).plan if pane else None
        return (await self._gateway()).budget(plan, usd)

    async def access(self, model: str) -> Json:
        return await (await self._gateway()).access_for(model)

    async def _gateway(self) -> Gateway:
        if not (gateway := (await self._open()).gateway):
            raise BadInput("This cockpit has no proxy. Add `models` to its layout.")
        return gateway

    async def _open(self) -> OpenShift:
        if not (shift := self.shift):
            raise self._not_running()
        await shift.looked()
        return shift

    async def _host(self, pane: str) -> HostLink:
        runner = (await self._open()).dispatcher.runner(pane)
        if not await runner.host.connect():
            raise NotRunning(f"{pane} has been closed. Open it again: cockpit restart {pane}")
        return runner.host

    async def _any_pane_is_open(self) -> bool:
        runners = (await self._open()).dispatcher.runners.values()
        return any([await runner.host.connect() for runner in runners])

    def _not_running(self) -> NotRunning:
        return NotRunning(f"No cockpit is running in {self._paths.root}. Start one: cockpit up")
