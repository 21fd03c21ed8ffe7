import shutil

from tests.harness import chat_pane, free_port, lines_pane, wait_for


def test_a_sound_set_up_is_ready_and_nothing_is_changed_or_asked(project, model):
    project.layout(chat_pane(), lines_pane(), models={"scripted": model.entry()})
    assert project.run("doctor").stdout == "READY\n"
    assert not model.requests and not project.paths.state.exists() and not project.processes()


def test_gaps_do_not_keep_up_from_starting_and_each_has_a_fix(project):
    shutil.rmtree(project.root / ".git")
    project.layout(lines_pane(), {"name": "gone", "agent": "aider", "command": "no-such-aider"})
    found = project.json("doctor")
    assert found["verdict"] == "READY-WITH-GAPS"
    assert found["gaps"][0]["fix"] == "git init"
    assert "no-such-aider" in found["gaps"][1]["problem"]
    assert project.json("up")["gaps"] == found["gaps"]


def test_an_unset_key_or_a_broken_layout_is_not_ready(project, model):
    project.layout(chat_pane(), models={"scripted": model.entry(api_key="os.environ/MISSING")})
    found = project.json("doctor", code=1)
    assert (found["verdict"], found["gaps"][0]["fix"]) == ("NOT-READY", "export MISSING=...")
    project.write("cockpit.yaml", "tbas: []")
    assert "cockpit.yaml:1: unknown key tbas" in project.run("doctor", code=1).stdout


def test_an_ollama_elsewhere_is_not_started_here(project):
    elsewhere = f"http://127.0.0.2:{free_port()}"
    project.layout(
        chat_pane(model="far"), models={"far": {"model": "ollama/x", "api_base": elsewhere}}
    )
    refusal = project.run("up", "-d", code=2).stderr
    assert f"does not answer at {elsewhere}" in refusal and "On that machine" in refusal
    wait_for(lambda: not project.processes(), "the supervisor to leave")
    assert not project.paths.ledger.exists()


def test_a_program_that_the_check_needs_is_named(project):
    project.layout(lines_pane(), check="true && no-such-linter .")
    (gap,) = project.json("doctor")["gaps"]
    assert "`check` runs no-such-linter" in gap["problem"]
