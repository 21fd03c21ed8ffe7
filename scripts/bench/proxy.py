"""Work that goes through the proxy."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial

import httpx
import psutil
import yaml

from cockpit.models.completion import connect
from cockpit.models.config import QUIET
from scripts.bench.timing import (
    command,
    medians,
    python_start,
    round_trip,
    row,
    side_by_side,
    timed,
)
from tests.harness import Model, Project, chat_pane, free_port, wait_for

ALLOWANCE_MS = 3
REQUESTS = 300
_TOOL = {"type": "function", "function": {"name": "look", "parameters": {"type": "object"}}}
_TALK = [{"role": role, "content": "word " * 200} for role in ("user", "assistant")]
_HELLO = [{"role": "user", "content": "hi"}]
BODIES = {
    f"{size}, {way}": {"model": "scripted", "stream": way == "streamed", **body}
    for size, body in {
        "small": {"messages": _HELLO},
        "200 KB with a tool": {"messages": _TALK * 100 + _HELLO, "tools": [_TOOL]},
    }.items()
    for way in ("whole", "streamed")
}


def proxy(rounds: int) -> None:
    with Model() as model, Project() as project:
        project.layout(chat_pane(), models={"scripted": model.entry()}, budget=100)
        row("`ask` with no cockpit up", timed(command(project, "cockpit", "ask", "scripted", "hi")))
        project.up()
        with _as_the_pane(project) as pane:
            ms = medians(
                rounds,
                python=python_start(project),
                request=partial(_request, pane, BODIES["small, streamed"]),
                chat=lambda: round_trip(project, "chat", "hello"),
                ask=command(project, "cockpit", "ask", "scripted", "hi"),
                health=command(project, "cockpit", "health", "--json"),
                doctor=command(project, "cockpit", "doctor"),
            )
        row("Client to `chat`", ms["chat"], ms["request"], "a request to the proxy")
        for name in ("ask", "health"):
            row(f"`{name}`", ms[name], ms["request"] + ms["python"], "that request + Python")
        row("`doctor`, one `chat` pane", ms["doctor"], ms["python"], "Python")
        budget = command(project, "cockpit", "budget", "50")
        ms = medians(rounds, CLI=budget, client=partial(project.client.budget, 60))
        side_by_side("`budget`", ms)


def plugin(rounds: int) -> None:
    """A pane's requests, under a budget, beside the same LiteLLM with nothing of cockpit's."""
    with Model() as model, Project() as project:
        project.up(chat_pane(), models={"scripted": model.entry()}, budget=100)
        with _as_the_pane(project) as pane, _plain_litellm(project) as plain:
            for name, body in BODIES.items():
                ours, theirs = (partial(_request, each, body) for each in (pane, plain))
                ms = medians(rounds, ours=ours, plain=theirs)
                most = ms["plain"] + ALLOWANCE_MS
                row(f"A request: {name}", ms["ours"], ms["plain"], "plain LiteLLM", at_most=most)
            # Billing comes after the answer, so the times above leave it out.
            ours, theirs = _cpu_ms(project, {"cockpit.models.serve": pane, "--config": plain})
            work = "The proxy's CPU time for a small request"
            row(work, ours, theirs, "plain LiteLLM", at_most=theirs + ALLOWANCE_MS)


def _request(client: httpx.Client, body: dict) -> None:
    client.post("/v1/chat/completions", json=body).raise_for_status()


def _as_the_pane(project: Project) -> httpx.Client:
    settings = json.loads((project.paths.pane_files("chat") / "settings.json").read_bytes())
    return connect(settings["url"], settings["key"])


@contextmanager
def _plain_litellm(project: Project) -> Iterator[httpx.Client]:
    config = yaml.safe_load((project.paths.runtime / "litellm.yaml").read_bytes())
    del config["litellm_settings"]["callbacks"]
    config["general_settings"] = {"master_key": (key := "sk-plain-litellm-benchmark")}
    (file := project.scratch / "plain.yaml").write_text(yaml.safe_dump(config))
    argv = ["litellm", "--config", file, "--host", "127.0.0.1", "--port", str(port := free_port())]
    env = project.env | QUIET | {"LITELLM_LOG": "ERROR"}
    unseen = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)

    def is_up() -> bool:
        with suppress(httpx.TransportError):
            return client.get("/health/liveliness").is_success
        return False

    with (
        subprocess.Popen(argv, env=env, **unseen) as server,
        connect(f"http://127.0.0.1:{port}", key) as client,
    ):
        try:
            wait_for(is_up, "plain LiteLLM")
            yield client
        finally:
            server.kill()


def _cpu_ms(project: Project, clients: dict[str, httpx.Client]) -> list[float]:
    """For each server, known by a word of its command. They are asked in turn."""
    servers: list[psutil.Process] = [
        next(p for p in project.processes() if word in p.cmdline()) for word in clients
    ]

    def spent() -> list[float]:
        return [sum(server.cpu_times()[:2]) * 1000 / REQUESTS for server in servers]

    before = spent()
    for _ in range(REQUESTS):
        for client in clients.values():
            _request(client, BODIES["small, streamed"])
    return [now - then for now, then in zip(spent(), before, strict=True)]
