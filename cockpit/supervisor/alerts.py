"""Connects the notifier to the shift's panes, its terminals and the layout's `notify`."""

import asyncio
import math

from cockpit import processes, push
from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths
from cockpit.core.text import headline
from cockpit.dispatch.dispatcher import Dispatcher
from cockpit.dispatch.waiters import Waiters
from cockpit.environment import shared_environment
from cockpit.ledger import Ledger
from cockpit.mux import open_mux
from cockpit.observer.notify import Notifier
from cockpit.supervisor.settings import Settings


def notifier(
    paths: Paths, ledger: Ledger, settings: Settings, dispatcher: Dispatcher, waiters: Waiters
) -> Notifier:
    plan, title = settings.plan, f"cockpit: {paths.root.name}"

    async def untouched_for(pane: str) -> float:
        try:
            return (await dispatcher.runner(pane).host.peek()).untouched_for
        except CockpitError:
            return math.inf

    async def to_terminals(text: str, pane: str | None) -> list[str]:
        line = headline(text.replace("\n", "; "), 200)
        try:
            await asyncio.to_thread(open_mux(plan.mux, paths).alert, title, line, pane)
        except CockpitError as error:
            return [str(error)]
        return []

    async def to_services(text: str, pane: str | None) -> list[str]:
        env = shared_environment(plan, settings.env) | processes.owner_mark(paths)
        return await push.push(push.addresses(plan, settings.env), title, text, env)

    channels = [to_terminals, *([to_services] if plan.notify else [])]
    return Notifier(ledger, channels, untouched_for, waiters.awaited)
