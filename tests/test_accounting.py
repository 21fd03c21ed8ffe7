"""Keys, bills, fallbacks and budgets, with the real proxy."""

import json

import httpx
import psutil
import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, chat_pane, free_port, lines_pane, token, wait_for
from tests.harness.agents import AIDER, CLAUDE

pytestmark = pytest.mark.xdist_group("accounting")

IN, OUT = 1e-6, 1e-5
DEAR = {"input_cost_per_token": 10 * IN, "output_cost_per_token": 10 * OUT}


def proxy_of(project, pane):
    """The proxy as that chat pane sees it."""
    settings = json.loads((project.paths.pane_files(pane) / "settings.json").read_text())
    headers = {"Authorization": f"Bearer {settings['key']}"}
    return httpx.Client(base_url=settings["url"], headers=headers, timeout=60, trust_env=False)


def complete(proxy, model, text, **more):
    body = {"model": model, "messages": [{"role": "user", "content": text}], **more}
    return proxy.post("/v1/chat/completions", json=body)


def proxy_process(project):
    return next(p for p in project.processes() if "cockpit.models.serve" in p.cmdline())


@pytest.fixture(scope="module")
def shift():
    with Model() as model, Model() as hanging, Project() as project:
        hanging.script = lambda request: hanging.hold("for ever").wait() and Reply()
        models = {
            "scripted": model.entry(),
            "dear": model.entry(**DEAR),
            "down": model.entry(api_base=f"http://127.0.0.1:{free_port()}/v1", fallback="dear"),
            "hanging": hanging.entry(timeout=2, fallback="dear"),
            "keyless": {"model": "deepinfra/nameless", "api_base": f"{model.url}/v1"},
            "openai": model.entry(api_key="os.environ/OPENAI_API_KEY"),
            "unpriced": {"model": "openai/nameless", "api_base": f"{model.url}/v1"},
        }
        panes = [AIDER.pane(project, model), CLAUDE.pane(project, model)]
        model.is_aside = lambda request: False
        panes += [chat_pane(), *(chat_pane(name, model=name) for name in list(models)[1:])]
        project.env |= {"OPENAI_API_KEY": "for-openai-alone", "LITELLM_MASTER_KEY": "sk-" + token()}
        project.up(*panes, models=models, observer="dear")
        yield project, model


def test_four_panes_at_once_are_each_billed_what_the_model_reported(shift):
    project, model = shift
    tasks, gates = {}, []
    # Claude Code also asks for a title. Given prose, it asks again, maybe after the task's end.
    text = '{"title": "Fine"}'
    for number, pane in enumerate(["aider", "claude", "chat", "dear"], start=1):
        model.on(mark := token(), Reply(text, tokens_in=1111 * number, tokens_out=11 * number))
        gates.append(model.hold(mark))
        tasks[number, mark] = project.client.send(pane, mark)
    wait_for(lambda: [len(model.asked(mark)) for _, mark in tasks] == [1, 2, 1, 1], "all to ask")
    for gate in gates:
        gate.set()

    def billed():
        found, expected = [], []
        for (number, mark), task in tasks.items():
            requests = sum(mark in request.conversation for request in model.requests)
            tokens = 1111 * number * requests, 11 * number * requests
            cost = (tokens[0] * IN + tokens[1] * OUT) * (10 if task.pane == "dear" else 1)
            task = project.wait(task)
            found.append((task.tokens_in, task.tokens_out, task.cost_usd, task.tokens_from))
            expected.append((*tokens, pytest.approx(cost), "proxy"))
        return found == expected

    wait_for(billed, "each task to have its own tokens and cost")


@pytest.mark.parametrize("pane", ["down", "hanging"])
def test_a_fallback_answers_and_is_billed_at_its_own_price(shift, pane):
    project, _ = shift
    task = project.ask(pane, mark := token())
    assert task.answer == f"answer to {mark}"
    cost = wait_for(lambda: project.client.show(task.id).cost_usd, "the bill")
    assert cost == pytest.approx(10 * (1000 * IN + 100 * OUT))


