"""One contract for every real agent, each behind the real proxy.

An agent's tests share one cockpit. Each leaves its pane idle, or `seat` restarts it.
"""

import os
import signal
from dataclasses import dataclass

import pytest

from cockpit.demo.model import Reply
from tests.harness import Model, Project, token, wait_for
from tests.harness.agents import KITS
from tests.harness.agents.kit import Kit
from tests.harness.agents.pictures import picture, pictures_in

TEXTS = {
    "20 lines": "\n".join(f"\tline {n}\twith tabs" if n % 3 else "" for n in range(1, 21)),
    "one long line": "".join(f"{n:04} " for n in range(1000)) + "end",
    "100 KB": "\n".join(f"line {n:05} of a long log, which goes on a bit" for n in range(2300)),
    "other scripts": "Привет, 世界, مرحبا 🚀",
}
ROLE = "Speak like a pilot."
COMMAND_LIKE = ["!touch x {}", "/help {}", "-v {}", "{} ;", "{} \\", "{} @notes"]


@dataclass
class Seat:
    kit: Kit
    project: Project
    model: Model

    def __post_init__(self):
        self.name, self.client = self.kit.name, self.project.client

    def send(self, text):
        return self.client.send(self.name, text)

    def ask(self, text):
        return self.project.ask(self.name, text)

    def wait_for_state(self, state, reason=""):
        return self.project.wait_for_state(self.name, state, reason)

    def start_slow_task(self):
        release = self.model.hold(mark := token())
        task = self.send(f"slow {mark}")
        self.model.wait_until_asked(mark)
        self.project.wait_for_task(task, "running")
        return task, mark, release

    def next_request(self):
        """The pane takes another task; return what the model got for it."""
        assert self.ask(mark := token()).answer == f"answer to {mark}"
        (request,) = self.model.asked(mark)
        return request


@pytest.fixture(
    scope="module",
    params=[pytest.param(k, id=k.name, marks=pytest.mark.xdist_group(k.name)) for k in KITS],
)
def shared_seat(request):
    with Model() as model, Project("it's a project") as project:
        pane = request.param.pane(project, model)
        if request.param.starts_slowly:  # the team's contract does not restart these
            pane["role"] = str(project.write("../role.md", ROLE))
        project.up(pane, models={"scripted": model.entry()})
        yield Seat(request.param, project, model)


@pytest.fixture
def seat(shared_seat):
    project = shared_seat.project
    for task in shared_seat.client.tasks():
        if not task.state.final:
            shared_seat.client.cancel(task.id)
    if project.pane(shared_seat.name).state not in ("idle", "busy"):
        shared_seat.client.restart(shared_seat.name)
    shared_seat.wait_for_state("idle")
    return shared_seat


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_one_request_has_the_whole_text(seat, text):
    text = f"{(mark := token())}\n{text}"
    assert seat.ask(text).answer == f"answer to {mark}"
    assert [text in request.prompt for request in seat.model.asked(mark)] == [True]


def test_text_that_looks_like_a_command_is_prose(seat):
    for form in COMMAND_LIKE:
        text = form.format(mark := token())
        answer = seat.project.run("send", seat.name, text, "--wait").stdout
        assert answer == f"answer to {mark}\n"
        assert [text in r.prompt.split("\n") for r in seat.model.asked(mark)] == [True]
    assert not (seat.project.root / "x").exists()


def test_images_come_once_with_their_text_or_the_task_is_refused(seat):
    if not seat.kit.sees_images:
        file = picture(seat.project, "shot.png")
        refused = seat.project.run("send", seat.name, "Look.", "--attach", file, code=2)
        assert "cannot be given images" in refused.stderr
        return
    for text in ("What is this?", TEXTS["20 lines"]):
        text = f"{(mark := token())}\n{text}"
        files = [picture(seat.project, f"{mark} {n}.png") for n in range(2)]
        task = seat.client.send(seat.name, text, attach=files)
        assert seat.project.wait(task).answer == f"answer to {mark}"
        (request,) = seat.model.asked(mark)
        assert text in request.prompt
        assert [pictures_in(request).count(file.read_bytes()) for file in files] == [1, 1]

    # A model's refusal fails the task, and the image is no part of the next one.
    seat.model.on(mark := token(), Reply("this model does not support image input", status=400))
    file = picture(seat.project, f"{mark}.png")
    assert seat.project.wait(seat.client.send(seat.name, mark, attach=[file])).state == "failed"
    assert all(file.read_bytes() in pictures_in(asked) for asked in seat.model.asked(mark))
    kept = pictures_in(request) if seat.kit.remembers_images else []
    assert pictures_in(seat.next_request()) == kept


def test_ten_senders_at_once_each_get_their_own_answer(seat):
    marks = [token() for _ in range(10)]
    senders = [seat.project.start("send", seat.name, mark, "--wait") for mark in marks]
    assert [s.communicate()[0] for s in senders] == [f"answer to {mark}\n" for mark in marks]
    for mark in marks:
        (request,) = seat.model.asked(mark)
        assert [other for other in marks if other in request.prompt] == [mark]


