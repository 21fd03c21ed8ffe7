"""What `cockpit doctor` says about each agent."""

import json
import subprocess
import sys
from importlib import import_module

import psutil
import pytest

from cockpit import agents, processes
from cockpit.agents import checkup
from cockpit.agents.repl import Repl
from cockpit.core.gaps import Gap
from cockpit.core.plan import PanePlan
from tests.harness import require, wait_for
from tests.harness.project import CHECKOUT, PATH

AGENTS = ["claude", "aider", "codex", "gemini", "opencode"]


class Desk:
    def __init__(self, scratch):
        self.scratch = scratch
        self.home, self.root = scratch / "home", scratch / "project"
        for folder in (self.home, self.root / ".git"):
            folder.mkdir(parents=True)
        self.env = {
            "HOME": str(self.home),
            "PATH": f"{scratch}/bin:{PATH}",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        }

    def write(self, name, content):
        (path := self.scratch / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def script(self, name, line):
        self.write(f"bin/{name}", f"#!/bin/sh\n{line}\n").chmod(0o755)

    def gaps(self, agent, **keys):
        """Also proves that the checkup leaves the home and the project as they were."""
        before = self._contents()
        gaps = checkup.agent_gaps(PanePlan("p", "t", str(self.root), agent, **keys), self.env)
        assert self._contents() == before
        assert not any(gap.fatal for gap in gaps)
        return gaps

    def settings_gaps(self, agent, **keys):
        """With a `command`, no time goes on the version."""
        require(agent)
        return self.gaps(agent, command=[agent], **keys)

    def run(self, line):
        options = {"cwd": self.root, "env": self.env, "stdin": subprocess.DEVNULL, "timeout": 60}
        subprocess.run(line, shell=True, check=True, **options)

    def _contents(self):
        paths = [*self.home.rglob("*"), *self.root.rglob("*")]
        return {p: (p.stat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths}


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path.resolve())


@pytest.mark.parametrize("agent", AGENTS)
def test_the_pinned_program_has_no_gap(desk, agent):
    require(agent)
    tested = import_module(f"cockpit.agents.{agent}.checkup").CHECKUP.tested
    assert tested in (CHECKOUT / "scripts/install-tools").read_text()
    assert desk.gaps(agent, model="cheap") == []


def test_a_missing_program(desk):
    desk.env["PATH"] = str(desk.scratch / "bin")
    missing = Gap("Codex is not installed", "npm install -g @openai/codex@0.177.4")
    assert desk.gaps("codex") == desk.gaps("exec", command=["codex", "exec"]) == [missing]
    assert desk.gaps(None) == desk.gaps(None, command=["cockpit", "dash"]) == []
    assert desk.gaps("repl", command=["irb"])[0].problem == "irb is not installed"
    desk.write("project/serve", "")
    [gap] = desk.gaps(None, command=["./serve"])
    desk.run(f"PATH={PATH} {gap.fix}")
    assert desk.gaps(None, command=["./serve"]) == []


def test_an_adapter_with_no_checkup(desk, monkeypatch):
    monkeypatch.setattr(agents, "_installed", lambda: {"other": f"{__name__}:Other"})
    assert desk.gaps("other")[0].problem == "other-agent is not installed"
    desk.script("other-agent", "exit 1")
    assert desk.gaps("other") == []


class Other(Repl):
    program = "other-agent"


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("echo codex-cli 0.99.0", "Codex 0.99.0 is older than the tested 0.177.4"),
        ("echo codex-cli 1.0.0", "Codex 1.0.0 is a major version after the tested 0.177.4"),
        ("echo codex-cli 0.200.0", None),
        ("echo nightly", None),
        (
            "echo no node >&2; exit 3",
            "Codex does not run: `codex --version` exited with 3: no node",
        ),
    ],
)
def test_versions(desk, line, problem):
    desk.script("codex", line)
    assert [gap.problem for gap in desk.gaps("codex", model="m")] == [problem] * bool(problem)
    assert desk.gaps("codex", command=["env", "codex"]) == []


