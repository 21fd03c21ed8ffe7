"""Questions that the supervisor itself puts to a model, here on a team's proxy."""

import json

import httpx
import pytest

from cockpit.models.completion import Completion
from tests.harness import chat_pane, token, wait_for
from tests.harness.waiting import PATIENCE

MENDED = "cut \N{REPLACEMENT CHARACTER} short"


@pytest.fixture
def ask(project, model):
    project.env["TEAM_KEY"] = "the-teams-key"
    project.write("protocols/ask.yaml", "steps: {said: {role: sage, text: '{{ goal }}'}}")
    proxy = {"url": model.url, "api_key": "os.environ/TEAM_KEY"}
    project.up(chat_pane(), proxy=proxy, roles={"sage": "scripted"})
    return lambda text: project.client.runs.start("ask", text)


def test_half_an_emoji_in_an_answer_spoils_nothing_else(project, model, ask):
    model.on(mark := token(), "cut \ud83d short")
    assert project.client.runs.wait(ask(mark).id, PATIENCE).result == MENDED
    assert project.ask("chat", mark).answer == MENDED
    assert project.ask("chat", later := token()).answer == f"answer to {later}"
    assert project.run("ask", "scripted", mark).stdout == f"{MENDED}\n"


def test_an_emoji_that_comes_in_two_pieces_is_whole():
    choices = [{"delta": {"content": piece}} for piece in ("a \ud83d", "\ude00 b", "\ud83d")]
    events = [json.dumps({"choices": [each]}) for each in (*choices, {"finish_reason": "stop"})]
    stream = "".join(f"data: {event}\n\n" for event in events)
    model = httpx.MockTransport(lambda request: httpx.Response(200, text=stream))
    with httpx.Client(base_url="http://model", transport=model) as client:
        answer = "".join(Completion(client, "scripted", []))
    assert answer == "a \N{GRINNING FACE} b\N{REPLACEMENT CHARACTER}"


def test_a_silent_model_does_not_keep_the_supervisor_from_leaving(project, model, ask):
    silence = model.hold(mark := token())
    ask(mark)
    model.wait_until_asked(mark)
    project.run("down", "--force")
    wait_for(lambda: not project.processes(), "everything to end")
    assert not silence.is_set()
