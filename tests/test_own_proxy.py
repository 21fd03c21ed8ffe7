"""A user's own LiteLLM config, and a team's running proxy."""

import json

import httpx
import pytest
import yaml

from cockpit.layout import load_plan
from tests.harness import Project, chat_pane, free_port, lines_pane, token, wait_for
from tests.test_accounting import complete

AZURE = """
model_list:
  - model_name: gpt
    litellm_params: {model: azure/my-deployment, api_version: 2024-02-01, api_key: k}
    model_info: {base_model: azure/gpt-4o}
  - model_name: local
    litellm_params: {model: gpt-4o, api_key: k}
    model_info:
litellm_settings:
  fallbacks:
"""
CALLBACK = """
from litellm.integrations.custom_logger import CustomLogger

class Mine(CustomLogger):
    async def async_log_success_event(self, kwargs, response_obj, start_time, end_time):
        open("my-callback-ran", "w").close()

mine = Mine()
"""


def deployment(name, model, **params):
    chat_only = {"model": "hosted_vllm/scripted", "api_key": "os.environ/MY_KEY"}
    return {"model_name": name, "litellm_params": model.entry(**chat_only | params)}


def test_their_config_serves_panes_and_their_scripts_and_a_team(project, model):
    port, project.env["MY_KEY"], project.env["MY_MASTER"] = free_port(), token(), "sk-" + token()
    config = {
        "include": ["more.yaml"],
        "model_list": [deployment("twin", model), deployment("twin", model)],
        "router_settings": {"model_group_alias": {"nickname": "twin"}},
        "litellm_settings": {"callbacks": "mine.mine"},
        "general_settings": {"master_key": "os.environ/MY_MASTER"},
    }
    wildcard = deployment("any/*", model) | {"litellm_params": model.entry(model="hosted_vllm/*")}
    project.write("llm/litellm.yaml", yaml.safe_dump(config))
    project.write("llm/more.yaml", yaml.safe_dump({"model_list": [wildcard]}))
    project.write("llm/mine.py", CALLBACK)
    names = {"twin": "twin", "alias": "nickname", "wild": "any/thing", "added": "scripted"}
    panes = [chat_pane(pane, model=name) for pane, name in names.items()]
    proxy = {"config": "llm/litellm.yaml", "port": port}
    project.up(*panes, proxy=proxy, models={"scripted": model.entry()}, budget=5)

    for pane in names:
        task = project.ask(pane, mark := token())
        assert task.answer == f"answer to {mark}"
        assert wait_for(lambda task=task: project.client.show(task.id).cost_usd) == pytest.approx(
            0.002
        )
    assert (project.root / "llm/my-callback-ran").exists()
    url, master = (
        f"http://127.0.0.1:{port}",
        {"Authorization": f"Bearer {project.env['MY_MASTER']}"},
    )
    with httpx.Client(base_url=url, headers=master, trust_env=False) as script:
        assert complete(script, "nickname", "from curl").status_code == 200
    with project.client.ledger() as ledger:
        wait_for(lambda: [usage.pane for usage in ledger.usage(1)][4:] == ["human"], "the bill")
    health = project.json("health")["models"]
    assert {m["name"] for m in health} == {"twin", "twin#2", "any/thing", "scripted"}

    with Project() as colleague:
        colleague.env["TEAM_KEY"] = project.env["MY_MASTER"]
        team = {"url": f"{url}/v1", "api_key": "os.environ/TEAM_KEY"}
        shown = colleague.up(chat_pane(model="twin"), proxy=team)
        assert "no costs" in shown.stderr and colleague.json("status")["proxy_url"] == url
        task = colleague.ask("chat", mark := token())
        assert (task.answer, task.tokens_in) == (f"answer to {mark}", 1000)
        assert (task.tokens_from, task.cost_usd) == ("agent", None)
        assert colleague.json("health")["healthy_count"] == 1
        assert "team's proxy" in colleague.run("budget", 1, code=2).stderr
        colleague.run("down")
        assert colleague.run("ask", "twin", mark).stdout == f"answer to {mark}\n"
        colleague.layout(lines_pane(), proxy={"port": port}, models={"m": model.entry()})
        assert f"cannot have port {port}" in colleague.run("up", "-d", code=2).stderr


def test_a_config_with_no_master_key_works_and_ask_needs_no_cockpit(project, model):
    project.env["MY_KEY"] = token()
    other = deployment("other", model, api_key="os.environ/NOT_SET")
    project.write(
        "litellm.yaml", yaml.safe_dump({"model_list": [deployment("mine", model), other]})
    )
    project.layout(chat_pane(model="mine"), proxy={"config": "litellm.yaml"})
    project.write("question.txt", mark := token())
    answered = project.json("ask", "mine", "--file", "question.txt")
    assert answered == {"answer": f"answer to {mark}", "tokens_in": 1000, "tokens_out": 100}
    assert not project.processes() and not project.paths.state.exists()


def test_a_config_that_needs_a_database_is_told_so(project):
    project.write("litellm.yaml", "general_settings:\n  database_url: os.environ/DATABASE_URL\n")
    project.layout(lines_pane(), proxy={"config": "litellm.yaml"})
    assert "litellm.yaml:2: database_url needs a database" in project.run("up", "-d", code=2).stderr


def test_a_proxy_that_cannot_start_blocks_its_panes_with_the_cause(project, model):
    project.write("litellm.yaml", "litellm_settings: {callbacks: [no_such.module]}\n")
    proxy = {"config": "litellm.yaml"}
    project.up(chat_pane(), lines_pane(), proxy=proxy, models={"scripted": model.entry()})
    assert "no_such" in project.wait_for_state("chat", "blocked", "proxy does not start").reason
    assert project.ask("lines", "fine").state == "done"


def test_an_azure_config_as_people_write_it_can_have_a_budget(project):
    project.write("litellm.yaml", AZURE)
    project.layout(chat_pane(model="gpt"), proxy={"config": "litellm.yaml"}, budget=1)
    plan = load_plan(project.root)
    assert "2024-02-01" in json.dumps(plan.to_json())
    assert project.json("doctor")["verdict"] == "READY"
