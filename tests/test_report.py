"""The report's figures against hand arithmetic, and its formats against hostile text."""

import asyncio
import json
import re
import stat
from html.parser import HTMLParser

import pytest
from markdown_it import MarkdownIt

from cockpit.cli.reports import print_report
from cockpit.core.paths import Paths
from cockpit.core.records import COCKPIT, OBSERVER, Branch, Waiver
from cockpit.core.states import StepState, TaskState
from cockpit.ledger import Ledger, LedgerReader, Usage
from cockpit.observer import archive, log
from cockpit.observer.markdown import as_markdown
from cockpit.observer.page import as_page
from cockpit.observer.report import shift_report
from cockpit.observer.search import Search
from tests.harness.shifts import MORNING, Recorder, many_tasks, six_bugs

ONE = {"one": ("cheap", "worker")}
HOSTILE = (
    "<script>a</script> <img src=x> [a](http://a.test) ![b](b.png) www.c.test *d* | e \\| f "
    '`g` ``` "></title> {{ 7*7 }} \x1b]8;;http://h.test\x07 \x9b2J\r\n\n# i\n</small><h2>'
)


@pytest.fixture
def paths(tmp_path):
    return Paths(tmp_path / "shop", tmp_path)


def report(paths, shift=None):
    with LedgerReader(paths) as ledger:
        return shift_report(ledger, paths, shift)


def by_name(rows):
    return {row["name"]: row for row in rows}


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, data):
        self.text += data


def rendered(markdown):
    return Page(MarkdownIt("gfm-like").render(markdown))


def test_the_figures_of_six_bugs(paths):
    six_bugs(paths)
    found = report(paths)
    assert found["delegation"] == {
        "received": 1,
        "delegated": 5,
        "waived": 1,
        "denied": 1,
        "refused_waivers": 1,
        "violations": 0,
    }
    assert (found["seconds"], found["counts"]) == (1200, {"done": 6, "failed": 1})
    assert [(a["kind"], a["pane"]) for a in found["attention"]] == [
        ("blocked", "aider-3"),
        ("unmerged", "aider-1"),
    ]

    panes = by_name(found["panes"])
    seconds = {state: s for state, s in panes["aider-1"]["seconds"].items() if s}
    assert seconds == {"busy": 180 + 115 + 150, "blocked": 90, "idle": 100 + 5 + 560}
    # The lead is busy from 20 to 260 and from 870 to 1080. aider-1 begins at 100.
    left_idle = {name: pane["idle_while_orchestrator_worked"] for name, pane in panes.items()}
    assert [left_idle[n] for n in ("aider-1", "senior", "critic")] == [80 + 210, 240 + 210, None]
    assert (panes["aider-2"]["done"], panes["aider-2"]["tasks"]) == (0, 1)

    cheap, mid, dear = 0.29 * 0.3 + 0.011 * 1.2, 0.1 * 1 + 0.005 * 5, 0.16 * 5 + 0.006 * 25
    assert [m["cost_usd"] for m in found["models"]] == pytest.approx([dear, mid, cheap])
    assert found["cost_usd"] == pytest.approx(cheap + mid + dear)
    assert sum(period["usd"] for period in found["spending"]) == pytest.approx(found["cost_usd"])
    assert found["on_dearest_model"] == {"model": "dear", "cost_usd": 0.55 * 5 + 0.022 * 25}

    dates = found["tasks"][2]
    assert (dates["repairs"], dates["route"]) == (2, ["aider-2", "senior"])
    assert (dates["seconds"], dates["commits"]) == (240 + 110 + 90 + 290, [dates["commit"]])
    assert dates["cost_usd"] == pytest.approx(0.14 * 0.3 + 0.004 * 1.2 + 0.08 * 1 + 0.004 * 5)
    (review,) = found["reviews"]
    assert (review["reviews"], review["sent_back"], review["cost_usd"]) == (1, 1, 0.025)
    assert [(each["kind"], each["pane"]) for each in found["incidents"]] == [("limited", "aider-3")]