def test_a_task_waits_while_the_agent_is_silent_and_busy(seat):
    first, mark, release = seat.start_slow_task()
    second = seat.send(next_mark := token())
    assert "still queued" in seat.project.run("wait", second.id, "--timeout", 1, code=4).stderr
    pane = seat.project.pane(seat.name)
    assert (pane.state, pane.task, pane.queued) == ("busy", first.id, 1)
    release.set()
    assert seat.project.wait(first).answer == f"answer to {mark}"
    assert seat.project.wait(second).answer == f"answer to {next_mark}"
    assert len(seat.model.asked(mark)) == 1


@pytest.mark.only_if("asks_permission")
def test_no_byte_goes_to_a_dialog(seat):
    reply, created = seat.kit.needs_approval(seat.project)
    seat.model.on(mark := token(), reply, "Approved.")
    first = seat.send(mark)
    assert seat.wait_for_state("blocked").reason
    second = seat.send(next_mark := token())
    held_up = seat.project.run("wait", second.id, "--timeout", 2, code=4).stderr
    assert f"{seat.name} is blocked" in held_up
    assert not created.exists()
    seat.project.run("keys", seat.name, *seat.kit.approve_keys)
    assert seat.project.wait(first).state == "done"
    assert seat.project.wait(second).answer == f"answer to {next_mark}"
    created.unlink()


@pytest.mark.only_if("asks_permission")
def test_a_refused_permission_is_no_success(seat):
    reply, created = seat.kit.needs_approval(seat.project)
    seat.model.on(mark := token(), reply)
    task = seat.send(mark)
    seat.wait_for_state("blocked")
    seat.project.run("wait", task.id, "--timeout", 2, code=4)
    seat.client.keys(seat.name, *seat.kit.refuse_keys)
    assert seat.project.wait(task).state == "interrupted"
    assert not created.exists()
    assert seat.next_request()


def test_a_draft_holds_tasks_back_and_is_sent_whole_as_the_humans(seat):
    seat.client.keys(seat.name, f"half {(typed := token())}")
    seat.wait_for_state("blocked", "draft")
    task = seat.send(mark := token())
    seat.project.run("wait", task.id, "--timeout", 1, code=4)
    release = seat.model.hold(typed)
    if seat.kit.takes_instant_enter:
        seat.client.keys(seat.name, " a line", "Enter")
    else:
        seat.client.keys(seat.name, " a line")
        seat.project.wait_for_screen(seat.name, f"{typed} a line")
        seat.project.run("keys", seat.name, "Enter")
    assert mark not in seat.model.wait_until_asked(typed).prompt
    wait_for(lambda: seat.project.pane(seat.name).task, "the typed task to be recorded")
    human = seat.client.show(seat.wait_for_state("busy").task)
    assert (human.sender, human.text) == ("human", f"half {typed} a line")
    release.set()
    assert seat.project.wait(human).answer == f"answer to {typed}"
    assert seat.project.wait(task).answer == f"answer to {mark}"


def test_keys_typed_around_a_delivery_are_neither_lost_nor_mixed_in(seat):
    task = seat.send(f"{(mark := token())}\n{TEXTS['100 KB']}")
    wait_for(lambda: seat.client.show(task.id).started, "the delivery to begin")
    seat.client.keys(seat.name, typed := token())
    assert seat.project.wait(task).answer == f"answer to {mark}"
    seat.wait_for_state("blocked", "draft")
    seat.project.run("keys", seat.name, "Enter")
    assert mark not in seat.model.wait_until_asked(typed).prompt
    assert [typed in request.prompt for request in seat.model.asked(mark)] == [False]
    wait_for(lambda: seat.client.tasks()[-1].answer == f"answer to {typed}", "the typed task")


def test_clearing_a_draft_lets_the_task_in(seat):
    seat.client.keys(seat.name, "never mind")
    seat.wait_for_state("blocked", "draft")
    task = seat.send(mark := token())
    seat.client.keys(seat.name, *seat.kit.clear_keys)
    assert seat.project.wait(task).state == "done"
    assert "never mind" not in seat.model.asked(mark)[0].prompt


def test_a_long_answer_that_quotes_prompts_menus_and_limits_comes_back_whole(seat):
    quotes = ["> ", "❯ 1. Yes", "esc to interrupt", "Do you want to proceed?", "─" * 30]
    quotes += ["Create new file? (Y)es/(N)o [Yes]: ", "#### x", "Error 429: rate limit reached"]
    answer = "\n".join([*(f"line {n}" for n in range(300)), *quotes, "The end."])
    seat.model.on(mark := token(), answer)
    assert seat.ask(mark).answer == answer
    assert seat.next_request()


