"""Cockpit fits in with whatever is already there, and leaves it as it was."""

import shutil
import stat
import subprocess
import sys

import psutil
import pytest

from cockpit import processes
from cockpit.connection import Connection
from cockpit.core.errors import CockpitError
from tests.harness import Project, Terminal, lines_pane, require, token, wait_for
from tests.harness.agents import CLAUDE
from tests.harness.project import TOOLS

AWKWARD_TMUX_CONF = """
set -g base-index 7
set -g pane-base-index 3
set -g destroy-unattached on
set -g renumber-windows on
set -g status-right MY-OWN-BAR
set -g default-shell {fish}
"""


def tmux(project, *command, socket=None):
    socket = socket or project.paths.runtime / "tmux"
    return subprocess.check_output(["tmux", "-S", socket, *command], env=project.env, text=True)


def test_nine_panes_start_from_a_small_terminal_with_an_awkward_tmux_conf(project):
    require("tmux", "fish")
    (project.home / ".tmux.conf").write_text(AWKWARD_TMUX_CONF.format(fish=TOOLS / "fish"))
    project.env["SHELL"] = str(TOOLS / "fish")
    shell_tab = {"name": "mine", "panes": [{"name": "shell"}]}
    project.layout(mux="tmux", tabs=[{"name": "nine", "panes": [lines_pane(count=9)]}, shell_tab])
    with Terminal(["cockpit", "up"], project.env, project.root, 80, 24) as terminal:
        terminal.wait_for("lines-9 · idle")
        terminal.wait_for("MY-OWN-BAR")
        terminal.type("\x1b2")
        terminal.wait_for("fish")
        terminal.type("\x02d")
        assert terminal.wait_for_exit() == 0
    assert project.ask("lines-9", "still here").answer == "got 10: still here"


@pytest.mark.parametrize("inner", ["tmux", "zellij"])
def test_up_inside_the_users_own_tmux_leaves_it_alone(project, inner):
    require("tmux", inner)
    theirs = project.scratch / "their-tmux"
    project.layout(lines_pane(), mux=inner)
    tmux(project, "new-session", "-d", "-c", project.root, "cockpit up; sleep 600", socket=theirs)
    wait_for(lambda: "lines · idle" in tmux(project, "capture-pane", "-p", socket=theirs))
    project.run("down")
    assert len(tmux(project, "list-panes", "-a", socket=theirs).splitlines()) == 1
    assert "M-1" not in tmux(project, "list-keys", "-T", "root", socket=theirs)


@pytest.mark.parametrize("inner", ["tmux", "zellij"])
def test_up_inside_the_users_own_zellij_leaves_it_alone(project, inner):
    require("zellij", inner)
    project.layout(lines_pane(), mux=inner)
    project.env["ZELLIJ_SOCKET_DIR"] = str(project.scratch / "z")
    (config := project.home / ".config/zellij/config.kdl").parent.mkdir(parents=True)
    config.write_text("show_startup_tips false\n")
    layout = project.write(
        "theirs.kdl", 'layout { tab { pane command="cockpit" { args "up"; }; }; }'
    )
    command = ["zellij", "--session", "theirs", "--new-session-with-layout", layout]
    with Terminal(command, project.env, project.root) as terminal:
        terminal.wait_for("lines · idle")
        project.run("down")
        sessions = subprocess.check_output(["zellij", "list-sessions", "-n"], env=project.env)
    assert [line.split()[0] for line in sessions.splitlines()] == [b"theirs"]
    assert config.read_text() == "show_startup_tips false\n"


def test_a_session_that_zellij_remembers_does_not_replace_the_layout(project):
    require("zellij")
    name = f"cockpit-{project.paths.runtime.name}"
    remembered = project.home / ".cache/zellij/0.43.1/session_info" / name / "session-layout.kdl"
    remembered.parent.mkdir(parents=True)
    remembered.write_text("layout { tab { pane; }; }")
    env = project.env | {"ZELLIJ_SOCKET_DIR": str(project.scratch / "z")}
    assert b"EXITED" in subprocess.check_output(["zellij", "list-sessions", "-n"], env=env)
    project.up(lines_pane(), mux="zellij")
    assert project.ask("lines", "new").answer == "got 3: new"


