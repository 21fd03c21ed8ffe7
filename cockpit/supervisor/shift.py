"""An open shift: its panes, its multiplexer and its proxy, wired together."""

import asyncio
import json
import os
import shutil
from collections.abc import Coroutine
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

from cockpit import processes
from cockpit.agents import agent_class
from cockpit.agents.base import Route
from cockpit.agents.signals import Condition, blocked
from cockpit.core import bell
from cockpit.core.appendlog import AppendLog
from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import Json, Pane, Status
from cockpit.core.secrets import Redactor, secret_values
from cockpit.core.states import PaneState, TaskState
from cockpit.dispatch.dispatcher import Dispatcher
from cockpit.dispatch.runner import PaneRunner
from cockpit.ledger import Ledger, Usage
from cockpit.models.keys import check_keys, named_keys
from cockpit.models.proxy import Access, Proxy
from cockpit.mux import open_mux
from cockpit.supervisor.environment import pane_environment, shared_environment


@dataclass(frozen=True)
class Settings:
    """What a new supervisor needs to take over. It holds keys, so it is a runtime file."""

    plan: Plan
    env: dict[str, str]
    access: Access | None

    @classmethod
    def new(cls, plan: Plan, env: dict[str, str]) -> Self:
        check_keys(plan.models, plan.keys | env)
        return cls(plan, env, Access.new(plan) if plan.models else None)

    @classmethod
    def load(cls, paths: Paths) -> Self:
        saved: Json = json.loads(paths.shift.read_bytes())
        access = saved["access"] and Access(**saved["access"])
        return cls(Plan.from_json(saved["plan"]), saved["env"], access)

    def save(self, paths: Paths) -> None:
        write_private(paths.shift, json.dumps(asdict(self)))

    @property
    def secrets(self) -> list[str]:
        plan, env = self.plan, self.plan.keys | self.env
        places = [self.env, plan.keys, *plan.models.values(), *(pane.env for pane in plan.panes)]
        named = {name: env[name] for name in named_keys(plan.models) if "://" not in env[name]}
        return [*named.values(), *(value for place in places for value in secret_values(place))]


class OpenShift:
    def __init__(self, paths: Paths, ledger: Ledger, settings: Settings) -> None:
        self.plan = plan = settings.plan
        self._paths, self._ledger = paths, ledger
        self._jobs: set[asyncio.Task[None]] = set()
        self._env = shared_environment(plan, settings.env)
        os.environ.clear()  # the multiplexer inherits it
        os.environ.update(self._env)
        ledger.redact = Redactor(settings.secrets)

        panes = [self._first_status(pane) for pane in plan.panes]
        ledger.open_shift(panes)
        self.proxy = None
        if settings.access:
            self.proxy = Proxy(paths, plan, plan.keys | settings.env, settings.access)
            bell.listen(self.proxy.bell, self.collect_usage)
            self._keep(self.proxy.run(self._wake_all))
        last_seen = {pane.name: pane for pane in ledger.panes(ledger.shift().id)}
        runners = [self._runner(pane, last_seen[pane.name]) for pane in plan.panes]
        self.dispatcher = Dispatcher(ledger, runners)
        self.dispatcher.fail_strays()
        self.collect_usage()
        for runner in runners:
            if runner.status.state is PaneState.STARTING:
                runner.start()
            self._keep(runner.run())

    async def looked(self) -> None:
        """Until every pane's state is fresh, and not what the last supervisor left."""
        for runner in self.dispatcher.runners.values():
            await runner.has_looked.wait()

    async def start_panes(self, runners: list[PaneRunner], *, replacing: bool = False) -> None:
        if self.proxy and self.proxy.failure:
            self.proxy.failure = None
            self._keep(self.proxy.run(self._wake_all))
        everyone = self.dispatcher.runners.values()
        missing = [runner for runner in everyone if not await runner.host.connect()]
        for runner in runners:
            if replacing or runner.status.state is PaneState.DEAD:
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
            proxy_url=self.proxy.access.url if self.proxy else None,
            panes=self.dispatcher.panes(),
        )

    def collect_usage(self) -> None:
        if self.proxy and self._ledger.shift_id:
            log = AppendLog(self.proxy.usage_file, self._ledger.usage_offset())
            if requests := [Usage(**row) for row in log.records()]:
                self._ledger.add_usage(requests, log.offset)

    async def stop(self) -> None:
        """End every process. What is stored stays as it is."""
        for job in self._jobs:
            job.cancel()
        for runner in self.dispatcher.runners.values():
            runner.has_looked.set()
        self.dispatcher.close()
        await asyncio.to_thread(end_processes, self._paths, self.plan.mux)
        self.collect_usage()

    def _keep(self, work: Coroutine[None, None, None]) -> None:
        self._jobs.add(asyncio.create_task(work))

    def _wake_all(self) -> None:
        for runner in self.dispatcher.runners.values():
            runner.wake()

    def _first_status(self, pane: PanePlan) -> Pane:
        route = None
        if pane.agent and "model" in agent_class(pane.agent).takes:
            route = f"proxy: {pane.model}" if pane.model else "own login"
        return Pane(pane.name, pane.agent, pane.tab, pane.pool, route, pane.cwd)

    def _runner(self, pane: PanePlan, status: Pane) -> PaneRunner:
        route = None
        if self.proxy and pane.model:
            route = Route(self.proxy.access.url, self.proxy.access.keys[pane.name], pane.model)
        env = pane_environment(pane, self._env, self._paths)
        obstacle = partial(self._obstacle, pane)
        return PaneRunner(pane, status, self._ledger, self._paths, env, route, obstacle)

    def _obstacle(self, pane: PanePlan) -> Condition | None:
        if not (pane.model and self.proxy) or self.proxy.ready:
            return None
        if self.proxy.failure:
            return blocked(self.proxy.failure)
        return Condition(PaneState.STARTING, "waits for the proxy")


def end_processes(paths: Paths, mux: str) -> None:
    own = processes.owned(paths)
    hosts = processes.find(lambda process: _is_host(process.cmdline(), paths))
    processes.end([*own, *hosts])
    open_mux(mux, paths).close()
    processes.end(processes.owned(paths))  # what they started on their way out


def _is_host(command: list[str], paths: Paths) -> bool:
    return command[-3:-2] == ["cockpit.pane"] and command[-1].startswith(f"{paths.runtime}/")


def close_shift(paths: Paths, ledger: Ledger) -> None:
    with ledger.transaction():
        for task in ledger.open_tasks():
            state = TaskState.INTERRUPTED if task.started else TaskState.CANCELLED
            ledger.move(task, state, error="the cockpit went down")
        for pane in ledger.panes(ledger.shift().id):
            if pane.state is not PaneState.DEAD:
                ledger.save_pane(replace(pane, state=PaneState.DEAD, reason=None))
        ledger.close_shift()
    shutil.rmtree(paths.state / "panes", ignore_errors=True)
    (paths.state / "usage.jsonl").unlink(missing_ok=True)
