"""What is refused before a flow starts, and how plans are read."""

import asyncio
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cockpit.core.errors import BadInput
from cockpit.core.paths import shipped
from cockpit.flows.admission import Admission
from cockpit.flows.expect import READERS
from cockpit.flows.load import load_flow
from cockpit.flows.plan import Story
from cockpit.flows.templates import render
from cockpit.gate.rules import Rules


def story(id, files="x", **more):
    return {"id": id, "title": id, "criteria": "works", "files": files, "tier": "routine", **more}


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ("a: {run: x, needs: b}\n  b: {run: x, stdin: '{{ a }}'}", "wait for each other"),
        ("draft: {run: x}\n  b: {role: r, text: '{{ drafts }}'}", r":3: .* Did you mean draft\?"),
        ("a: {run: 'echo {{ goal }}'}", "goal must not become shell code"),
        ("a: {run: x}\n  b: {run: 'echo {{ a }}'}", "a must not become shell code"),
        ("a: {role: r, text: '{{ item }}'}", "gives a result item"),
        ("a: {role: r, text: '{% if %}'}", ":2: its template is wrong"),
        ("a: {role: r}", "needs a text"),
        ("a: {role: r, txt: x}", r"Did you mean text\?"),
        ("a: {role: r, text: x, run: x}", "exactly one of"),
        ("a: {run: x, until: result}", "until needs repeat"),
        ("range: {run: x}", "range is taken"),
        ("a: {run: x, repeat: 0}", "from 1 to 100"),
        ("a: {flow: flow.yaml}", "call each other"),
        ("a: {role: r, text: x, check: '{{ goal }}'}", "goal must not become shell code"),
        ("a: {role: r, text: x, shape: {type: thing}}", "no JSON Schema"),
        ("a: {role: r, text: {{ goal }}}", "Put quotes around"),
        ("a: {run: x, when: '1 | dictsort'}", ":2: its template is wrong"),
        ("goal: {run: x}", "goal is taken"),
        ("\n  ".join(f"s{n}: {{run: x}}" for n in range(501)), "limit of 500 steps"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_flow_is_refused_with_its_line(tmp_path, steps, message):
    (tmp_path / "flow.yaml").write_text(f"steps:\n  {steps}\n")
    with pytest.raises(BadInput, match=message):
        load_flow(tmp_path, "flow.yaml", {})


def test_the_shipped_flows_load_and_have_a_file_for_each_role(tmp_path):
    roles = {
        path.stem: load_flow(
            tmp_path, path.stem, {"capture": "x"} if path.stem == "look" else {}
        ).roles
        for path in shipped("protocols").glob("*.yaml")
    }
    assert roles["chain"] == ["researcher", "analyst", "writer", "critic"]
    assert roles["build"] == ["architect", "planner", "builder", "reviewer"]
    assert all(
        (shipped("protocols") / f"{role}.md").exists() for each in roles.values() for role in each
    )


def test_a_template_has_room_for_honest_work():
    scope = {
        "log": "a line\n" * 100_000,
        "bugs": [{"id": n, "text": "x" * 900} for n in range(500)],
    }
    collecting = """
        {% set seen = namespace(all=[], ids="") %}
        {% for bug in bugs if bugs | length %}
        {% set seen.all = seen.all + [bug] %}{% set seen.ids = seen.ids ~ "%03d" % bug.id %}
        {% endfor %}{{ seen.all | length }} {{ seen.ids[-6:] }}"""
    assert render(collecting, scope) == "500 498499"
    assert len(render("{{ log | indent(4) | replace('a', 'one') }}", scope)) > 1_000_000
    assert render("{{ '{}, {:>3}'.format(2 ** 40, '-'.join('ab')) }}", {}) == f"{2**40}, a-b"


def test_options_are_checked(tmp_path):
    assert load_flow(tmp_path, "debate", {"rounds": "5"}).options == {"rounds": 5}
    (tmp_path / "flow.yaml").write_text("options: {share: 0.50}\nsteps: {a: {run: x}}")
    assert load_flow(tmp_path, "flow.yaml", {"share": "0.7"}).options == {"share": 0.7}
    for flow, settings, message in [
        ("debate", {"round": "5"}, "Did you mean rounds"),
        ("debate", {"rounds": "many"}, "a value like 3"),
        ("audit", {"mode": "hunts"}, "Did you mean hunt"),
        ("look", {}, "--set capture="),
        ("debat", {}, "Did you mean debate"),
    ]:
        with pytest.raises(BadInput, match=message):
            load_flow(tmp_path, flow, settings)


@pytest.mark.parametrize(
    ("plan", "message"),
    [
        ([story("a", needs="b"), story("b", needs="a")], "wait for each other"),
        ([story("a", needs="c"), story("a")], "2 stories have the id a; a needs c"),
        ([story("a", "../x")], "inside the project"),
        ([{"id": "a", "title": "A"}], "criteria: Field required.*files.*tier"),
        ([story(f"s{n}") for n in range(501)], "limit of 500"),
        ([], "one or more"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_plan_is_refused_with_all_that_is_wrong(plan, message):
    with pytest.raises(ValueError, match=message):
        READERS["plan"](f"Here it is:\n```json\n{json.dumps(plan)}\n```\nVerdict: complete")


def test_a_manifest_is_a_storys_only_by_its_full_name():
    rules = Rules.parse(
        "", Story(**story("a", ["web", "*.toml", "api/package.json", "[id].tsx"])).writes
    )
    paths = [
        "web/a.js",
        "web/package.json",
        "pyproject.toml",
        "api/package.json",
        "[id].tsx",
        "b/web",
    ]
    assert [*filter(rules.cover, paths)] == ["web/a.js", "api/package.json", "[id].tsx"]


PATTERNS = st.lists(st.sampled_from(["a", "b", "ab", "*", "**", "a*"]), max_size=2).flatmap(
    lambda folders: st.sampled_from(["a", "a.py", "b.py", "*.py", "*.md", "*", "a*", "**"]).map(
        lambda last: "/".join([*folders, last])
    )
)
PATHS = [
    folder + name
    for folder in ["", "a/", "b/", "ab/", "a/a/", "a/b/", "b/a/", "ab/b/"]
    for name in ["a", "a.py", "b.py", "a.md"]
]


@given(PATTERNS, PATTERNS)
def test_stories_that_could_write_one_file_overlap(one, other):
    first, second = Story(**story("a", one)), Story(**story("b", other))
    rules = [Rules.parse("", each.writes) for each in (first, second)]
    if any(all(each.cover(path) for each in rules) for path in PATHS):
        assert first.overlaps(second)


def test_stories_in_different_places_do_not_overlap():
    for one, other in [("a.py", "ab.py"), ("api/", "web/**"), ("src/*.py", "src/*.md")]:
        assert not Story(**story("a", one)).overlaps(Story(**story("b", other)))
    assert not Story(**story("a", shares="log", files="a")).overlaps(
        Story(**story("b", "b", shares="log"))
    )


@pytest.mark.parametrize(
    ("stagger", "order"), [(0, ["a", "b", "free"]), (3600, ["a", "free", "b"])]
)
def test_a_staggered_story_starts_once_the_first_has_findings(stagger, order):
    board, happened = Admission({"routine": ["one", "two"]}, stagger), []

    async def build(name, urgency):
        async with board.place(Story(**story(name, name)), urgency) as free_builder:
            happened.append(name)
            await asyncio.sleep(0)
            if name == "a":
                happened.append("free")
                free_builder(0)

    async def both():
        await asyncio.gather(build("a", 2), build("b", 1))

    asyncio.run(both())
    assert happened == order
