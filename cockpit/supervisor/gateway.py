"""The shift's way to its models: the proxy, Ollama, the accounts and the budgets."""

import asyncio
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import takewhile

from cockpit.agents.base import Route
from cockpit.agents.signals import Condition, blocked
from cockpit.core import bell
from cockpit.core.appendlog import AppendLog
from cockpit.core.errors import BadInput, CockpitError, Refused, suggest
from cockpit.core.gaps import refuse_if_fatal
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import HUMAN, Json
from cockpit.core.states import PaneState
from cockpit.ledger import Ledger, Usage
from cockpit.models.abilities import VISION, inability, lacking
from cockpit.models.budgets import SHIFT, Budgets, planned_budgets
from cockpit.models.catalog import Catalog
from cockpit.models.checks import unknown_prices
from cockpit.models.keys import proxy_variables
from cockpit.models.ollama import OllamaUnreachable, start_servers
from cockpit.models.proxy import Access, Proxy
from cockpit.work.threads import in_own_thread


class Gateway:
    def __init__(
        self,
        paths: Paths,
        ledger: Ledger,
        plan: Plan,
        env: dict[str, str],
        access: Access,
        on_change: Callable[[], None],
    ) -> None:
        """`on_change` is called when any pane's `obstacle` may have changed."""
        self.access = access
        self._paths, self._ledger, self._plan, self._on_change = paths, ledger, plan, on_change
        self._env = proxy_variables(plan, env)
        self._catalog = Catalog(plan)
        self._budgets = Budgets(paths.accounts, planned_budgets(plan))
        self._proxy = None if plan.proxy.url else Proxy(paths, plan, env, access)
        self._waits_for_ollama = True
        self._running: asyncio.Task[None] | None = None
        if self._proxy:
            ledger.save_prices({d.name: d.price for d in self._catalog.in_use() if d.price})
            bell.listen(self._proxy.bell, self.collect_usage)

    def start(self, shared_env: dict[str, str]) -> None:
        """Also tries again a proxy that had been given up."""
        if self._proxy and (not self._running or self._running.done()):
            self._proxy.failure = None
            self._running = asyncio.create_task(self._run(self._proxy, shared_env))

    def stop(self) -> None:
        if self._running:
            self._running.cancel()

    def route(self, pane: PanePlan) -> Route | None:
        if not pane.model:
            return None
        return Route(self.access.url, self.access.keys[pane.name], pane.model, bool(self._proxy))

    def obstacle(self, pane: PanePlan) -> Condition | None:
        if not (pane.model and self._proxy):
            return None
        if refusal := self._budgets.refusal(pane.name):
            return Condition(PaneState.LIMITED, refusal)
        if self._proxy.failure:
            return blocked(self._proxy.failure)
        if self._waits_for_ollama or not self._proxy.ready:
            return Condition(PaneState.STARTING, "waits for the proxy")
        return None

    def collect_usage(self) -> None:
        if self._ledger.shift_id:
            log = AppendLog(self._budgets.usage_file, self._ledger.usage_offset())
            if requests := [Usage(**row) for row in log.records()]:
                self._ledger.add_usage(requests, log.offset)
                if any(self._budgets.refusal(request.pane) for request in requests):
                    self._on_change()

    def budget(self, pane: PanePlan | None, usd: float | None) -> Json:
        """Set one budget if `usd` is given, and say how they all stand."""
        if not self._proxy:
            raise BadInput("Budgets need cockpit's own proxy. Set one on the team's proxy instead.")
        if usd is not None:
            if pane and not pane.model:
                raise BadInput(f"{pane.name} does not use the proxy, so no budget can hold it.")
            scope = pane.name if pane else SHIFT
            refuse_if_fatal(unknown_prices(self._plan, [scope]))
            self._budgets.change(scope, usd)
            self._ledger.record("budget.changed", pane.name if pane else None, None, str(usd))
            self._on_change()
        rows = [
            {"pane": scope or None, "budget_usd": limit, "spent_usd": self._budgets.spent(scope)}
            for scope, limit in self._budgets.limits().items()
        ]
        return {"budgets": rows}

    async def check_vision(self, model: str) -> None:
        for deployment in self._catalog.serving(model):
            with suppress(OllamaUnreachable):
                if VISION in await asyncio.to_thread(lacking, deployment, self._env):
                    raise BadInput(f"No image can be sent: {inability(deployment, VISION)}.")

    async def access_for(self, model: str, asker: str) -> Json:
        """The address and key for one plain question."""
        if self._proxy and not self._catalog.serving(model):
            raise BadInput(f"There is no model {model}. {suggest(model, self._catalog.names)}")
        if refusal := self._budgets.refusal(asker):
            raise Refused(refusal)
        await self._settled()
        return {"url": self.access.url, "key": self.access.keys[asker]}

    async def complete(
        self,
        model: str,
        text: str,
        role: str = "",
        images: Sequence[str] = (),
        *,
        patience: float | None = None,
    ) -> tuple[str, float | None]:
        """A plain model's answer, and its cost if that is known.

        Once cancelled, its request ends with the next piece, or after `patience` seconds of none.
        """
        from cockpit.models.completion import Completion, connect, user_message  # httpx is large

        if images:
            await self.check_vision(model)
        access, given_up = await self.access_for(model, HUMAN), threading.Event()
        system = [{"role": "system", "content": role}] if role else []

        def ask() -> tuple[str, tuple[int, int] | None]:
            with connect(**access) as proxy:
                proxy.timeout = patience or proxy.timeout
                completion = Completion(proxy, model, [*system, user_message(text, images)])
                pieces = takewhile(lambda _: not given_up.is_set(), completion)
                return "".join(pieces), completion.tokens

        try:
            answer, tokens = await in_own_thread(ask)
        finally:
            given_up.set()
        price = next((each.price for each in self._catalog.serving(model)), None)
        return answer, tokens[0] * price[0] + tokens[1] * price[1] if tokens and price else None

    async def health(self, seconds: float) -> list[Json]:
        from cockpit.models.health import probe_models  # httpx is large, and needed only here

        await self._settled()
        probes = await asyncio.to_thread(probe_models, self._plan, self.access, self._env, seconds)
        return [p | {"error": p["error"] and self._ledger.redact(p["error"])} for p in probes]

    async def _settled(self) -> None:
        if self._proxy:
            await self._proxy.settled()
            if self._proxy.failure:
                raise CockpitError(self._proxy.failure)

    async def _run(self, proxy: Proxy, shared_env: dict[str, str]) -> None:
        async def start_ollama() -> None:
            deployments = self._catalog.in_use()
            try:
                await asyncio.to_thread(
                    start_servers, deployments, self._paths, self._plan.keys | shared_env
                )
            finally:  # if it could not be started, each request says so
                self._waits_for_ollama = False
                self._on_change()

        await asyncio.gather(proxy.run(self._on_change), start_ollama())