def test_a_pane_that_the_user_has_scrolled_gets_its_task_once(project):
    require("tmux")
    project.up(lines_pane(record="received"), mux="tmux")
    tmux(project, "copy-mode", "-t", "%0")
    assert project.ask("lines", "once").answer == "got 4: once"
    assert (project.root / "received").read_text() == "once\n"


def test_a_pane_that_the_user_closes_is_dead_and_restart_opens_it_again(project):
    require("tmux")
    project.up(lines_pane(count=2), mux="tmux")
    agent = psutil.Process(project.pane("lines-1").pid)
    tmux(project, "kill-pane", "-t", "%0")
    project.wait_for_state("lines-1", "dead", "closed")
    wait_for(lambda: not processes.is_alive(agent), "the agent to end")
    project.run("restart", "lines-1")
    assert project.ask("lines-1", "back").answer == "got 4: back"
    assert len(tmux(project, "list-panes").splitlines()) == 2


def test_a_stalled_multiplexer_does_not_stop_tasks(project):
    require("tmux")
    project.up(lines_pane(), mux="tmux")
    server = psutil.Process(project.pane("lines").host_pid).parent()
    server.suspend()
    try:
        assert len(project.ask("lines", r"say ('x' * 99 + '\n') * 5000").answer) == 499_999
    finally:
        server.resume()


@pytest.mark.parametrize("mux", ["tmux", "zellij"])
def test_two_projects_of_one_awkward_name_are_two_cockpits(mux):
    require(mux)
    name = """my "app's" #{x} $HOME;"""
    with Project(name) as one, Project(name) as two:
        for project in (one, two):
            project.write("src/file", "")
            project.up(lines_pane(), mux=mux)
        where = "say __import__('os').getcwd()"
        assert (
            one.run("send", "lines", where, "--wait", cwd=one.root / "src").stdout
            == f"{one.root}\n"
        )
        assert one.json("-C", two.root, "send", "lines", where, "--wait")["answer"] == str(two.root)
        one.run("down")
        assert one.json("status", "-C", two.root)["panes"][0]["state"] == "idle"


def test_down_ends_what_agents_left_behind_and_nothing_else(project):
    project.up(lines_pane("spawner"), lines_pane("deaf"), {"name": "shell"})
    detach = "say __import__('os').system('(setsid nohup sleep 601 >/dev/null 2>&1 &)')"
    project.ask("spawner", detach)
    project.client.send("deaf", "deaf")
    project.wait_for_screen("deaf", "sleeping")
    project.client.keys("shell", "(setsid nohup sleep 602 >/dev/null 2>&1 &)", "Enter")

    def sleepers():
        return sorted(p.cmdline()[1] for p in project.processes() if p.name() == "sleep")

    with subprocess.Popen(["sleep", "603"], env=project.env) as bystander:
        try:
            wait_for(lambda: sleepers() == ["601", "602", "603"], "all three to run")
            project.run("down", "--force")
            wait_for(lambda: len(project.processes()) == 2, "cockpit's processes to end")
            assert sleepers() == ["602", "603"]
        finally:
            bystander.kill()