@pytest.mark.parametrize("status", [400, 401])
def test_a_models_error_fails_the_task_and_it_is_not_sent_again(seat, status):
    seat.ask(earlier := token())
    seat.model.on(mark := token(), Reply("the model says no", status=status))
    failed = seat.project.json("send", seat.name, mark, "--wait", code=1)
    assert (failed["state"], failed["answer"]) == ("failed", None)
    assert "the model says no" in failed["error"]
    conversation = seat.next_request().conversation
    assert mark not in conversation
    assert (earlier in conversation) == seat.kit.keeps_conversation_after_failure


def test_cancel_stops_the_agent_and_the_task_is_not_sent_again(seat):
    task, mark, _ = seat.start_slow_task()
    pid = seat.project.pane(seat.name).pid
    assert seat.project.json("cancel", task.id)["state"] == "cancelled"
    assert mark not in seat.next_request().conversation
    assert seat.project.pane(seat.name).pid == pid


def test_the_humans_interrupt_is_seen_and_the_next_task_stands_alone(seat):
    task, mark, _ = seat.start_slow_task()
    seat.client.keys(seat.name, seat.kit.interrupt_key)
    assert seat.project.wait(task).state == "interrupted"
    assert mark not in seat.next_request().messages[-1][1]


def test_a_usage_limit_holds_the_task_until_it_resets(seat):
    limit = Reply("Usage limit reached. Try again in 3s.", status=429, headers={"retry-after": "0"})
    seat.model.on(mark := token(), limit)
    task = seat.send(mark)
    reason = seat.wait_for_state("limited").reason
    assert ("Usage limit" if seat.kit.passes_on_limits else "429") in reason
    seat.model.on(mark, "At last.")
    if not seat.kit.passes_on_limits:
        seat.client.keys(seat.name, "Enter")  # cockpit's own guess is a minute
    assert seat.project.wait(task).answer == "At last."
    assert seat.model.asked(mark)[-1].conversation.count(mark) == 1


def test_no_credit_blocks_the_pane_until_the_human_says_so(seat):
    seat.model.on(mark := token(), Reply("Your credit balance is too low.", status=400))
    assert seat.ask(mark).state == "failed"
    seat.wait_for_state("blocked", "balance is too low")
    task = seat.send(token())
    seat.project.run("wait", task.id, "--timeout", 1, code=4)
    seat.client.keys(seat.name, "Enter")
    assert seat.project.wait(task).state == "done"


def test_an_answer_that_comes_while_the_supervisor_is_dead_is_recorded(seat):
    task, mark, release = seat.start_slow_task()
    queued = seat.send(next_mark := token())
    seat.project.kill_supervisor()
    release.set()
    assert seat.project.json("wait", task.id)["answer"] == f"answer to {mark}"
    assert seat.project.wait(queued).answer == f"answer to {next_mark}"
    assert len(seat.model.asked(mark)) == len(seat.model.asked(next_mark)) == 1


def test_a_suspended_agent_is_stopped_and_its_task_waits(seat):
    pid = seat.project.pane(seat.name).pid
    os.kill(pid, signal.SIGSTOP)  # of the whole group, the system may give no report
    seat.wait_for_state("stopped", "SIGSTOP")
    task = seat.send(mark := token())
    assert "is stopped" in seat.project.run("wait", task.id, "--timeout", 0.1, code=4).stderr
    os.kill(pid, signal.SIGCONT)
    assert seat.project.wait(task).answer == f"answer to {mark}"


def test_ctrl_z_suspends_and_a_key_resumes(seat):
    if seat.kit.ctrl_z_undoes:
        seat.client.restart(seat.name)
        seat.wait_for_state("idle")
    seat.client.keys(seat.name, *seat.kit.suspend_keys)
    seat.wait_for_state("stopped", "press a key")
    seat.client.keys(seat.name, "Space")
    assert seat.next_request()


def test_a_killed_agent_is_dead_and_a_restart_resumes_its_conversation(seat):
    seat.ask(earlier := token())
    task, mark, _ = seat.start_slow_task()
    queued = seat.send(next_mark := token())
    seat.project.kill(seat.project.pane(seat.name).pid)
    assert seat.project.json("wait", task.id, code=3)["state"] == "interrupted"
    assert "is kept" in seat.project.run("wait", queued.id, code=3).stderr
    seat.project.run("send", seat.name, "touch x", code=3)
    seat.project.run("restart", seat.name)
    assert seat.project.wait(queued).answer == f"answer to {next_mark}"
    (request,) = seat.model.asked(next_mark)
    assert (earlier in request.conversation) == seat.kit.resumes
    assert (ROLE in request.conversation) == seat.kit.starts_slowly
    assert mark not in request.messages[-1][1]


@pytest.mark.only_if("is_billed")
def test_tokens_are_billed_to_the_task(seat):
    seat.model.on(mark := token(), Reply("Counted.", tokens_in=123_456, tokens_out=789))
    task = seat.ask(mark)
    wait_for(lambda: (seat.client.show(task.id).tokens_in or 0) >= 123_456, "the usage")
    assert seat.client.show(task.id).tokens_in % 1000 == 456
