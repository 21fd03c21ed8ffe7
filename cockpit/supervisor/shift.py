"""An open shift: its panes, its multiplexer and its proxy, wired together."""

import asyncio
import json
import os
import shutil
from collections.abc import Coroutine, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

from cockpit import processes
from cockpit.agents import agent_class
from cockpit.core.errors import CockpitError
from cockpit.core.gaps import refuse_if_fatal
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import Json, Pane, Status
from cockpit.core.secrets import Redactor, secret_values
from cockpit.core.states import PaneState, TaskState
from cockpit.dispatch.dispatcher import Dispatcher
from cockpit.dispatch.runner import PaneRunner
from cockpit.environment import pane_environment, shared_environment
from cockpit.ledger import Ledger
from cockpit.models.catalog import REFERENCE, Catalog
from cockpit.models.keys import named_keys, proxy_variables, unset_keys
from cockpit.models.proxy import Access
from cockpit.mux import HEADLESS, open_mux
from cockpit.supervisor.gateway import Gateway


@dataclass(frozen=True)
class Settings:
    """What a new supervisor needs to take over. It holds keys, so it is a runtime file."""

    plan: Plan
    env: dict[str, str]
    access: Access | None

    @classmethod
    def new(cls, plan: Plan, env: dict[str, str]) -> Self:
        refuse_if_fatal(unset_keys(plan, env))
        return cls(plan, env, Access.new(plan, env) if plan.has_proxy else None)

    @classmethod
    def load(cls, paths: Paths) -> Self:
        saved: Json = json.loads(paths.shift.read_bytes())
        access = saved["access"] and Access(**saved["access"])
        return cls(Plan.from_json(saved["plan"]), saved["env"], access)

    def save(self, paths: Paths) -> None:
        write_private(paths.shift, json.dumps(asdict(self)))

    @property
    def secrets(self) -> list[str]:
        plan, env = self.plan, proxy_variables(self.plan, self.env)
        places: list[Mapping[str, object]] = [env, plan.keys, *(pane.env for pane in plan.panes)]
        places += [deployment.params for deployment in Catalog(plan).deployments]
        named = [env[name] for name in named_keys(plan) if "://" not in env[name]]
        own = self.access.keys.values() if self.access else ()
        found = (value for place in places for value in secret_values(place))
        return [secret for secret in (*named, *own, *found) if not secret.startswith(REFERENCE)]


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
        self.gateway = None
        if settings.access:
            self.gateway = Gateway(
                paths, ledger, plan, settings.env, settings.access, self._wake_all
            )
            self.gateway.start(self._env)
        last_seen = {pane.name: pane for pane in ledger.panes(ledger.shift().id)}
        runners = [self._runner(pane, last_seen[pane.name]) for pane in plan.panes]
        self.dispatcher = Dispatcher(ledger, runners)
        self.dispatcher.fail_strays()
        for runner in runners:
            if runner.status.state is PaneState.STARTING:
                runner.start()
            self._keep(runner.run())

    async def looked(self) -> None:
        """Until every pane's state is fresh, and not what the last supervisor left."""
        for runner in self.dispatcher.runners.values():
            await runner.has_looked.wait()

    async def start_panes(self, runners: list[PaneRunner], *, replacing: bool = False) -> None:
        if self.gateway:
            self.gateway.start(self._env)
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
        if self.gateway:
            self.gateway.stop()
        for runner in self.dispatcher.runners.values():
            runner.has_looked.set()
        self.dispatcher.close()
        await asyncio.to_thread(end_processes, self._paths, self.plan.mux)
        await self.count_everything()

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
        env, gateway = pane_environment(pane, self._env, self._paths), self.gateway
        route = gateway.route(pane) if gateway else None
        obstacle = partial(gateway.obstacle, pane) if gateway else lambda: None
        return PaneRunner(pane, status, self._ledger, self._paths, env, route, obstacle)


def end_processes(paths: Paths, mux: str) -> None:
    own = processes.owned(paths)
    hosts = processes.find(lambda process: _is_host(process.cmdline(), paths))
    processes.end([*own, *hosts])
    open_mux(mux, paths).close()
    processes.end(processes.owned(paths))  # what they started on their way out


def end_leftovers(paths: Paths) -> None:
    """End what is left of a shift that cannot be taken over."""
    saved = json.loads(paths.shift.read_bytes()) if paths.shift.exists() else None
    if saved:
        os.environ["PATH"] = saved["env"].get("PATH", os.defpath)
    end_processes(paths, saved["plan"]["mux"] if saved else HEADLESS)
    paths.shift.unlink(missing_ok=True)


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
    paths.choice.unlink(missing_ok=True)
    for folder in (paths.state / "panes", paths.accounts):
        shutil.rmtree(folder, ignore_errors=True)