def test_keys_reach_the_proxy_alone_and_are_never_stored(project, model):
    provider_key, other = "provider-" + token(), "other-" + token()
    project.env |= {"ANTHROPIC_API_KEY": "exported-" + token(), "DEPLOY_TOKEN": other}
    project.write(".env", f"PROVIDER={provider_key}\nDATABASE_URL=postgres://localhost/app\n")
    models = {"scripted": model.entry(api_key="os.environ/PROVIDER")}
    project.up(lines_pane(), models=models, env_file=".env")
    project.run("health")
    assert model.requests[0].headers["authorization"] == f"Bearer {provider_key}"

    printed = project.ask("lines", f"say dict(__import__('os').environ), '{other}'")
    assert other in printed.answer and other in printed.text
    assert "ANTHROPIC_API_KEY" not in printed.answer and provider_key not in printed.answer
    for _ in range(100):
        project.client.status()
    assert len(model.requests) == 1

    argv = " ".join(" ".join(process.cmdline()) for process in project.processes())
    for folder in (project.paths.state, project.paths.runtime):
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    shown = "".join(project.run(*c, "--json").stdout for c in (["report"], ["show", printed.id]))
    project.run("down")
    stored = b"".join(f.read_bytes() for f in project.paths.state.rglob("*") if f.is_file())
    for secret in (provider_key, other):
        assert secret not in argv + shown and secret.encode() not in stored
    assert "[redacted]" in shown
    project.up()
    assert "held a secret" in project.run("retry", printed.id, code=2).stderr


def test_an_unset_key_is_named_before_anything_starts(project, model):
    project.layout(lines_pane(), models={"cheap": model.entry(api_key="os.environ/MISSING_KEY")})
    assert "cheap needs MISSING_KEY" in project.run("up", "-d", code=2).stderr
    wait_for(lambda: not project.processes(), "the supervisor to leave")
    project.run("status", code=3)


def test_with_no_layout_up_starts_what_is_installed_and_a_shell(project):
    require("claude")
    (programs := project.scratch / "bin").mkdir()
    (programs / "claude").symlink_to(TOOLS / "claude")
    (programs / "cockpit").symlink_to(shutil.which("cockpit", path=project.env["PATH"]))
    project.env["PATH"] = str(programs)
    CLAUDE.prepare(project, trusted=False)
    shown = project.run("up", "-d")
    panes = project.client.status().panes
    assert [(p.name, p.route) for p in panes] == [("claude", "own login"), ("shell", None)]
    assert project.client.status().mux == "none"
    assert "Waiting for you: claude" in shown.stderr


def test_a_key_that_wraps_on_a_dying_screen_is_not_stored(project):
    project.env["MY_API_KEY"] = key = "".join(token() for _ in range(12))
    project.up(lines_pane(command=["sh", "-c", 'echo "bad key $MY_API_KEY"; exit 1']))
    assert project.pane("lines").reason.endswith("| bad key [redacted]")
    assert key[-13:].encode() not in b"".join(
        f.read_bytes() for f in project.paths.state.glob("l*")
    )


def test_down_spares_a_tmux_server_that_an_agent_started(project):
    require("tmux")
    project.up(lines_pane())
    theirs = project.scratch / "shared-tmux"
    project.ask("lines", f"say __import__('os').system('tmux -S {theirs} new-session -d')")
    tmux(project, "new-session", "-d", "-s", "mine", socket=theirs)
    project.run("down")
    assert "mine" in tmux(project, "list-sessions", socket=theirs)


def test_a_fault_of_the_supervisor_is_told_and_logged_without_a_secret(project):
    project.env["MY_API_KEY"] = key = "not-for-the-log"
    project.up(lines_pane())
    with pytest.raises(CockpitError, match=r"supervisor failed.*redacted") as told:
        Connection(project.paths, print).call("status", **{key: 1})
    log = project.paths.log.read_text()
    assert "Traceback" in log and "[redacted]" in log and key not in log + str(told.value)


def test_a_fault_that_ends_the_supervisor_is_logged_without_a_secret(tmp_path):
    crash = (
        "import os; from cockpit.core.secrets import Redactor; from cockpit.supervisor import log; "
        "log.log_to('log', Redactor()); raise KeyError(os.environ['KEY'])"
    )
    env = {"KEY": (key := "sk-" + "k3x9" * 10)}
    ended = subprocess.run(
        [sys.executable, "-c", crash], cwd=tmp_path, env=env, capture_output=True
    )
    log = (tmp_path / "log").read_text()
    assert "KeyError: '[redacted]'" in log and key not in log + ended.stderr.decode()