def test_each_format_says_the_same_and_opens_with_what_needs_attention(paths, capsys):
    six_bugs(paths, MORNING - 5000)
    six_bugs(paths)
    found = json.loads(json.dumps(report(paths)))
    print_report(found)
    in_order = ["6 of 7", "$1.18", "$3.30", "5 of 6", "Needs your attention", "exchange rate"]
    in_order += ["safety-critical: the session", "Reviews", "aider-2 → senior", "Trend"]
    pages = Page(as_page(found)), rendered(as_markdown(found))
    for text in (capsys.readouterr().out, *(page.text for page in pages)):
        places = [text.index(words) for words in in_order]
        assert places == sorted(places)
    # The later shift answers for both unmerged branches, and the earlier one for its own.
    for shift, unmerged in ((1, 1), (2, 2)):
        assert [a["kind"] for a in report(paths, shift)["attention"]].count("unmerged") == unmerged


def test_housekeeping_is_no_request_and_unknown_kinds_and_senders_pass(paths):
    team = {"lead": ("dear", "orchestrator"), "critic": ("mid", "reviewer")}
    with Recorder(paths, team) as shift:
        for sender in (COCKPIT, OBSERVER, "flow k3x9"):
            shift.send(1, "lead", "text", sender)
        shift.at(2).record("run.waiting", "nobody", "nothing", "a step")
        shift.begin(3, review := shift.send(3, "critic", "Look"))
        shift.answer(4, review)
        shift.end(review, answer="Last time:\nReview: changes needed\nNow:\n**Review:** approve")
        shift.close(9)
    found = report(paths)
    assert (found["delegation"]["received"], found["counts"]) == (1, {"queued": 1, "done": 1})
    assert "it never sent work back" in Page(as_page(found)).text


def test_a_flow_that_failed_needs_attention(paths):
    with Recorder(paths, ONE) as shift:
        shift.ledger.add_run("run-one", "debate", "Tabs?", {})
        shift.ledger.end_run("run-one", TaskState.FAILED, error="the judge is dead")
        shift.close(9)
    assert "Flow debate: Tabs? · the judge is dead" in as_markdown(report(paths))


def test_what_has_been_dealt_with_needs_no_attention(paths):
    def attention():
        return [(each["kind"], each["about"]) for each in report(paths)["attention"]]

    with Recorder(paths, {**ONE, "two": ("cheap", "worker")}) as shift:
        paths.shift.parent.mkdir(exist_ok=True)
        paths.shift.touch()
        shift.state(1, "one", "limited", "429: resets in 2 min")
        shift.state(1, "two", "unknown", "its screen is new")
        retried, twin, _ = (shift.send(1, "one", text) for text in ("again", "twin", "twin"))
        shift.at(2).add_run("run-one", "build", "Export", {})
        shift.ledger.save_branch(Branch("cockpit/run-one", COCKPIT, "main", "0"))
        step, story = (shift.send(2, "one", text, "run-one") for text in ("step", "You build."))
        shift.ledger.amend(story.id, title="Quote the cells")
        shift.commit(story)
        for task in (retried, twin, step, story):
            shift.end(task, "failed")
        shift.send(3, "one", "again")
    assert attention() == [("waiting", None), ("failed", "twin")]
    with Ledger(paths) as ledger:
        ledger.end_run("run-one", TaskState.DONE)
        assert Search(words=["cells"]).run(ledger, ledger.shifts())
    assert attention()[2:] == [("unmerged", "Flow build: Export"), ("unmerged", "Quote the cells")]
    assert "You build." not in as_page(report(paths))


