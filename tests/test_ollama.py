"""Real Ollama with a real, tiny model. It proves the plumbing: it can do no useful work."""

import shutil
import ssl
import subprocess
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from cockpit.models.ollama import Ollama
from tests.harness import Project, Terminal, chat_pane, free_port, require, wait_for
from tests.harness.agents import AIDER, CLAUDE
from tests.harness.agents.pictures import picture
from tests.harness.project import TOOLS

pytestmark = pytest.mark.xdist_group("ollama")

WEIGHTS = TOOLS.parent / "model"
SMALL = {"model": "ollama_chat/smol", "num_ctx": 512, "num_thread": 1, "max_tokens": 12}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """A folder of Ollama's models that has `smol`."""
    require("ollama", "../model")
    folder = tmp_path_factory.mktemp("ollama")
    with Project() as maker, serving(maker, folder):
        maker.write("Modelfile", f"FROM {WEIGHTS.resolve()}\n")
        create = ["ollama", "create", "smol"]
        subprocess.run(create, cwd=maker.root, env=maker.env, check=True, capture_output=True)
    yield folder
    shutil.rmtree(folder)


def use_store(project, folder):
    project.env |= {"OLLAMA_MODELS": str(folder), "OLLAMA_HOST": f"127.0.0.1:{free_port()}"}
    return Ollama(f"http://{project.env['OLLAMA_HOST']}")


@contextmanager
def serving(project, folder):
    """The user's own Ollama."""
    server, quiet = (
        use_store(project, folder),
        {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL},
    )
    env = project.env | {"OLLAMA_NO_CLOUD": "1"}
    with subprocess.Popen(["ollama", "serve"], env=env, **quiet) as process:
        try:
            wait_for(server.is_running, "Ollama to listen")
            yield server
        finally:
            process.terminate()


class Registry(SimpleHTTPRequestHandler):
    """Serves a folder of models as Ollama's registry would."""

    def translate_path(self, path):
        kind, name = path.split("/")[-2:]
        manifest = "manifests/registry.ollama.ai/library/smol/latest"
        return f"{self.directory}/" + (
            f"blobs/{name.replace(':', '-')}" if kind == "blobs" else manifest
        )

    def send_head(self):
        self.range = self.headers.get("Range")
        return super().send_head()

    def end_headers(self):
        self.send_header("Location", self.path)
        super().end_headers()

    def copyfile(self, source, outputfile):
        source.seek(int(self.range[6:].partition("-")[0]) if self.range else 0)
        with suppress(OSError):  # Ollama hangs up once it has its part
            super().copyfile(source, outputfile)

    def log_message(self, *_):
        pass


def test_a_task_goes_through_a_chat_pane_and_the_proxy_to_ollama(project, store):
    server = use_store(project, store)
    project.layout(chat_pane(model="local"), models={"local": SMALL}, budget=1)
    assert "not running" in project.json("doctor")["gaps"][0]["problem"]
    assert not server.is_running()
    project.up()

    task = project.ask("chat", "What is the capital of France?")
    assert task.state == "done" and task.answer.strip()
    wait_for(lambda: project.client.show(task.id).tokens_out, "the bill")
    assert project.client.show(task.id).cost_usd == 0
    assert project.json("health", "--timeout", 60)["healthy_count"] == 1
    loaded = httpx.get(f"{server.url}/api/ps", trust_env=False).json()["models"]
    assert [model["context_length"] for model in loaded] == [512]

    overflow = project.ask("chat", "word " * 2000)
    assert overflow.state == "failed" and "exceeds the context length" in overflow.error
    picture(project, "project/shot.png")
    for command, code in (
        (["send", "chat", "x", "--attach"], 2),
        (["ask", "local", "x", "--image"], 1),
    ):
        refusal = project.run(*command, "shot.png", code=code).stderr
        assert "local (smol) cannot see images" in refusal

    project.run("down")
    assert not server.is_running()
    wait_for(lambda: not project.processes(), "the last process to end")


def test_what_the_model_cannot_do_is_refused_by_name_and_their_ollama_stays(project, model, store):
    with serving(project, store) as server:
        project.layout(CLAUDE.pane(project, model) | {"model": "local"}, models={"local": SMALL})
        assert "local (smol) cannot call tools" in project.run("up", "-d", code=2).stderr
        project.layout(AIDER.pane(project, model) | {"model": "local"}, models={"local": SMALL})
        assert project.json("doctor")["verdict"] == "READY"
        project.layout(chat_pane(model="local"), models={"local": {"model": "ollama/absent"}})
        found = project.json("doctor", code=1)
        assert found["verdict"] == "NOT-READY" and found["gaps"][0]["fix"].endswith("pull absent")
        assert "ollama pull absent" in project.run("up", "-d", code=2).stderr
        assert server.is_running()


def test_up_offers_to_pull_a_missing_model(project, store):
    certificate = project.scratch / "registry.pem"
    names = ["-subj", "/CN=registry", "-addext", "subjectAltName=IP:127.0.0.1"]
    files = ["-keyout", certificate, "-out", certificate]
    request = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", *names, *files]
    subprocess.run(request, check=True, capture_output=True)
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
    server = use_store(project, project.scratch / "empty")
    project.env["SSL_CERT_FILE"] = str(certificate)
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Registry, directory=store)) as registry:
        registry.socket = tls.wrap_socket(registry.socket, server_side=True)
        threading.Thread(target=registry.serve_forever, daemon=True).start()
        name = f"127.0.0.1:{registry.server_port}/library/smol"
        project.layout(chat_pane(model="local"), models={"local": {"model": f"ollama_chat/{name}"}})
        with Terminal(["cockpit", "up", "-d"], project.env, project.root) as terminal:
            terminal.wait_for("Pull it now?")
            terminal.type("y\r")
            terminal.wait_for(" MB")
            assert terminal.wait_for_exit() == 0, terminal.text
        registry.shutdown()
    assert server.capabilities(name) == ["completion"]


def test_init_finds_the_models_of_an_ollama_that_is_not_running(project, store):
    server = use_store(project, store)
    proposal = project.json("init", "--dry-run")
    assert proposal["found"]["ollama"] == ["smol:latest"] and not server.is_running()
    assert "{name: aider, agent: aider, model: local" in proposal["layout"]
    assert "{name: claude, agent: claude, worktree" in proposal["layout"]  # smol has no tools