def test_an_unknown_price_is_unknown_and_no_budget_can_be_set_over_it(shift):
    project, _ = shift
    task = project.ask("unpriced", token())
    wait_for(lambda: project.client.show(task.id).tokens_in == 1000, "the bill")
    assert project.json("show", task.id)["cost_usd"] is None
    assert "Cost: unknown" in project.run("show", task.id).stdout
    assert project.json("report")["cost_usd"] is None
    assert "input_cost_per_token" in project.run("budget", 5, code=2).stderr


def test_a_model_narrates_only_when_asked_and_the_estimate_has_this_shifts_prices(shift):
    project, model = shift
    project.ask("chat", token())
    wait_for(lambda: project.client.report()["tokens_in"], "the bill")

    def narrations():
        return [request for request in model.requests if "short narrative" in request.prompt]

    assert project.json("report")["narrative"] is None and not narrations()
    found = project.json("report", "--narrate")
    assert len(narrations()) == 1 and "Needs you" in narrations()[0].prompt
    assert found["narrative"]["author"] == "dear" and found["narrative"]["text"]
    dear = 10 * (found["tokens_in"] * IN + found["tokens_out"] * OUT)
    assert found["on_dearest_model"] == {"model": "dear", "cost_usd": pytest.approx(dear)}


def test_a_panes_key_is_good_only_for_its_model_and_routes(shift):
    project, model = shift
    with proxy_of(project, "chat") as proxy:
        assert complete(proxy, "scripted", "hello").status_code == 200
        assert complete(proxy, "dear", mark := token()).status_code == 403
        assert proxy.get("/health").status_code == proxy.get("/model/info").status_code == 403
        model.on(failing := token(), Reply("no", status=400), "From the other model.")
        assert complete(proxy, "scripted", failing, fallbacks=["dear"]).status_code == 400
        proxy.headers["Authorization"] = "Bearer wrong"
        assert complete(proxy, "scripted", mark).status_code == 401
    assert not model.asked(mark)


def test_a_pane_cannot_name_a_model_for_when_its_own_is_too_small(shift):
    project, model = shift
    too_long = Reply("This model's maximum context length is 1 token", status=400)
    model.on(mark := token(), too_long, "From the other model.")
    with proxy_of(project, "chat") as proxy:
        answer = complete(
            proxy, "scripted", mark, context_window_fallbacks=[{"scripted": ["dear"]}]
        )
    assert answer.status_code == 400


def test_a_request_that_asks_not_to_be_logged_is_billed(shift):
    project, model = shift
    model.on(mark := token(), Reply("Billed.", tokens_in=4321))
    with proxy_of(project, "chat") as proxy:
        assert complete(proxy, "scripted", mark, **{"no-log": True}).status_code == 200
    usage = project.paths.accounts / "usage.jsonl"
    wait_for(lambda: usage.exists() and '"tokens_in": 4321' in usage.read_text(), "the bill")


def test_a_key_goes_to_its_own_provider_and_to_no_pane(shift):
    project, model = shift
    for pane, gets_it in ("openai", True), ("keyless", False):
        project.ask(pane, mark := token())
        assert any("for-openai-alone" in str(r.headers) for r in model.asked(mark)) == gets_it
    env = psutil.Process(project.pane("chat").pid).environ()
    assert not env.keys() & {"OPENAI_API_KEY", "LITELLM_MASTER_KEY"}


def test_health_gives_each_models_latency_or_its_cause_and_cure(shift):
    project, _ = shift
    found = {m["name"]: m for m in project.json("health", "--timeout", 5, code=1)["models"]}
    assert [name for name, m in found.items() if m["healthy"]][:2] == ["scripted", "dear"]
    assert not found["down"]["healthy"] and not found["hanging"]["healthy"]
    assert found["scripted"]["seconds"] > 0 and found["scripted"]["error"] is None
    assert "Start the server at http://127.0.0.1" in found["down"]["fix"]
    assert "--timeout" in found["hanging"]["fix"]


def test_the_proxys_log_is_capped(shift):
    project, _ = shift
    with (log := project.paths.runtime / "proxy.log").open("a") as file:
        file.write("x" * (2 << 20))
    project.ask("chat", token())
    assert log.stat().st_size < 1 << 20


