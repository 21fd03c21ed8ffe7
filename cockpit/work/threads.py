"""Blocking work runs in threads, which cannot be cancelled."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from threading import Thread
from typing import ParamSpec, TypeVar

Result = TypeVar("Result")
Arguments = ParamSpec("Arguments")


async def to_the_end(work: Awaitable[Result]) -> Result:
    """A cancellation takes effect only once `work` is over, so no lock is let go too soon."""
    running = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(running)
    finally:
        if not running.done():
            await asyncio.wait([running])


async def in_thread(
    call: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Result:
    return await to_the_end(asyncio.to_thread(call, *arguments, **options))


async def in_own_thread(call: Callable[[], Result]) -> Result:
    """For what may take minutes: it keeps no shared thread, and the process may end before it."""
    outcome = Future[Result]()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:  # noqa: BLE001 - it is raised to whoever waits
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
