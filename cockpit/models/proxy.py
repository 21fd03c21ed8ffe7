"""Starts the proxy, adopts one that outlived its supervisor, and knows whether it is ready."""

import asyncio
import fcntl
import json
import os
import secrets
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from cockpit import processes
from cockpit.core.detach import start_detached
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN
from cockpit.models.config import QUIET, litellm_config
from cockpit.models.keys import proxy_environment

_HOST = "127.0.0.1"
_MOST_CRASHES = 3


@dataclass(frozen=True)
class Access:
    """Fixed for the shift, since agents are told it only when they start."""

    port: int
    keys: dict[str, str]
    """For each pane that has a model, and for the human."""

    @classmethod
    def new(cls, plan: Plan) -> Self:
        with socket.create_server((_HOST, 0)) as probe:
            port = probe.getsockname()[1]
        names = [HUMAN, *(pane.name for pane in plan.panes if pane.model)]
        return cls(port, {name: f"sk-cockpit-{secrets.token_hex(16)}" for name in names})

    @property
    def url(self) -> str:
        return f"http://{_HOST}:{self.port}"


class Proxy:
    def __init__(self, paths: Paths, plan: Plan, env: Mapping[str, str], access: Access) -> None:
        self.access = access
        self.ready = False
        self.failure: str | None = None
        self.usage_file = paths.state / "usage.jsonl"
        self.bell = paths.runtime / "proxy-bell"
        self._paths, self._plan, self._env = paths, plan, env
        self._log = paths.runtime / "proxy.log"
        self._settled = asyncio.Event()

    async def run(self, on_change: Callable[[], None]) -> None:
        """Keep it running, until it has failed to start several times in a row."""
        self.failure, crashes = None, 0
        while crashes < _MOST_CRASHES:
            self._settled.clear()
            try:
                self._start()
            except OSError as error:
                self._log.write_text(f"port {self.access.port}: {error.strerror}")
                break
            exited = self._exit()
            if await self._answers():
                self.ready, crashes = True, 0
                self._settled.set()
                on_change()
            await exited.wait()
            self.ready, crashes = False, crashes + 1
            on_change()
        last_line = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        self.failure = f"the proxy does not start ({last_line}). See {self._log}, then: cockpit up"
        self._settled.set()
        on_change()

    async def settled(self) -> None:
        """Until it is ready, or has been given up."""
        await self._settled.wait()

    def _start(self) -> None:
        """The process holds a lock for as long as it lives; if that is taken, it already runs."""
        with (self._paths.runtime / "proxy.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            with socket.create_server((_HOST, self.access.port), backlog=1024) as listener:
                command = [
                    sys.executable,
                    "-P",
                    "-m",
                    "cockpit.models.serve",
                    str(listener.fileno()),
                ]
                handed = listener.fileno(), lock.fileno()
                self._log.unlink(missing_ok=True)
                start_detached(command, self._environment(), self._log, handed)

    def _exit(self) -> asyncio.Event:
        exited, loop = asyncio.Event(), asyncio.get_running_loop()
        lock = os.open(self._paths.runtime / "proxy.lock", os.O_RDONLY)

        def watch() -> None:
            fcntl.flock(lock, fcntl.LOCK_EX)
            os.close(lock)
            with suppress(RuntimeError):  # the supervisor is on its way out
                loop.call_soon_threadsafe(exited.set)

        threading.Thread(target=watch, daemon=True).start()
        return exited

    async def _answers(self) -> bool:
        """One request, which waits in the socket's queue until the proxy is up or gone."""
        try:
            reader, writer = await asyncio.open_connection(_HOST, self.access.port)
            writer.write(b"GET /health/liveliness HTTP/1.0\r\n\r\n")
            status = await reader.readline()
            writer.close()
        except OSError:
            return False
        return b" 200 " in status

    def _environment(self) -> dict[str, str]:
        import yaml  # a supervisor with no proxy does without it

        models, runtime = self._plan.models, self._paths.runtime
        model_of = {pane.name: pane.model for pane in self._plan.panes}
        settings = {
            "callers": {
                k: {"name": n, "model": model_of.get(n)} for n, k in self.access.keys.items()
            },
            "priced": [name for name, params in models.items() if "input_cost_per_token" in params],
            "usage": str(self.usage_file),
            "bell": str(self.bell),
        }
        config = write_private(runtime / "litellm.yaml", yaml.safe_dump(litellm_config(models)))
        return (
            proxy_environment(models, self._env)
            | QUIET
            | processes.owner_mark(self._paths)
            | {
                "CONFIG_FILE_PATH": str(config),
                "LITELLM_MASTER_KEY": self.access.keys[HUMAN],
                "COCKPIT_PROXY_SETTINGS": str(
                    write_private(runtime / "proxy.json", json.dumps(settings))
                ),
            }
        )