def test_ask_is_billed_to_the_human(shift):
    project, _ = shift

    def humans():
        with project.client.ledger() as ledger:
            return [u for u in ledger.usage(1) if (u.pane, u.tokens_in) == ("human", 4321)]

    shift[1].on(mark := token(), Reply("Asked.", tokens_in=4321))
    assert project.run("ask", "dear", "-", stdin=mark).stdout == "Asked.\n"
    assert [usage.model for usage in wait_for(humans, "the bill")] == ["dear"]
    assert "Did you mean dear?" in project.run("ask", "daer", "x", code=2).stderr


@pytest.mark.parametrize("pane", ["aider", "claude"])
def test_a_task_that_meets_its_budget_half_way_goes_on_once_that_is_raised(shift, pane):
    project, model = shift
    project.run("budget", 0.02, "--pane", pane)
    # Each of these makes its agent ask again, with what it has found.
    step = Reply("I need notes.txt", tokens_in=20_000)
    if pane == "claude":
        step = Reply(tool="Read", arguments={"file_path": "notes.txt"}, tokens_in=20_000)
    model.on(mark := token(), step)
    task = project.client.send(pane, mark)
    assert "is kept" in project.run("wait", task.id, code=5).stderr
    model.on(mark, "Done.")
    project.run("budget", 10, "--pane", pane)
    assert project.wait(task).answer == "Done."


def test_a_crashed_proxy_is_restarted_and_tasks_wait_for_it(shift):
    project, _ = shift
    project.kill(proxy_process(project).pid)
    project.wait_for_state("chat", "starting", "proxy")
    assert project.ask("chat", mark := token()).answer == f"answer to {mark}"


def test_budgets_are_held_by_the_proxy_and_raised_without_a_restart(project, model):
    each = 1000 * IN + 100 * OUT
    panes = chat_pane("small", budget=each), chat_pane("large"), lines_pane()
    project.up(*panes, models={"scripted": model.entry()}, budget=3 * each)
    pids = [pane.pid for pane in project.client.status().panes], proxy_process(project).pid

    assert project.ask("small", token()).state == "done"
    project.wait_for_state("small", "limited", "pane small is over its budget")
    assert "cockpit budget USD --pane small" in project.run("send", "small", "x", code=5).stderr
    assert project.ask("large", token()).state == "done"

    project.kill_supervisor()
    with proxy_of(project, "large") as proxy:
        assert complete(proxy, "scripted", "the last that the shift can pay").status_code == 200
        usage = project.paths.accounts / "usage.jsonl"
        wait_for(lambda: usage.read_text().count("\n") == 3, "the bill")
        assert complete(proxy, "scripted", mark := token()).status_code == 402
    assert not model.asked(mark)
    project.wait_for_state("large", "limited", "the shift is over its budget")
    project.run("ask", "scripted", "x", code=5)
    assert project.ask("lines", "free").state == "done"

    budgets = project.json("budget", 1)["budgets"]
    assert budgets[0] == {"pane": None, "budget_usd": 1, "spent_usd": pytest.approx(3 * each)}
    assert project.ask("large", token()).state == "done"
    assert project.pane("small").state == "limited"
    assert (
        [pane.pid for pane in project.client.status().panes],
        proxy_process(project).pid,
    ) == pids


def test_up_refuses_a_budget_that_it_could_not_enforce(project, model):
    unpriced = {"model": "openai/nameless", "api_base": model.url}
    models = {"scripted": model.entry(fallback="spare"), "spare": unpriced}
    project.layout(chat_pane(budget=1), models=models)
    refusal = project.run("up", "-d", code=2).stderr
    assert "price of spare is not known" in refusal and "  output_cost_per_token: " in refusal
    wait_for(lambda: not project.processes(), "the supervisor to leave")
    project.layout(chat_pane(budget=1), models={"scripted": {"model": "deepseek/deepseek-chat"}})
    assert [gap["fix"] for gap in project.json("doctor")["gaps"]] == ["export DEEPSEEK_API_KEY=..."]
    project.layout({"name": "own", "agent": "claude", "budget": 1})
    assert "cockpit's own proxy" in project.run("up", "-d", code=2).stderr
