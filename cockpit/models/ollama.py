"""An Ollama server, on this machine or another."""

import json
import shutil
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from cockpit import processes
from cockpit.core.detach import start_detached
from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths
from cockpit.core.secrets import secret_values
from cockpit.models.catalog import Deployment, resolved

if TYPE_CHECKING:
    import httpx

_PORT = 11434
_ANSWER_SECONDS = 5
_START_SECONDS = 60


class OllamaUnreachable(CockpitError):
    pass


@dataclass(frozen=True)
class Ollama:
    url: str

    @property
    def is_local(self) -> bool:
        return urlsplit(self.url).hostname in ("127.0.0.1", "localhost", "::1")

    def is_running(self) -> bool:
        with suppress(OllamaUnreachable), self._client() as client:
            return client.get("/api/version").is_success
        return False

    def models(self) -> list[str]:
        """Those that it runs itself, the newest first."""
        with self._client() as client:
            listed = client.get("/api/tags").raise_for_status().json()["models"]
        return [model["name"] for model in listed if not model.get("remote_host")]

    def capabilities(self, model: str) -> list[str] | None:
        """Such as `tools`, `vision` and `thinking`. None if the model has not been pulled."""
        with self._client() as client:
            shown = client.post("/api/show", json={"model": model})
        return list(shown.json().get("capabilities", [])) if shown.is_success else None

    def pull(self, model: str) -> Iterator[tuple[str, int, int]]:
        """Yields each step with its bytes done, and in all."""
        request = {"model": model}
        with (
            self._client() as client,
            client.stream("POST", "/api/pull", json=request, timeout=None) as steps,
        ):
            for step in map(json.loads, steps.iter_lines()):
                if "error" in step:  # the status is 200 all the same
                    raise CockpitError(f"Ollama could not pull {model}: {step['error']}")
                yield step["status"], step.get("completed", 0), step.get("total", 0)

    def start(self, paths: Paths, env: Mapping[str, str]) -> None:
        """Start it if it is local, installed and not running. It then ends with the shift."""
        program = shutil.which("ollama", path=env.get("PATH"))
        if not (program and self.is_local) or self.is_running():
            return
        paths.create()
        env = {k: v for k, v in env.items() if k.startswith("OLLAMA_") or not secret_values({k: v})}
        settings = {"OLLAMA_NO_CLOUD": "1", **env, "OLLAMA_HOST": urlsplit(self.url).netloc}
        log = paths.runtime / "ollama.log"
        server = start_detached([program, "serve"], settings | processes.owner_mark(paths), log)
        deadline = time.monotonic() + _START_SECONDS
        while not self.is_running() and server.returncode is None and time.monotonic() < deadline:
            time.sleep(0.02)  # it gives no sign when it begins to listen

    def command(self, words: str) -> str:
        host = "" if self.url == f"http://127.0.0.1:{_PORT}" else f"OLLAMA_HOST={self.url} "
        return f"{host}ollama {words}"

    @contextmanager
    def _client(self) -> Iterator["httpx.Client"]:
        import httpx  # large, and most layouts have no Ollama

        try:
            verify = self.url.startswith("https")  # loading certificates is slow
            with httpx.Client(
                base_url=self.url,
                timeout=_ANSWER_SECONDS,
                trust_env=not self.is_local,
                verify=verify,
            ) as client:
                yield client
        except httpx.HTTPError as error:
            raise OllamaUnreachable(f"Ollama does not answer at {self.url}: {error}") from None


def server_of(deployment: Deployment, env: Mapping[str, str]) -> Ollama:
    given = resolved(deployment.params.get("api_base", ""), env)
    address = given or env.get("OLLAMA_API_BASE") or env.get("OLLAMA_HOST") or "127.0.0.1"
    if "://" not in address:
        address = f"http://{address}" + ("" if ":" in address else f":{_PORT}")
    return Ollama(address.replace("//0.0.0.0", "//127.0.0.1").removesuffix("/").removesuffix("/v1"))


def start_servers(deployments: list[Deployment], paths: Paths, env: Mapping[str, str]) -> None:
    for server in {server_of(d, env) for d in deployments if d.is_ollama}:
        server.start(paths, env)