def test_a_role_that_a_flow_gives_is_counted_among_the_reviews(paths):
    with Recorder(paths, {**ONE, "critic": ("mid", "reviewer")}) as shift:

        def step(name, **fields):
            shift.ledger.save_step("run-one", name, StepState.RUNNING)
            shift.ledger.save_step("run-one", name, StepState.DONE, **fields)

        shift.ledger.add_run("run-one", "deliver", "Export", {})
        for at, pane, role, answer in [
            (1, "one", "builder", "Built."),
            (3, "one", "security", "Review: changes needed\n```\nReview: approve\n```"),
            (5, "critic", "security", "It looks fine."),
            (7, "critic", "reviewer", "Review: approve"),
        ]:
            shift.begin(at, task := shift.send(at, pane, "text", "run-one"))
            shift.answer(at + 1, task, (1_000_000, 0))
            shift.end(task, answer=answer)
            step(f"{role}#{at}", role=role, target=pane, task=task.id, result=answer)
        step("security", role="security", result={"approves": False, "text": ""})
        step("last", role="adversary", target="dear", result="Review: approve", cost_usd=0.5)
        shift.close(9)
    keys = "role", "panes", "reviews", "sent_back", "cost_usd"
    assert [[row[key] for key in keys] for row in report(paths)["reviews"]] == [
        ["reviewer", ["critic"], 1, 0, 1],
        ["security", ["one", "critic"], 2, 1, 0.3 + 1],
        ["adversary", ["dear"], 1, 0, 0.5],
    ]


def test_an_unknown_price_is_never_zero_and_a_logins_tokens_are_in_no_cost(paths):
    with Recorder(paths, {**ONE, "two": ("unpriced", "worker")}) as shift:
        for pane in ("one", "two"):
            shift.begin(1, task := shift.send(1, pane, "text"))
            shift.answer(2, task, (1_000_000, 0))
        shift.ledger.add_usage([Usage(MORNING + 3, "three", "own login", 7, 7, None, "agent")])
    found = report(paths)
    assert (found["cost_usd"], found["known_usd"]) == (None, 0.3)
    assert [task["cost_usd"] for task in found["tasks"]] == [0.3, None]
    assert [model["cost_usd"] for model in found["models"]] == [0.3, None, None]
    assert found["on_dearest_model"]["cost_usd"] == 2 * 5
    shown = rendered(as_markdown(found)).text
    assert "Cost: $0.30 + unknown (about $10.00 if all on dear; 14 tokens have no price)" in shown


def test_the_dearest_model_is_not_compared_with_itself(paths):
    with Recorder(paths, {"one": ("dear", "worker")}) as shift:
        shift.begin(1, task := shift.send(1, "one", "text"))
        shift.answer(2, task, (1_000_000, 0))
    shown = rendered(as_markdown(report(paths))).text
    assert "Cost: $5.00" in shown and "if all on" not in shown and "Estimate" not in shown


@pytest.mark.parametrize("then", ["nothing", "down", "up"])
def test_the_clocks_of_a_crashed_shift_stop_at_its_last_sign_of_life(paths, then):
    day = 86400
    with Recorder(paths, ONE) as shift:
        shift.begin(10, task := shift.send(10, "one", "text"))
        shift.ledger.add_usage([Usage(MORNING + 50, "one", "cheap", 1, 1, 0.5)])
        if then != "nothing":
            shift.at(day).lose_shift()
            shift.state(day + 1, "one", "dead", "the pane was closed")
            shift.end(task, "interrupted", error="its pane was lost")
        if then == "up":
            shift.at(day + 2).resume_shift()
            shift.state(day + 2, "one", "idle")
        if then != "nothing":
            shift.close(day + 32)
    found, later = report(paths), 30 if then == "up" else 0
    assert (found["state"], found["seconds"]) == ("ended" if later else "crashed", 50 + later)
    seconds = {state: s for state, s in found["panes"][0]["seconds"].items() if s}
    assert (seconds, found["tasks"][0]["seconds"]) == ({"idle": 10 + later, "busy": 40}, 40)
    assert "died" not in [each["kind"] for each in found["incidents"]]
    assert found["attention"][0]["kind"] == ("interrupted" if later else "crashed")


