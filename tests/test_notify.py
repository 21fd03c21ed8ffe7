"""Who is told what, and when not."""

import asyncio
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import psutil
import pytest

from cockpit.agents.signals import DRAFT
from cockpit.core.errors import BadInput
from cockpit.core.paths import Paths
from cockpit.core.records import HUMAN, Pane, new_id
from cockpit.core.states import TaskState
from cockpit.ledger import Ledger
from cockpit.models.budgets import SHIFT, Budgets
from cockpit.observer import notify
from tests.harness import lines_pane, wait_for
from tests.harness.waiting import PATIENCE


class Listener:
    """A real ledger and notifier, and a human who hears and may be at a pane's keyboard."""

    def __init__(self, folder):
        (paths := Paths(folder, folder)).state.mkdir()
        self.ledger = Ledger(paths)
        self.ledger.open_shift([Pane(name, "repl", "main", None, None, ".") for name in "ab"])
        self.untouched, self.awaited, self._heard = {}, [], asyncio.Queue()
        notifier = notify.Notifier(self.ledger, [self._hear], self._untouched_for, self.awaited)
        self._running = asyncio.create_task(notifier.run())

    def pane(self, name, state, reason=None):
        self.ledger.record(f"pane.{state}", name, detail=reason)

    def task(self, *, typed=False, sender=HUMAN):
        task = self.ledger.add_task(new_id(), "a", "a", sender, "text")
        self.ledger.assign(self.ledger.open_turn(task.id), "a", None if typed else "attempt")
        return self.ledger.move(self.ledger.move(task, TaskState.SENT), TaskState.RUNNING)

    async def heard(self):
        """All that is told up to a mark, which is set once the notifier has had its rounds."""
        lines = []
        for _ in range(3):
            self.pane(name := new_id(), "dead", "a mark")
            while (mark := f"{name} is dead: a mark") not in lines:
                lines += (await asyncio.wait_for(self._heard.get(), PATIENCE)).split("\n")
            lines.remove(mark)
        return lines

    async def _hear(self, text, pane):
        self._heard.put_nowait(text)
        return []

    async def _untouched_for(self, pane):
        return self.untouched.get(pane, 3600)


@pytest.fixture
def story(tmp_path, monkeypatch):
    monkeypatch.setattr(notify, "SETTLE_SECONDS", 0.005)

    async def tell(steps):
        await steps(Listener(tmp_path))

    return lambda steps: asyncio.run(tell(steps))


def test_a_pane_calls_once_and_not_while_the_human_is_in_it(story):
    async def steps(me):
        me.pane("a", "blocked", DRAFT.reason)
        me.pane("b", "limited", "until 17:00")
        assert await me.heard() == []
        me.pane("b", "dead", "it will be started again")
        me.pane("b", "starting")
        me.untouched["a"] = 1
        me.pane("a", "blocked", "asks: \x1b[2Jrun it?\nits screen")
        assert await me.heard() == []
        me.untouched["a"] = 100  # they have walked away from the question
        assert await me.heard() == [r"a is blocked: asks: \x1b[2Jrun it?"]
        for _ in range(3):
            me.pane("a", "busy")
            me.pane("a", "blocked", "again")
            assert await me.heard() == []
        me.pane("a", "dead", "it exited")
        assert await me.heard() == ["a is dead: it exited"]

    story(steps)


def test_a_budget_is_told_once_for_all_its_panes_and_again_once_it_was_raised(story, tmp_path):
    async def steps(me):
        refusal = Budgets(tmp_path, {SHIFT: 0}).refusal("a")
        for _ in range(2):
            me.pane("a", "limited", refusal)
            assert await me.heard() == [refusal.replace("the", "The", 1)]
            me.pane("b", "limited", refusal)
            assert await me.heard() == []
            me.ledger.record("budget.changed")
            me.pane("a", "idle")

    story(steps)


def test_work_is_finished_when_the_last_sent_task_ends_unwatched(story):
    async def steps(me):
        me.awaited.append((watched := me.task()).id)
        me.ledger.move(watched, TaskState.DONE)
        me.ledger.move(me.task(typed=True), TaskState.DONE)
        assert await me.heard() == []
        first, second, _conversation = me.task(), me.task(), me.task(typed=True)
        me.ledger.move(first, TaskState.DONE)
        assert await me.heard() == []
        me.ledger.move(second, TaskState.FAILED)
        (line,) = await me.heard()
        assert line.startswith("The work is finished: 1 done, 1 failed, in ")
        me.ledger.add_run("run-1", "build", "a goal", {})
        me.ledger.move(me.task(sender="run-1"), TaskState.DONE)
        assert await me.heard() == []
        me.ledger.end_run("run-1", TaskState.FAILED, error="its output")
        assert await me.heard() == ["The flow build has failed: cockpit show run-1"]

    story(steps)


@pytest.fixture
def service():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            server.messages.append(json.loads(body)["message"])
            server.may_answer.wait()
            self.send_response(server.status)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.messages, server.may_answer, server.status = [], threading.Event(), 500
        server.url = f"json://127.0.0.1:{server.server_port}/hook-of-mine?rto={PATIENCE}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.may_answer.set()
        server.shutdown()


def test_a_service_is_told_keeps_its_address_secret_and_holds_nothing_up(project, service):
    project.env["PHONE"] = service.url
    project.up(lines_pane("asks", blocked="@everyone"), lines_pane(), notify="os.environ/PHONE")
    assert "PHONE" not in psutil.Process(project.pane("lines").pid).environ()
    project.client.send("asks", "say input('@every' + 'one?')")
    wait_for(lambda: service.messages, "the message")
    assert service.messages == ["asks is blocked: shows '@\u200beveryone'"]

    task = project.ask("lines", service.url)  # while the service hangs
    assert project.client.show(task.id).text == "[redacted]"
    service.may_answer.set()
    failures = (e.detail for e in project.client.events(follow=True) if e.kind == "notify.failed")
    assert re.match(r"`notify` entry 1 \(json://\.\.\.\) failed: .*500", next(failures))

    service.status = 200
    project.kill_supervisor()
    project.kill(project.pane("lines").pid)
    wait_for(lambda: service.messages[1:], "the next message")
    project.run("down", "--force")
    assert service.messages[1:] == ["lines is dead: repl was ended by signal 9"]


@pytest.mark.filterwarnings("ignore:'imghdr' is deprecated")  # Apprise's
def test_a_bad_address_is_named_and_not_shown(project):
    project.layout(lines_pane(), notify=["json://127.0.0.1", "slak://t0ps3cret", "os.environ/GONE"])
    with pytest.raises(BadInput) as raised:
        project.client.up()
    refusal = str(raised.value)
    assert "entry 2 (slak://...)" in refusal and "export GONE=" in refusal
    assert "t0ps3cret" not in refusal and "entry 1" not in refusal
