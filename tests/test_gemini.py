"""What is particular to Gemini CLI. The tests share one narrow pane, and so one proxy."""

import json
import re
from datetime import UTC, datetime

import pytest

from cockpit.agents.gemini.transcript import Transcript
from cockpit.agents.gemini.turn import Turn
from cockpit.demo.model import Reply
from tests.harness import Model, Project, token
from tests.harness.agents.gemini import QUIET, GeminiKit
from tests.harness.team import delegating, is_known_to_its_tools

GEMINI = GeminiKit()

pytestmark = pytest.mark.xdist_group("gemini in particular")


@pytest.fixture(scope="module")
def model():
    with Model() as scripted:
        yield scripted


@pytest.fixture(scope="module")
def project(model):
    """The user has instructions, and a hook that sends back a first draft."""
    with Project() as project:
        pane = GEMINI.pane(project, model, command=GEMINI.narrow(), role=delegating(project))
        GEMINI.prepare(project, trusted=False)
        check = "grep -q 'First draft.*active\":false' || exit 0; echo Again. >&2; exit 2"
        hooks = {"AfterAgent": [{"hooks": [{"type": "command", "command": check}]}]}
        settings = f"// mine\n{json.dumps(QUIET | {'hooks': hooks})}"
        (project.home / ".gemini/settings.json").write_text(settings)
        (project.home / ".gemini/GEMINI.md").write_text("Be brief, says the user.")
        project.up(pane, models={"scripted": model.entry()})
        yield project
        project.run("down")
        assert (project.home / ".gemini/settings.json").read_text() == settings
        assert (project.home / ".gemini/GEMINI.md").exists()


@pytest.fixture(scope="module")
def first_task(project):
    """Sent while the trust dialog is up, which the human then answers."""
    trusted = project.home / ".gemini/trustedFolders.json"
    project.wait_for_state("gemini", "blocked", "trust this folder")
    text = f"{token()} @notes.txt\n\t@notes  a@b.c \\@ @{{notes.txt}} !{{touch x}} {{{{args}}}}"
    task = project.client.send("gemini", text)
    project.run("wait", task.id, "--timeout", 1, code=4)
    assert trusted.read_text() == "{}"
    project.client.keys("gemini", "Enter")
    assert project.wait(task).state == "done"
    assert str(project.root) in trusted.read_text()
    return text


def test_a_word_that_names_a_file_is_left_as_it_is(project, model, first_task):
    (request,) = model.asked(first_task)
    assert "first note" not in request.conversation
    assert not (project.root / "x").exists()


def test_the_users_instructions_and_hooks_apply(project, model, first_task):
    model.on(mark := token(), "First draft.", "Second draft.")
    assert project.ask("gemini", mark).answer == "Second draft."
    assert "says the user" in model.asked(mark)[0].conversation


def test_an_orchestrator_has_cockpits_tools(project, model, first_task):
    assert is_known_to_its_tools(project, model, "gemini", GEMINI.calls)


def test_its_transcripts_have_the_tokens_of_a_turn(project, model, first_task):
    """They count only behind a proxy that is not cockpit's, so they are read directly here."""
    began = datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
    job = {"agent_name": "generalist", "prompt": (inner := token())}
    result = {"result": {"response": "Found."}}
    model.on(inner, Reply(tool="complete_task", arguments=result, tokens_in=20, tokens_out=2))
    asking = Reply("Asking.", tool="invoke_agent", arguments=job, tokens_in=300, tokens_out=30)
    model.on(mark := token(), asking, "Done.")
    assert project.ask("gemini", mark).answer == "Done."
    (path,) = project.paths.pane_files("gemini").glob("home/.gemini/tmp/*/chats/*.jsonl")
    session = json.loads(path.read_text().partition("\n")[0])["sessionId"]
    assert Turn(session, began, Transcript(path)).tokens(None) == (1320, 132)


def test_a_task_that_fails_after_an_edit_is_taken_back_and_the_edit_kept(
    project, model, first_task
):
    write = {"file_path": "kept.txt", "content": "kept"}
    replies = Reply("Writing.", tool="write_file", arguments=write), Reply("no", status=400)
    model.on(failing := token(), *replies)
    task = project.client.send("gemini", failing + "\nand so on" * 30)
    project.wait_for_state("gemini", "blocked")
    project.client.keys("gemini", "Enter")
    assert project.wait(task).state == "failed"
    assert project.ask("gemini", mark := token()).state == "done"
    conversation = model.asked(mark)[0].conversation
    assert (first_task in conversation, failing in conversation) == (True, False)
    assert (project.root / "kept.txt").read_text() == "kept"


def test_the_next_task_calls_off_one_that_was_refused_a_permission(project, model, first_task):
    model.on(refused := token(), GEMINI.needs_approval(project)[0])
    task = project.client.send("gemini", refused)
    project.wait_for_state("gemini", "blocked", "permission")
    project.client.keys("gemini", "Escape")
    assert project.wait(task).state == "interrupted"
    assert project.ask("gemini", mark := token()).state == "done"
    assert re.search(f"{refused}.*was stopped.*{mark}", model.asked(mark)[0].prompt, re.DOTALL)


def test_a_servers_error_is_put_to_the_human(project, model, first_task):
    model.on(mark := token(), Reply("the server broke", status=500))
    task = project.client.send("gemini", mark)
    project.wait_for_state("gemini", "blocked", "keep trying")
    project.client.keys("gemini", "2")
    assert "the server broke" in project.wait(task).error
