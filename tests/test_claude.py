"""What is particular to Claude Code. It runs on its own login, aimed at the scripted model."""

import json

import pytest

from cockpit.demo.model import Reply
from tests.harness import Terminal, require, token, wait_for
from tests.harness.agents import CLAUDE

ALLOW_BASH = ["--allowedTools", "Bash"]


def test_the_trust_dialog_is_left_to_the_human_and_the_task_waits(project, model):
    pane = CLAUDE.own_login(project, model)
    CLAUDE.prepare(project, trusted=False)
    shown = project.up(pane)
    assert "own login" in shown.stdout and "trust" in shown.stdout
    assert "Waiting for you: claude" in shown.stderr
    task = project.client.send("claude", mark := token())
    project.run("wait", task.id, "--timeout", 1, code=4)
    project.run("keys", "claude", "Down", "Enter")
    assert project.wait(task).answer == f"answer to {mark}"


def test_with_no_login_it_is_blocked(project, model):
    project.up(CLAUDE.own_login(project, model) | {"env": {}})
    project.wait_for_state("claude", "blocked", "not logged in")


def test_an_expired_login_blocks_the_pane(project, model):
    project.up(CLAUDE.own_login(project, model))
    model.on(mark := token(), Reply("OAuth token has expired", status=401))
    assert project.ask("claude", mark).state == "failed"
    project.wait_for_state("claude", "blocked", "expired")


def test_background_work_keeps_the_task_running(project, model):
    project.up(CLAUDE.own_login(project, model, args=ALLOW_BASH))
    job = {"command": "until [ -e go ]; do sleep 0.05; done", "run_in_background": True}
    model.on(mark := token(), Reply(tool="Bash", arguments=job), "Started.", "All done.")
    task = project.client.send("claude", mark)
    project.wait_for_state("claude", "busy", "background")
    project.kill_supervisor()
    assert "background" in project.pane("claude").reason
    assert project.client.show(task.id).state == "running"
    project.write("go", "")
    assert project.wait(task).answer == "All done."
    assert len(project.client.tasks()) == 1
    assert project.client.show(task.id).tokens_in == 3000


def test_tokens_are_those_of_the_whole_turn_even_if_the_supervisor_was_dead(project, model):
    project.up(CLAUDE.own_login(project, model))
    job = {"description": "Look", "prompt": (inner := token()), "subagent_type": "general-purpose"}
    model.on(inner, Reply("The sub-agent's.", tokens_in=20, tokens_out=2))
    asking = Reply("Two blocks.", tool="Agent", arguments=job, tokens_in=300, tokens_out=30)
    model.on(mark := token(), asking, Reply("Done.", tokens_in=20, tokens_out=2))
    first = project.ask("claude", mark)
    others = len([request for request in model.requests if request.tools]) - 1
    assert others >= 2
    assert (first.tokens_in, first.tokens_out) == (300 + 20 * others, 30 + 2 * others)
    assert first.tokens_from == "agent"

    release = model.hold(mark := token())
    task = project.client.send("claude", mark)
    model.wait_until_asked(mark)
    project.kill_supervisor()
    release.set()
    second = project.json("wait", task.id)
    assert (second["tokens_in"], second["tokens_out"]) == (1000, 100)


def test_the_users_settings_stay_as_they_are_and_their_hooks_fire(project, model):
    # Their Stop hook sends Claude back to work once, so the first answer is not the last.
    again = "[ -e stopped ] || { touch stopped; echo go on >&2; exit 2; }"
    theirs = json.dumps({"hooks": {"Stop": [{"hooks": [{"type": "command", "command": again}]}]}})
    (settings := project.home / ".claude/settings.json").parent.mkdir()
    settings.write_text(theirs)
    project.write(".claude/settings.json", '{"disableAllHooks": true}')
    project.up(CLAUDE.own_login(project, model))
    model.on(mark := token(), "Too early.", "Really done.")
    assert project.ask("claude", mark).answer == "Really done."
    project.run("down")
    assert settings.read_text() == theirs


