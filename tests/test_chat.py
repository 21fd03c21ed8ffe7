import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, chat_pane, lines_pane, token
from tests.harness.agents.pictures import picture, pictures_in

pytestmark = pytest.mark.xdist_group("chat-pane")


@pytest.fixture(scope="module")
def shift():
    with Model() as model, Project() as project:
        project.write("MINE.md", "---\r\ndescription: odd: colon\r\n---\r\nBe brief.\r\n")
        picture(project, "project/shot.png")
        blind = {"model": "deepseek/deepseek-chat", "api_base": model.url, "api_key": "none"}
        project.up(
            chat_pane(role=["reviewer", "./MINE.md"]),
            chat_pane("blind", model="blind"),
            chat_pane("fresh", worktree=True),
            lines_pane(),
            {"name": "editor", "agent": "exec", "command": "tee notes.txt new.txt"},
            models={"scripted": model.entry(), "blind": blind},
        )
        yield project, model


def request_for(shift, text="", **options):
    project, model = shift
    task = project.client.send("chat", f"{text}{(mark := token())}", **options)
    assert project.wait(task).answer == f"answer to {mark}"
    return model.asked(mark)[-1]


def test_it_has_its_roles_and_remembers_until_it_is_cleared(shift):
    first = request_for(shift)
    role, text = first.messages[0]
    assert role == "system" and text.startswith("You review") and text.endswith("\n\nBe brief.")
    assert first.prompt in request_for(shift).conversation
    shift[0].client.keys("chat", "/clear", "Enter")
    shift[0].wait_for_screen("chat", "starts over")
    assert len(request_for(shift).messages) == 2


def test_a_conversation_that_outgrows_the_context_drops_its_oldest_part_and_says_so(shift):
    project, model = shift
    project.client.keys("chat", "/clear", "Enter")
    oldest, newer = request_for(shift), request_for(shift)
    model.on(mark := token(), Reply("input exceeds the context length", status=400), "Fits.")
    assert project.ask("chat", mark).answer == "Fits."
    kept = model.asked(mark)[-1].conversation
    assert newer.prompt in kept and oldest.prompt not in kept
    assert "Too long for scripted" in project.client.peek("chat")


def test_attached_files_and_images_reach_the_model(shift):
    project, _ = shift
    code = project.write("code.md", "```\n\tquoted\n```\n")
    request = request_for(shift, attach=[code, project.root / "shot.png"])
    assert "code.md:\n````\n```\n\tquoted\n```\n````" in request.prompt
    assert pictures_in(request) == [(project.root / "shot.png").read_bytes()]


def test_an_image_is_refused_where_it_could_not_be_seen(shift):
    project, model = shift
    blind = "blind (deepseek-chat) cannot see images"
    assert blind in project.run("send", "blind", "x", "--attach", "shot.png", code=2).stderr
    assert (
        blind in project.run("ask", "blind", mark := token(), "--image", "shot.png", code=1).stderr
    )
    assert "repl" in project.run("send", "lines", "x", "--attach", "shot.png", code=2).stderr
    project.write("broken.png", "text")
    assert (
        "not the PNG" in project.run("send", "chat", "x", "--attach", "broken.png", code=2).stderr
    )
    assert not model.asked(mark)
    project.run("ask", "scripted", mark, "--image", "shot.png")
    assert pictures_in(model.asked(mark)[0]) == [(project.root / "shot.png").read_bytes()]


def test_review_shows_another_tasks_text_answer_and_diff(shift):
    project, _ = shift
    project.write("earlier.txt", "not the task's\n")
    request_for(shift)
    edit = project.ask("editor", "a better note")
    prompt = request_for(shift, review=edit.id).prompt
    assert "\n-first note\n+a better note" in prompt and "b/new.txt" in prompt
    assert "earlier.txt" not in prompt


def test_in_a_worktree_each_task_starts_over_with_its_role(shift):
    project, model = shift
    for mark in (token(), token()):
        assert project.ask("fresh", mark).state == "done"
        assert [role for role, _ in model.asked(mark)[0].messages] == ["system", "user"]
