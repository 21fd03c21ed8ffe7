"""OpenCode creates and migrates its database with no lock: of two that start at once, one dies."""

import asyncio
import shlex
from pathlib import Path

from cockpit.agents.base import Seat
from cockpit.worktrees.shell import run_line

_SECONDS = 30
_CHOSEN_BY = ("HOME", "XDG_DATA_HOME", "OPENCODE_DB")

_one_at_a_time = asyncio.Lock()
_prepared: set[tuple[str | None, ...]] = set()


async def prepare(command: list[str], seat: Seat) -> None:
    """Have one short command do it first. If that fails, the pane's own start will show why."""
    database = tuple(map(seat.env.get, _CHOSEN_BY))
    async with _one_at_a_time:
        if database not in _prepared:
            line = shlex.join([*command, "db", "path"])
            await run_line(line, Path(seat.plan.cwd), seat.env, _SECONDS)
            _prepared.add(database)