def test_if_hooks_never_arrive_it_says_so_and_gets_no_task(project, model):
    project.up(CLAUDE.own_login(project, model, args=["--safe-mode"]))
    project.wait_for_state("claude", "unknown", "hooks never arrived")
    project.run("send", "claude", mark := token(), "--timeout", 0.5, code=4)
    assert not model.asked(mark)


def test_a_prompt_typed_while_it_works_does_not_become_the_tasks_answer(project, model):
    project.up(CLAUDE.own_login(project, model))
    release = model.hold(mark := token())
    task = project.client.send("claude", mark)
    model.wait_until_asked(mark)
    project.client.keys("claude", typed := token(), "Enter")
    project.wait_for_screen("claude", "queued")
    release.set()
    assert project.wait(task).answer == f"answer to {mark}"
    wait_for(lambda: project.client.tasks()[-1].answer == f"answer to {typed}", "the typed task")
    assert [task.tokens_in for task in project.client.tasks()] == [1000, 1000]


def test_after_a_failure_the_humans_pasted_draft_and_turn_are_left_alone(project, model):
    project.up(CLAUDE.own_login(project, model))
    release = model.hold(failing := token())
    model.on(failing, Reply("no", status=400))
    task = project.client.send("claude", failing)
    model.wait_until_asked(failing)
    lines = "\n".join([typed := token(), *"abcdefgh"])
    project.client.keys("claude", f"\x1b[200~{lines}\x1b[201~")
    project.wait_for_screen("claude", "Pasted text")
    release.set()
    assert project.wait(task).state == "failed"
    waiting = project.client.send("claude", mark := token())
    assert "draft" in project.run("wait", waiting.id, "--timeout", 2, code=4).stderr
    project.client.keys("claude", "Enter")
    assert project.wait(waiting).state == "done"
    assert f"answer to {typed}" in model.asked(mark)[0].conversation


def test_a_task_past_its_timeout_is_interrupted_and_the_pane_goes_on(project, model):
    project.up(CLAUDE.own_login(project, model, timeout=10))
    model.hold(late := token())
    task = project.client.send("claude", late)
    project.wait_for_state("claude", "busy", "may hang")
    assert "timeout of 10 s" in project.wait(task).error
    assert project.ask("claude", mark := token()).state == "done"
    assert len(model.asked(late)) == 1 and late not in model.asked(mark)[0].conversation


def test_ctrl_g_still_opens_the_users_editor(project, model):
    editor = project.write("editor", '#!/bin/sh\necho from my editor >"$1"\n')
    editor.chmod(0o755)
    project.up(CLAUDE.own_login(project, model, env={"EDITOR": str(editor)}))
    project.ask("claude", f"a\ttab {token()}")
    project.client.keys("claude", "C-g")
    project.wait_for_screen("claude", "from my editor")


def test_after_a_reboot_the_conversation_goes_on(project, model):
    project.up(CLAUDE.own_login(project, model))
    project.ask("claude", earlier := token())
    wait_for(
        lambda: any(
            earlier in f.read_text() for f in project.home.rglob("*.jsonl") if "projects" in f.parts
        )
    )
    project.reboot()
    project.up()
    project.ask("claude", mark := token())
    assert earlier in model.asked(mark)[0].conversation


@pytest.mark.parametrize("mux", ["tmux", "zellij"])
def test_it_works_in_a_tiny_pane(project, model, mux):
    require(mux)
    project.layout(CLAUDE.own_login(project, model), mux=mux)
    with Terminal(["cockpit", "up"], project.env, project.root, 34, 14) as terminal:
        terminal.wait_for("claude · idle")
        model.on(bad := token(), Reply("no", status=400))
        assert project.ask("claude", bad).state == "failed"
        assert project.ask("claude", f"a\t{(mark := token())}").answer == f"answer to {mark}"
        assert bad not in model.asked(mark)[0].conversation
        model.hold(slow := token())
        task = project.client.send("claude", slow)
        model.wait_until_asked(slow)
        terminal.type("\x1b")
        assert project.wait(task).state == "interrupted"
        assert project.ask("claude", token()).state == "done"
