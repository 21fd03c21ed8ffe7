"""git runs in threads, which cannot be cancelled."""

import asyncio
from collections.abc import Awaitable, Callable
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


async def git(
    call: Callable[Arguments, Result], *arguments: Arguments.args, **options: Arguments.kwargs
) -> Result:
    return await to_the_end(asyncio.to_thread(call, *arguments, **options))