def test_agents_text_stays_text_in_every_format(tmp_path, capsys):
    def shift_with(text):
        paths = Paths(tmp_path / "shop", tmp_path / str(len(text)))
        with Recorder(paths, {"one": (text, "orchestrator")}) as shift:
            for state in ("done", "failed"):
                shift.begin(1, task := shift.send(1, "one", text))
                shift.answer(40, task)
                shift.end(task, state, error=text, evidence=text, answer=text)
            shift.ledger.add_usage([Usage(MORNING + 3, "one", text, 1, 1, 0.5)])
            shift.ledger.add_waiver(Waiver("one", task.id, text, [text], text))
            for kind in ("gate.denied", "gate.violation", "pane.dead"):
                shift.ledger.record(kind, "one", task.id, text)
            shift.ledger.save_narrative(1, "cheap", text)
            shift.close(50)
        with LedgerReader(paths) as ledger:
            print(*(log.event_line(ledger, event) for event in ledger.events(1)), sep="\n")
        print_report(found := report(paths))
        return as_page(found), as_markdown(found)

    (plain_page, plain_markdown), (page, markdown) = shift_with("plain"), shift_with(HOSTILE)
    for hostile, plain in (
        (Page(page), Page(plain_page)),
        (rendered(markdown), rendered(plain_markdown)),
    ):
        assert (hostile.tags, hostile.attributes) == (plain.tags, plain.attributes)
        assert "<script>a</script> <img src=x> [a](http://a.test)" in hostile.text
        assert "Written by a model (cheap)" in hostile.text
        assert not {"src", "href"} & hostile.attributes and "script" not in hostile.tags
    assert "default-src 'none'" in page and "url(" not in page
    assert not re.search(
        r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", capsys.readouterr().out + page + markdown
    )


def test_a_long_shift_is_cut_to_a_first_look_that_has_each_kind_of_trouble(paths, capsys):
    many_tasks(paths, 300)
    print_report(found := report(paths))
    text = capsys.readouterr().out
    first_screen = "\n".join(text.split("\n")[:24])
    assert "Needs you: 16 (11 failed, 5 unmerged)" in first_screen
    assert "\nunmerged " in first_screen and "And 292 more: cockpit report --all" in text
    assert len(text.split("\n")) < 90
    for whole in (as_markdown(found, everything=True), as_page(found)):
        assert all(task["id"] in whole for task in found["tasks"])


def test_tasks_are_found_by_what_they_are_and_say(paths):
    six_bugs(paths)

    def found(**wanted):
        with LedgerReader(paths) as ledger:
            return [task.text.split()[0] for task in Search(**wanted).run(ledger, ledger.shifts())]

    assert found(words=["csv"]) == ["The", "Review"]
    assert found(words=["CSV", "quoting"]) == found(pane=["critic"]) == ["Review"]
    assert found(words=["exchange"]) == found(verdict=["blocked"]) == ["Refunds"]
    assert found(state=["failed", "open"], sender=["lead"]) == ["Refunds"]
    assert found(pane=["aider-2"]) == ["Dates"]
    assert found(unmerged=True) == ["The"]


def test_the_log_has_each_event_once_whatever_befalls_it_and_is_capped(paths, monkeypatch):
    paths.state.mkdir()
    file = paths.shift_files(1) / log.LOG

    def numbers():
        return [int(n) for n in re.findall(r"note\.(\d+)", file.read_text())]

    async def story(ledger):
        def note(*these):
            for number in these:
                ledger.record(f"note.{number}")
            book.write()

        book = log.Logbook(paths, ledger)
        ledger.open_shift([])
        file.parent.parent.touch()  # in the way of the folder
        note(1)
        file.parent.parent.unlink()
        note(2)
        assert numbers() == [1, 2] and stat.S_IMODE(file.stat().st_mode) == 0o600

        ledger.subscribers.clear()  # a crash, half-way through a line
        ledger.record("note.3")
        with file.open("a") as torn:
            torn.write("09-21 14:13:20  note.3")
        (book := log.Logbook(paths, ledger)).write()
        assert numbers() == [1, 2, 3]

        monkeypatch.setattr(log, "LARGEST_LOG", 200)
        note(*range(4, 40))
        assert numbers()[-1] == 39 and file.stat().st_size <= 200
        assert "note.3" in file.with_name("shift.log.1").read_text()

    with Ledger(paths) as ledger:
        asyncio.run(story(ledger))


def test_only_the_last_shifts_keep_their_files(paths, monkeypatch):
    monkeypatch.setattr(archive, "KEPT_SHIFTS", 2)
    for number in (1, 2, 3):
        with Recorder(paths, ONE) as shift:
            shift.close(0)
        archive.file_reports(paths, number)
    assert sorted(folder.name for folder in paths.shift_files(1).parent.iterdir()) == ["2", "3"]
