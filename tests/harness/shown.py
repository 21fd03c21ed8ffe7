"""A program on a PTY that is read but not drawn, so that no terminal's own speed comes into it."""

import select
from contextlib import contextmanager

from cockpit.mux.headless import Headless
from cockpit.pane.process import Process
from cockpit.pane.tty import Tty
from tests.harness.waiting import PATIENCE, wait_for

PROMPT = "ready> "


def read_until(tty, text):
    """Returns how many bytes that took."""
    seen, count = b"", 0
    while text.encode() not in seen:
        assert select.select([tty.master], [], [], PATIENCE)[0], f"no {text} after {seen[-200:]}"
        seen, count = seen[-100:] + (data := tty.read()), count + len(data)
    return count


@contextmanager
def bare(project, script):
    with _on_pty(project, ["sh", "-c", script]) as tty:
        read_until(tty, PROMPT)
        yield tty


@contextmanager
def hosted(project, script):
    """The pane `sh`, whose host is moved to a PTY of ours, where a multiplexer's would be."""
    project.up({"name": "sh", "agent": "repl", "command": ["sh", "-c", script], "prompt": "> $"})
    project.kill(project.pane("sh").host_pid)
    project.wait_for_state("sh", "dead")
    (socket := project.paths.pane_socket("sh")).unlink()
    with _on_pty(project, Headless(project.paths).host_command("sh")) as tty:
        wait_for(socket.exists, "the host to listen")
        project.client.restart("sh")
        read_until(tty, PROMPT)
        yield tty


@contextmanager
def _on_pty(project, argv):
    process = Process(tty := Tty(120, 40), argv, project.env, str(project.root))
    try:
        yield tty
    finally:
        process.end()
        process.read_report()
        tty.close()
