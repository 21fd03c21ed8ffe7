"""What is particular to Codex. It runs on its own login here, which needs no proxy."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from cockpit.demo.model import Reply, Request
from tests.harness import Model, token, wait_for
from tests.harness.agents.codex import CodexKit
from tests.harness.team import delegating, is_known_to_its_tools

CODEX = CodexKit()


class Responses(BaseHTTPRequestHandler):
    """As much of OpenAI's Responses API as Codex needs."""

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        messages = [item for item in body["input"] if "role" in item]
        request = Request(self.path, dict(self.headers), body | {"messages": messages})
        self.server.requests.append(request)
        reply = self.server.script(request)
        item = {"type": "message", "role": "assistant"}
        item["content"] = [{"type": "output_text", "text": reply.text}]
        if reply.tool:
            namespace, _, name = reply.tool.rpartition(".")
            item = {"type": "function_call", "namespace": namespace or None, "name": name}
            item |= {"call_id": "call", "arguments": json.dumps(reply.arguments)}
        events = [{"type": "response.output_item.done", "item": item}]
        usage = {"input_tokens": reply.tokens_in, "output_tokens": reply.tokens_out}
        usage["total_tokens"] = reply.tokens_in + reply.tokens_out
        events += [{"type": "response.completed", "response": {"id": token(), "usage": usage}}]
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        self.send_response(reply.status)
        self.end_headers()
        self.wfile.write((stream if reply.status == 200 else reply.text).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def model():
    with Model() as scripted:
        scripted.RequestHandlerClass = Responses
        yield scripted


def own_login(project, model, settings="", trusted=True, **keys):
    pane = CODEX.pane(project, model, **keys) | {"model": None}
    CODEX.prepare(project, trusted)
    provider = f'{{name = "mine", base_url = "{model.url}", experimental_bearer_token = "mine"}}'
    with CODEX.settings(project).open("a") as file:
        file.write(f'model = "mine"\nmodel_provider = "mine"\nmodel_providers.mine = {provider}\n')
        file.write(settings)
    return pane


def test_trust_is_left_to_the_human_and_their_settings_and_hooks_apply(project, model):
    fired = project.scratch / "fired"
    hook = f'hooks.Stop = [{{hooks = [{{type = "command", command = "touch {fired}"}}]}}]\n'
    project.write("role.md", "The old rule.")
    project.up(own_login(project, model, hook, trusted=False, role="role.md"))
    project.wait_for_state("codex", "blocked", "trust this folder")
    task = project.client.send("codex", mark := token())
    project.run("wait", task.id, "--timeout", 1, code=4)
    assert "trust" not in CODEX.settings(project).read_text()

    project.client.keys("codex", "Enter")
    project.wait_for_state("codex", "blocked", "review hooks")
    project.wait_for_screen("codex", "1 hook is new")

    def second_choice_is_selected():
        project.client.keys("codex", "2")  # Codex drops keys that come as a dialog opens
        return "› 2. Trust all" in project.client.peek("codex")

    wait_for(second_choice_is_selected)
    project.client.keys("codex", "Enter")
    assert project.wait(task).answer == f"answer to {mark}"
    assert model.asked(mark)[0].body["model"] == "mine"
    assert fired.exists()

    project.write("role.md", "The new rule.")
    project.client.restart("codex")
    project.ask("codex", mark := token())
    assert "The new rule." in model.asked(mark)[0].conversation

    settings = CODEX.settings(project).read_bytes()
    assert b"session-flags" not in settings
    project.run("restart", "codex")
    assert project.ask("codex", token()).state == "done"
    project.run("down")
    assert CODEX.settings(project).read_bytes() == settings


def test_an_orchestrator_has_cockpits_tools_and_its_profiles_instructions(project, model):
    def calling(server, tool, **arguments):
        return Reply(tool=f"mcp__{server}.{tool}", arguments=arguments)

    pane = own_login(project, model, role=delegating(project), args=["-p", "mine"])
    (project.home / ".codex/mine.config.toml").write_text('developer_instructions = "Rhyme."')
    project.up(pane)
    assert is_known_to_its_tools(project, model, "codex", calling)
    assert any("Rhyme.\n\nDelegate." in request.conversation for request in model.requests)

    model.on(mark := token(), CODEX.runs("cockpit status"), "Done.")
    assert project.ask("codex", mark).answer == "Done."
    assert any("own login" in str(request.body["input"][-1]) for request in model.requests)


def test_with_hooks_switched_off_the_pane_is_unknown(project, model):
    project.up(own_login(project, model, "features.hooks = false\n"))
    project.wait_for_state("codex", "unknown", "hooks")


def test_in_a_narrow_pane_a_long_failed_task_is_taken_back(project, model):
    project.up(own_login(project, model, command=CODEX.narrow()))
    project.ask("codex", earlier := token())
    model.on(failing := token(), Reply("no", status=400))
    assert project.ask("codex", failing + "\nand so on" * 200).state == "failed"
    task = project.ask("codex", mark := token())
    assert (task.state, task.tokens_in) == ("done", 1000)
    conversation = model.asked(mark)[0].conversation
    assert (earlier in conversation, failing in conversation) == (True, False)


def test_a_task_is_not_done_while_its_sub_agent_works(project, model):
    project.up(own_login(project, model))
    release = model.hold(child := token())
    spawn = Reply(tool="multi_agent_v1.spawn_agent", arguments={"message": child})
    model.on(mark := token(), spawn, "Handed on.")
    script = model.script

    def answer_once_the_sub_agent_runs(request):
        if (reply := script(request)).text == "Handed on.":
            model.wait_until_asked(child)
        return reply

    model.script = answer_once_the_sub_agent_runs
    task = project.client.send("codex", mark)
    project.wait_for_state("codex", "busy", "sub-agents")
    project.kill_supervisor()
    release.set()
    done = project.json("wait", task.id)
    assert done["answer"] == "Handed on."
    assert (done["tokens_in"], done["tokens_out"], done["tokens_from"]) == (3000, 300, "agent")
    assert len(project.client.tasks()) == 1