def test_a_program_that_hangs_is_ended(desk, monkeypatch):
    monkeypatch.setattr(checkup, "_VERSION_SECONDS", 1)
    desk.script("codex", f"sleep 60 & echo $! >{desk.scratch}/pid; wait")
    assert "took over 1 s" in desk.gaps("codex", model="m")[0].problem
    pid = int((desk.scratch / "pid").read_text())

    def ended():
        try:
            return not processes.is_alive(psutil.Process(pid))
        except psutil.NoSuchProcess:
            return True

    wait_for(ended, "its child to end")


@pytest.mark.parametrize(
    ("agent", "file", "content"),
    [
        ("claude", "home/.claude/.credentials.json", {"claudeAiOauth": {}}),
        ("claude", "project/.claude/settings.json", {"env": {"CLAUDE_CODE_USE_BEDROCK": "1"}}),
        ("claude", "home/.claude/settings.json", {"apiKeyHelper": "true"}),
        ("codex", "home/.codex/auth.json", {}),
        ("codex", "home/.codex/config.toml", 'cli_auth_credentials_store = "keyring"'),
        ("codex", "home/.codex/config.toml", 'model_provider = "ollama"'),
        ("aider", "project/.env", "export OPENAI_API_KEY=made-up"),
        ("aider", "home/.aider.conf.yml", "model: ollama/small"),
    ],
)
def test_logins(desk, monkeypatch, agent, file, content):
    monkeypatch.setattr(sys, "platform", "linux")
    [gap] = desk.settings_gaps(agent)
    assert gap.problem.endswith("is not logged in")
    assert desk.settings_gaps(agent, model="cheap") == []
    desk.write(file, content)
    assert desk.settings_gaps(agent) == []


def test_a_login_that_may_be_in_the_keychain_is_no_gap(desk, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert desk.settings_gaps("claude") == []


@pytest.mark.parametrize(
    "add",
    [
        "claude mcp add --scope user db no-such-server",
        "claude mcp add --scope local db no-such-server",
        "claude mcp add --scope project db no-such-server",
        "codex mcp add db -- no-such-server",
        "gemini mcp add --scope user db no-such-server",
    ],
)
def test_a_server_that_the_agent_added_is_found_and_the_fix_works(desk, add):
    require(agent := add.split()[0])
    desk.run(f"git init -q && {add}")
    [gap] = desk.settings_gaps(agent, model="m")
    assert "MCP server db runs no-such-server, which is not installed" in gap.problem
    desk.run(gap.fix)
    assert desk.settings_gaps(agent, model="m") == []


def test_only_servers_that_would_start_and_fail_count(desk):
    desk.script("present", f"touch {desk.root}/started")
    commands = {"a": "absent", "off": "absent", "here": "present", "variable": "{env:SERVER}"}
    servers = {name: {"type": "local", "command": [word]} for name, word in commands.items()}
    servers |= {"remote": {"type": "remote", "url": "http://127.0.0.1:1"}, "odd": 7}
    file = desk.write("home/.config/opencode/opencode.json", {"mcp": servers})
    desk.write(
        "project/opencode.jsonc",
        '{"mcp": {"off": {"enabled": false},}, // mine\n "snapshot": {env:SNAPSHOT}}',
    )
    [gap] = desk.settings_gaps("opencode")
    assert "server a runs absent" in gap.problem
    assert gap.fix == f"vi {file}"


@pytest.mark.parametrize(
    ("agent", "file"),
    [
        ("claude", "project/.mcp.json"),
        ("aider", "home/.aider.conf.yml"),
        ("codex", "home/.codex/config.toml"),
        ("gemini", "project/.gemini/settings.json"),
        ("opencode", "project/opencode.json"),
    ],
)
def test_a_broken_file_is_named_but_not_quoted(desk, agent, file):
    path = desk.write(file, '{"key": "secret" ]')
    [gap] = desk.settings_gaps(agent)
    assert f"cannot read {path}" in gap.problem
    assert "line 1" in gap.problem
    assert "secret" not in gap.problem
