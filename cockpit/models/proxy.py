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
from cockpit.core.errors import BadInput
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import Plan
from cockpit.core.records import HUMAN
from cockpit.models.catalog import Catalog, resolved
from cockpit.models.config import QUIET, litellm_config
from cockpit.models.keys import proxy_environment, proxy_variables

_HOST = "127.0.0.1"


@dataclass(frozen=True)
class Access:
    """Fixed for the shift, since agents are told it only when they start."""

    url: str
    keys: dict[str, str]
    """For each pane that has a model, and for the human."""

    @classmethod
    def new(cls, plan: Plan, env: Mapping[str, str]) -> Self:
        proxy, variables = plan.proxy, proxy_variables(plan, env)
        names = [HUMAN, *(pane.name for pane in plan.panes if pane.model)]
        if proxy.url:
            url = proxy.url.removesuffix("/").removesuffix("/v1")
            return cls(url, dict.fromkeys(names, resolved(proxy.api_key or "none", variables)))
        try:
            with socket.create_server((_HOST, proxy.port or 0)) as probe:
                port = probe.getsockname()[1]
        except OSError as error:
            raise BadInput(
                f"The proxy cannot have port {proxy.port}: {error.strerror}. Stop what has it, "
                f"or use that proxy: `proxy: {{url: http://{_HOST}:{proxy.port}}}`"
            ) from None
        keys = {name: f"sk-cockpit-{secrets.token_hex(16)}" for name in names}
        master_key = (proxy.config.get("general_settings") or {}).get("master_key")
        if theirs := resolved(str(master_key or "os.environ/LITELLM_MASTER_KEY"), variables):
            keys[HUMAN] = theirs
        return cls(f"http://{_HOST}:{port}", keys)


class Proxy:
    def __init__(self, paths: Paths, plan: Plan, env: Mapping[str, str], access: Access) -> None:
        self.ready = False
        self.failure: str | None = None
        self.bell = paths.runtime / "proxy-bell"
        self._paths, self._plan, self._env, self._access = paths, plan, env, access
        self._address = _HOST, int(access.url.rpartition(":")[2])
        self._log = paths.runtime / "proxy.log"
        self._settled = asyncio.Event()

    async def run(self, on_change: Callable[[], None]) -> None:
        """Start it again whenever it ends, unless it did not even get to answer."""
        while True:
            self._settled.clear()
            try:
                self.start()
            except OSError as error:
                self._log.write_text(f"{self._access.url}: {error.strerror}")
                break
            exited = self._exit()
            if not await self.answers():
                await exited.wait()
                break
            self.ready = True
            self._settled.set()
            on_change()
            await exited.wait()
            self.ready = False
            on_change()
        self.failure = f"{self.last_words()}. See {self._log}, then: cockpit up"
        self._settled.set()
        on_change()

    async def settled(self) -> None:
        """Until it is ready, or has been given up."""
        await self._settled.wait()

    def start(self) -> None:
        """The process holds a lock for as long as it lives; if that is taken, it already runs."""
        with (self._paths.runtime / "proxy.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                return
            with socket.create_server(self._address, backlog=1024) as listener:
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

    async def answers(self) -> bool:
        """One request, which waits in the socket's queue until the proxy is up or gone."""
        try:
            reader, writer = await asyncio.open_connection(*self._address)
            writer.write(b"GET /health/liveliness HTTP/1.0\r\n\r\n")
            status = await reader.readline()
            writer.close()
        except OSError:
            return False
        return b" 200 " in status

    def last_words(self) -> str:
        lines = self._log.read_text(errors="replace").splitlines()
        causes = [line for line in lines if "Error" in line.partition(":")[0]] or lines or [""]
        return f"the proxy does not start ({causes[-1].strip()})"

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

    def _environment(self) -> dict[str, str]:
        import yaml  # a supervisor with no proxy does without it

        plan, paths, keys = self._plan, self._paths, self._access.keys
        env = proxy_environment(plan, self._env)
        paths.accounts.mkdir(mode=0o700, exist_ok=True)
        settings = {
            "plan": plan.to_json(),
            "callers": {key: name for name, key in keys.items()},
            "accounts": str(paths.accounts),
            "bell": str(self.bell),
        }
        config = yaml.safe_dump(litellm_config(Catalog(plan), env))
        settings_file = write_private(paths.runtime / "proxy.json", json.dumps(settings))
        env |= QUIET | processes.owner_mark(paths)
        env["CONFIG_FILE_PATH"] = str(write_private(paths.runtime / "litellm.yaml", config))
        env["COCKPIT_PROXY_SETTINGS"] = str(settings_file)
        env["COCKPIT_PROXY_FOLDER"] = plan.proxy.folder or ""
        env["LITELLM_MASTER_KEY"] = keys[HUMAN]
        return env
