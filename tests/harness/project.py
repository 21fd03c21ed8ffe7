"""A scratch repository and HOME, and cockpit run in them with an environment built from nothing."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
import yaml

from cockpit import processes
from cockpit.client import Client
from cockpit.core.errors import CockpitError
from tests.harness import zellij
from tests.harness.waiting import PATIENCE, wait_for

CHECKOUT = Path(__file__).parents[2]
TOOLS = CHECKOUT / ".tools" / "bin"
PATH = os.pathsep.join([str(Path(sys.executable).parent), str(TOOLS), "/usr/bin", "/bin"])


def require(*programs):
    """Only the project's own pinned copies count."""
    if missing := [name for name in programs if not (TOOLS / name).exists()]:
        pytest.skip(f"{', '.join(missing)} is not installed; run scripts/install-tools")


def program(name, *arguments):
    """The command for one of tests/programs."""
    return [
        sys.executable,
        str(CHECKOUT / "tests" / "programs" / f"{name}.py"),
        *map(str, arguments),
    ]


class Project:
    open = []

    def __init__(self, name="project"):
        self.scratch = Path(tempfile.mkdtemp(prefix="cockpit-test-")).resolve()
        self.root, self.home = self.scratch / name, self.scratch / "home"
        self.root.mkdir()
        self.home.mkdir()
        self.env = {
            "PATH": PATH,
            "HOME": str(self.home),
            "COCKPIT_HOME": os.environ["COCKPIT_HOME"],
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "SHELL": "/bin/sh",
        }
        self.write("notes.txt", "first note\n")
        (self.home / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.invalid\n")
        for command in ("init -b main", "add .", "commit -m start"):
            self.git(*command.split())
        self.client = Client(self.root)
        self.paths = self.client.paths

    def __enter__(self):
        Project.open.append(self)
        return self

    def __exit__(self, *_):
        Project.open.remove(self)
        self.run("down", "--force", code=None)
        self.client.__exit__()
        processes.end(self.processes())
        zellij.keep_plugins(self.home)
        for folder in (self.scratch, self.paths.state, self.paths.runtime):
            shutil.rmtree(folder, ignore_errors=True)

    def write(self, name, text):
        (path := self.root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def git(self, *arguments):
        command = ["git", *arguments]
        return subprocess.check_output(command, cwd=self.root, env=self.env, text=True)

    def layout(self, *panes, **keys):
        layout = {"mux": "none", "tabs": [{"name": "main", "panes": list(panes)}], **keys}
        if layout["mux"] == "zellij":
            zellij.give_plugins(self.home)
        self.write("cockpit.yaml", yaml.safe_dump(layout, sort_keys=False))

    def up(self, *panes, **keys):
        if panes or keys:
            self.layout(*panes, **keys)
        return self.run("up", "-d")

    def start(self, *arguments, cwd=None):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = ["cockpit", *map(str, arguments)]
        return subprocess.Popen(command, cwd=cwd or self.root, env=self.env, text=True, **pipes)

    def run(self, *arguments, code=0, stdin="", cwd=None):
        """Run the real command, and check its exit code unless `code` is None."""
        with self.start(*arguments, cwd=cwd) as process:
            try:
                stdout, stderr = process.communicate(stdin, timeout=PATIENCE)
            finally:
                process.kill()
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}{stderr}"
        assert "Traceback" not in stderr or "  | " in stderr, stderr
        return subprocess.CompletedProcess(arguments, process.returncode, stdout, stderr)

    def json(self, *arguments, **options):
        return json.loads(self.run(*arguments, "--json", **options).stdout)

    def ask(self, target, text):
        """Send, and return the task once it has ended."""
        return self.wait(self.client.send(target, text))

    def wait(self, task):
        return self.client.wait(task.id, PATIENCE, counted=True)

    def pane(self, name):
        return next(pane for pane in self.client.status().panes if pane.name == name)

    def wait_for_state(self, name, state, reason=""):
        def reached():
            pane = self.pane(name)
            return pane.state == state and reason in (pane.reason or "") and pane

        return wait_for(reached, f"{name} to be {state} {reason}")

    def wait_for_task(self, task, state):
        wait_for(lambda: self.client.show(task.id).state == state, f"the task to be {state}")

    def wait_for_screen(self, name, text):
        wait_for(lambda: text in self.client.peek(name), f"{name} to show {text!r}")

    def kill(self, pid):
        """`kill -9`, and wait until it has taken effect."""
        with suppress(psutil.NoSuchProcess):
            (process := psutil.Process(pid)).send_signal(signal.SIGKILL)
            wait_for(lambda: not processes.is_alive(process), f"process {pid} to end")

    def kill_supervisor(self):
        self.kill(self.client.status().supervisor_pid)

    def reboot(self, tmp_survives=False):
        """End every process at once, with no chance to tidy up."""
        everything = self.processes()
        for number in (signal.SIGSTOP, signal.SIGKILL):
            for process in everything:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
        wait_for(lambda: not any(map(processes.is_alive, everything)), "everything to end")
        if not tmp_survives:
            shutil.rmtree(self.paths.runtime)

    def processes(self):
        """Whatever runs with this project's scratch HOME, or names its folders."""

        def ours(process):
            command = " ".join(process.cmdline())
            named = f"{self.paths.runtime}/" in command or str(self.scratch) in command
            return named or process.environ().get("HOME") == str(self.home)

        return [p for p in processes.find(ours) if processes.is_alive(p) and p.pid != os.getpid()]

    def describe(self):
        """For a failed test."""
        parts = [self.paths.log.read_text()[-3000:] if self.paths.log.exists() else ""]
        with suppress(CockpitError), Client(self.root) as client:
            parts += [f"{t.id} {t.pane} {t.state} {t.error!r:.300}" for t in client.tasks()[-4:]]
            for pane in client.status().panes[:5]:
                parts.append(f"--- {pane.name}: {pane.state}: {pane.reason}")
                with suppress(CockpitError):
                    parts += [row for row in client.peek(pane.name).split("\n") if row][-25:]
        return "\n".join(parts)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def chat_pane(name="chat", **keys):
    return {"name": name, "agent": "chat", "model": "scripted", **keys}


def lines_pane(name="lines", record=None, **keys):
    """A `repl` pane that runs tests/programs/lines.py."""
    command = program("lines", *filter(None, [record]))
    return {"name": name, "agent": "repl", "command": command, "prompt": "ready> $", **keys}
