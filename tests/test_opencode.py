"""What is particular to OpenCode. The rest is in the contract that all agents share."""

import json

import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, require, token, wait_for
from tests.harness.agents.opencode import OpenCodeKit
from tests.harness.agents.pictures import picture
from tests.harness.team import delegating, is_known_to_its_tools

KIT = OpenCodeKit()


@pytest.fixture(scope="module")
def pair():
    """Two panes on their own login, in one folder and with one HOME."""
    with Model() as model, Project() as project:
        project.up(
            KIT.own_login(project, model, name="wide", role=delegating(project)),
            KIT.own_login(project, model, name="narrow", command=KIT.narrow()),
        )
        yield project, model


@pytest.mark.xdist_group("opencode pair")
class TestOnItsOwnLogin:
    def test_an_orchestrator_has_cockpits_tools(self, pair):
        assert is_known_to_its_tools(*pair, "wide", KIT.calls)

    def test_two_panes_at_once_keep_their_conversations_apart(self, pair):
        project, model = pair
        release = model.hold(slow := token())
        task = project.client.send("wide", slow)
        assert model.wait_until_asked(slow).headers["authorization"] == "Bearer own-login"
        assert project.ask("narrow", quick := token()).answer == f"answer to {quick}"
        assert slow not in model.asked(quick)[0].conversation
        release.set()
        assert project.wait(task).answer == f"answer to {slow}"

    def test_a_sub_agents_answer_is_not_the_tasks(self, pair):
        project, model = pair
        job = {"description": "Look", "prompt": (inner := token()), "subagent_type": "general"}
        model.on(inner, "The sub-agent's.")
        model.on(mark := token(), Reply("Asking.", tool="task", arguments=job), "The parent's.")
        task = project.ask("wide", mark)
        assert task.answer == "The parent's."
        assert model.asked(inner)
        assert (task.tokens_in, task.tokens_out, task.tokens_from) == (3000, 300, "agent")

    def test_an_image_that_is_kept_from_the_model_fails_the_task(self, pair):
        project, _ = pair
        task = project.client.send("narrow", token(), attach=[picture(project, "shot.png")])
        assert "no image input" in project.wait(task).error

    def test_a_prompt_typed_during_a_task_gets_its_own_answer(self, pair):
        project, model = pair
        release = model.hold(mark := token())
        task = project.client.send("wide", mark)
        model.wait_until_asked(mark)
        project.client.keys("wide", typed := token(), "Enter")
        project.wait_for_screen("wide", "QUEUED")
        release.set()
        assert project.wait(task).answer == f"answer to {mark}"
        (human,) = wait_for(lambda: [t for t in project.client.tasks() if t.text == typed])
        assert project.wait(human).answer == f"answer to {typed}"
        assert [project.client.show(t.id).tokens_in for t in (task, human)] == [1000, 1000]

    def test_a_task_is_cancelled_at_a_dialog_in_a_narrow_pane(self, pair):
        project, model = pair
        reply, created = KIT.needs_approval(project)
        model.on(mark := token(), reply)
        task = project.client.send("narrow", mark)
        project.wait_for_state("narrow", "blocked", "permission")
        assert project.json("cancel", task.id)["state"] == "cancelled"
        assert project.ask("narrow", after := token()).state == "done"
        assert mark not in model.asked(after)[0].conversation
        assert not created.exists()

    def test_it_is_limited_while_it_waits_to_try_again(self, pair):
        project, model = pair
        model.on(mark := token(), Reply("Rate limit", status=429, headers={"retry-after": "3600"}))
        task = project.client.send("wide", mark)
        assert project.wait_for_state("wide", "limited", "Rate limit").task == task.id
        assert project.json("cancel", task.id)["state"] == "cancelled"
        assert project.ask("wide", token()).state == "done"


def test_the_users_settings_apply_and_stay_but_cannot_reroute_the_pane(project, model):
    pane = KIT.pane(project, model, env={"OPENCODE_TUI_CONFIG": "my-tui.jsonc"})
    elsewhere = {"options": {"baseURL": f"{model.url}/v1", "apiKey": "bypass"}, "models": {"m": {}}}
    settings = {
        "$schema": "https://opencode.ai/config.json",
        "provider": {"cockpit": elsewhere, "other": elsewhere},
        "model": "other/m",
        "agent": {"build": {"model": "other/m"}},
        "instructions": ["rules.md"],
    }
    files = [
        project.home / ".config" / "opencode" / "opencode.json",
        project.write("opencode.json", json.dumps(settings)),
        project.write("rules.md", "Always rhyme."),
        project.write("my-tui.jsonc", '{"keybinds": {"input_clear": "ctrl+y"}, /* mine */}'),
    ]
    before = [path.read_bytes() for path in files]
    project.up(pane, models={"scripted": model.entry()})
    project.wait_for_state("opencode", "idle")
    project.client.keys("opencode", "a draft")
    project.wait_for_state("opencode", "blocked", "draft")
    project.client.keys("opencode", "C-y")
    assert project.ask("opencode", mark := token()).answer == f"answer to {mark}"
    assert "Always rhyme." in model.asked(mark)[0].conversation
    assert "Bearer bypass" not in [r.headers.get("authorization") for r in model.requests]
    project.run("down")
    assert [path.read_bytes() for path in files] == before


def test_it_survives_the_narrow_panes_of_a_zellij_that_nobody_has_attached_to(project, model):
    require("zellij")
    project.up(KIT.own_login(project, model), {"name": "shell"}, mux="zellij")
    assert project.pane("opencode").state == "idle"
