"""Answers the gate's hooks from the supervisor. A hook that gets no answer decides alone."""

import asyncio
import os
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from cockpit.gate.decisions import decide

_PER_PROCESS = (b"/proc/", b"/dev/fd/")
"""Paths through these lead elsewhere here than in the hook."""


async def serve_hooks(address: Path, rules_files: Collection[Path], env: Mapping[str, str]) -> None:
    """`rules_files` are the keepers' files. It goes on until it is cancelled."""
    loop, known = asyncio.get_running_loop(), set(map(str, rules_files))
    threads = ThreadPoolExecutor()  # the shared ones may all be waiting for git

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError):
            writer.write(b"\n")
            *words, payload = (await reader.read()).split(b"\0")
            question = [os.fsdecode(word) for word in words]
            if known.intersection(question[2:3]) and not any(p in payload for p in _PER_PROCESS):
                told = await loop.run_in_executor(threads, decide, question, payload, env)
                writer.write(told.encode(errors="backslashreplace") + b"\0")

    try:
        with closing(await asyncio.start_unix_server(answer, address)):
            await loop.create_future()
    finally:
        threads.shutdown(wait=False)
