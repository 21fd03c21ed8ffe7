"""An open shift: its panes, its multiplexer and its proxy, wired together."""

import asyncio
import logging
import os
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from cockpit.agents import agent_class
from cockpit.agents.base import Seat
from cockpit.core.errors import BadInput, CockpitError
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan
from cockpit.core.records import Pane, Status
from cockpit.core.states import PaneState
from cockpit.dispatch.briefing import briefing
from cockpit.dispatch.dispatcher import Dispatcher
from cockpit.dispatch.judge import Judge
from cockpit.dispatch.runner import PaneRunner
from cockpit.dispatch.steward import Steward
from cockpit.dispatch.waiters import Waiters
from cockpit.environment import write_command
from cockpit.ledger import Ledger
from cockpit.mux import open_mux
from cockpit.pane.link import HostLink
from cockpit.supervisor.alerts import notifier
from cockpit.supervisor.closing import end_processes
from cockpit.supervisor.gateway import Gateway
from cockpit.supervisor.settings import Settings
from cockpit.work.branches import Branches
from cockpit.work.merging import Merger
from cockpit.work.workshop import Workshop

if TYPE_CHECKING:
    from cockpit.flows.runs import Runs

log = logging.getLogger(__name__)


class OpenShift:
    def __init__(self, paths: Paths, ledger: Ledger, settings: Settings) -> None:
        self.plan = plan = settings.plan
        self._paths, self._ledger, self._settings = paths, ledger, settings
        self._jobs: set[asyncio.Task[None]] = set()
        self._env_of = settings.environments(paths)
        self._env = self._env_of(None)
        self._callers = {token: pane for pane, token in settings.tokens.items()}
        self._command = write_command(paths)
        os.environ.clear()  # the multiplexer inherits it
        os.environ.update(self._env)
        ledger.texts.redact = settings.redactor()

        panes = [self._first_status(pane) for pane in plan.panes]
        ledger.open_shift(panes)
        self.gateway = None
        if settings.access:
            self.gateway = Gateway(
                paths, ledger, plan, settings.env, settings.access, self._wake_all
            )
            self.gateway.start(self._env)
        self.judge = Judge(ledger, plan)
        self.workshop = Workshop(paths, plan, self._env_of)
        self.branches = Branches(ledger, self.workshop)
        self.merger = Merger(ledger, self.workshop, self.branches)
        last_seen = {pane.name: pane for pane in ledger.panes(ledger.shift().id)}
        runners = [self._runner(pane, last_seen[pane.name]) for pane in plan.panes]
        self.dispatcher = Dispatcher(ledger, self.judge, runners)
        self.waiters = Waiters(ledger, self.dispatcher)
        self._keep(notifier(paths, ledger, settings, self.dispatcher, self.waiters).run())
        self.dispatcher.fail_strays()
        for runner in runners:
            if runner.status.state is PaneState.STARTING:
                runner.start()
            self._keep(runner.run())
        self._keep(self.merger.upkeep.watch())
        self._keep(self.branches.answer_hooks())
        self._runs: Runs | None = None
        if ledger.open_runs():
            self._keep(self._resume_runs())

    def runs(self) -> "Runs":
        """Loaded when first needed: templates and schemas take memory."""
        from cockpit.flows.crew import Stage
        from cockpit.flows.runs import Runs

        if not self._runs:
            parts = self.dispatcher, self.workshop, self.merger
            complete = self.gateway.complete if self.gateway else None
            stage = Stage(self.plan, *parts, complete, self.count_everything, self.waiters.delay)
            self._runs = Runs(self._ledger, self.judge, stage)
        return self._runs

    async def _resume_runs(self) -> None:
        await self.looked()
        self.runs()

    def pane_with(self, token: str | None) -> str | None:
        return self._callers.get(token or "")

    async def looked(self) -> None:
        """Until every pane's state is fresh, and not what the last supervisor left."""
        for runner in self.dispatcher.runners.values():
            if not runner.has_looked.is_set():
                await runner.has_looked.wait()

    async def start_panes(self, runners: list[PaneRunner], *, replacing: bool = False) -> None:
        if self.gateway:
            self.gateway.start(self._env)
        everyone = self.dispatcher.runners.values()
        missing = [runner for runner in everyone if not await runner.host.connect()]
        due = [r for r in runners if replacing or r.status.state is PaneState.DEAD]
        # `up` lists a change that cannot be put in force, and starts the pane as it was.
        for runner in due:
            with suppress(*() if replacing else (BadInput,)):
                self._reread_role(runner)
        self._ledger.resume_shift()
        for runner in due:
            runner.start(replacing=replacing)
        if any(runner in missing for runner in runners):
            mux = open_mux(self.plan.mux, self._paths)
            try:
                await asyncio.to_thread(mux.open, self.plan, [runner.plan for runner in missing])
            except CockpitError as error:
                for runner in missing:
                    runner.give_up(str(error))
                raise
        await self.dispatcher.until_started(runners)

    def status(self) -> Status:
        return Status(
            shift=self._ledger.shift().id,
            root=str(self._paths.root),
            mux=self.plan.mux,
            supervisor_pid=os.getpid(),
            proxy_url=self.gateway.access.url if self.gateway else None,
            panes=self.dispatcher.panes(),
        )

    async def count_everything(self) -> None:
        for runner in self.dispatcher.runners.values():
            if runner.turns:
                await runner.turns.tokens.caught_up()
        if self.gateway:
            self.gateway.collect_usage()

    async def stop(self) -> None:
        """End every process. What is stored stays as it is."""
        for job in self._jobs:
            job.cancel()
        if self._runs:
            await self._runs.stop()
        if self.gateway:
            self.gateway.stop()
        for runner in self.dispatcher.runners.values():
            runner.has_looked.set()
            await runner.steward.stop()
        self.dispatcher.close()
        await asyncio.to_thread(end_processes, self._paths, self.plan.mux)
        await self.count_everything()

    def _reread_role(self, runner: PaneRunner) -> None:
        if not (pane := runner.plan).role.sources:
            return
        from cockpit.layout import roles  # slow to load, and seldom needed here

        files = [roles.find_role(name, self._paths.root) for name in pane.role.sources]
        changed = roles.with_role(pane, roles.load_role(files))
        if changed != pane:
            pane.role, pane.writes = changed.role, changed.writes
            self._settings.save(self._paths)
            if keeper := runner.steward.keeper:
                keeper.publish()

    def _keep(self, work: Coroutine[None, None, None]) -> None:
        self._jobs.add(job := asyncio.create_task(work))
        job.add_done_callback(_log_failure)

    def _wake_all(self) -> None:
        for runner in self.dispatcher.runners.values():
            runner.wake()

    def _first_status(self, pane: PanePlan) -> Pane:
        route = None
        if pane.agent and "model" in agent_class(pane.agent).takes:
            route = f"proxy: {pane.model}" if pane.model else "own login"
        role = pane.role
        duty = "delegates" if role.delegates else "reviews" if role.reviews else None
        names = ", ".join(role.names) or None
        return Pane(pane.name, pane.agent, pane.tab, pane.pool, route, pane.cwd, names, duty)

    def _runner(self, pane: PanePlan, status: Pane) -> PaneRunner:
        steward = Steward(pane, self._ledger, self.judge, self.workshop, self.branches)
        obstacle = partial(self.gateway.obstacle, pane) if self.gateway else lambda: None
        socket = self._paths.pane_socket(pane.name)
        return PaneRunner(
            partial(self._seat, pane), socket, status, self._ledger, steward, obstacle
        )

    def _seat(self, pane: PanePlan, host: HostLink, wake: Callable[[float], None]) -> Seat:
        keeper = self.branches.keepers.get(pane.name)
        if not pane.agent and pane.command[:1] == ["cockpit"]:  # this very one, on PATH or not
            pane = replace(pane, command=[str(self._command), *pane.command[1:]])
        return Seat(
            plan=pane,
            route=self.gateway.route(pane) if self.gateway else None,
            env=self._env_of(pane),
            files=self._paths.pane_files(pane.name),
            bell=self._paths.pane_bell(pane.name),
            host=host,
            wake=wake,
            briefing=briefing(pane, self.plan) if pane.agent else "",
            gate=keeper.hook if keeper else [],
            cockpit=[str(self._command), "mcp"] if pane.role.delegates else [],
        )


def _log_failure(job: asyncio.Task[None]) -> None:
    if not job.cancelled() and (error := job.exception()):
        log.error("a background job failed", exc_info=error)
