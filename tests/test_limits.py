"""What is too large is refused by name, with little memory to do it in."""

import json
import os
import resource
import subprocess
import sys
import traceback
from pathlib import Path

import psutil
import pytest

from cockpit.core.errors import BadInput
from cockpit.flows.expect import READERS
from cockpit.flows.load import load_flow
from cockpit.flows.templates import render
from cockpit.layout import load_plan

ROOM = 256 << 20
ENDLESS = Path("/dev/zero")

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


def refusal(work, kind=BadInput):
    """The message with which `work` is refused, in a child whose memory and CPU are capped."""
    reading, writing = os.pipe()
    if not (child := os.fork()):
        try:
            most = psutil.Process().memory_info().vms + ROOM
            resource.setrlimit(resource.RLIMIT_AS, (most, most))
            resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
            work()
        except kind as error:
            os.write(writing, str(error).encode())
            os._exit(0)
        finally:
            traceback.print_exc(limit=-5)
            sys.stderr.flush()
            os._exit(1)
    os.close(writing)
    with open(reading) as pipe:
        message = pipe.read()
    assert os.waitpid(child, 0)[1] == 0, "it was not refused"
    assert len(message) < 3000
    return message


def tower(storey):
    """Each storey has the one below nine times."""
    above = (f"&a{n + 1} " + storey % (f"*a{n}, " * 9) for n in range(12))
    return f"[&a0 {{x: y}}, {', '.join(above)}]"


BOMBS = {
    "large": ("x" * (1 << 20), "1 MiB"),
    "aliases": (tower("[%s]"), "20,000 values"),
    "merge keys": (tower("{<<: [%s]}"), "20,000 values"),
    "merge keys in a key": ("{? " + tower("{<<: [%s]}") + " : x}", "20,000 values"),
    "aliases of a long text": (f"[&a {'x' * 100_000}, {'*a, ' * 10_000}]", "1 MiB"),
    "an alias of itself": ("&a [*a, *a]", "inside what it names"),
    "deep": ("[" * 500_000, "30 deep"),
    "deep by aliases": (
        "[&a0 x, " + "".join(f"&a{n + 1} [[[*a{n}]]], " for n in range(2000)) + "]",
        "30 deep",
    ),
}


def layout(root, keys="", pane=""):
    text = f"mux: none\ntabs: [{{name: a, panes: [{{name: b, agent: claude, {pane}}}]}}]\n{keys}"
    (root / "cockpit.yaml").write_text(text)
    return load_plan(root)


def flow(root, text):
    (root / "flow.yaml").write_text(text)
    return load_flow(root, "flow.yaml", {})


FILES = {
    "cockpit.yaml": ("notify: %s", load_plan),
    "flow.yaml": ("data: %s", lambda root: load_flow(root, "flow.yaml", {})),
    "role.md": ("---\nwrites: %s\n---", lambda root: layout(root, pane="role: role.md")),
    "litellm.yaml": ("model_list: %s", lambda root: layout(root, "proxy: {config: litellm.yaml}")),
}


@pytest.mark.parametrize("bomb", BOMBS)
@pytest.mark.parametrize("name", FILES)
def test_a_yaml_bomb(tmp_path, name, bomb):
    (form, load), (value, limit) = FILES[name], BOMBS[bomb]
    (tmp_path / name).write_text(form % value)
    message = refusal(lambda: load(tmp_path))
    assert name in message and limit in message


@pytest.mark.parametrize("name", FILES)
def test_a_huge_or_endless_file(tmp_path, name):
    path, (_, load) = tmp_path / name, FILES[name]
    with path.open("w") as sparse:
        sparse.truncate(8 << 30)
    assert f"{name} is over the limit of 1 MiB" in refusal(lambda: load(tmp_path))
    path.unlink()
    path.symlink_to(ENDLESS)
    assert name in refusal(lambda: load(tmp_path))


@pytest.mark.parametrize(
    ("keys", "pane", "limit"),
    [
        ("", "count: 1000000000", "count: Input should be less than or equal to 200"),
        ("", "count: 200, role: long.md", "16 MiB"),
        ("", f"args: {'x' * 101_000}", "100,000 characters"),
        (f"notify: [{'1,' * 400_000}]", "", "20,000 values"),
        (f"env_file: {ENDLESS}", "", "1 MiB"),
        ("proxy: {config: including.yaml}", "", "together these are over the limit of 1 MiB"),
        ("proxy: {config: number.yaml}", "", "is no int"),
    ],
    ids=lambda value: value[:20],
)
def test_a_layout_that_would_grow(tmp_path, keys, pane, limit):
    (tmp_path / "long.md").write_text("x" * 1_000_000)
    (tmp_path / "part.yaml").write_text(f"guardrails: [&a {'x' * 10_000}, {'*a, ' * 90}]")
    (tmp_path / "including.yaml").write_text(f"include: [{'part.yaml, ' * 100}]")
    (tmp_path / "number.yaml").write_text(f"sixties: {'1:' * 1000}1")
    assert limit in refusal(lambda: layout(tmp_path, keys, pane))


@pytest.mark.parametrize(
    ("inner", "limit"),
    [
        ("".join(f"s{n}: {{run: x, when: false}}, " for n in range(100)), "500 steps"),
        (f"a: {{run: x}}}}\ndata: {{big: [&a {'x' * 10_000}, {'*a, ' * 90}]", "16 MiB"),
    ],
    ids=["steps that are off", "data"],
)
def test_a_flow_counts_all_that_it_calls(tmp_path, inner, limit):
    (tmp_path / "inner.yaml").write_text(f"steps: {{{inner}}}")
    calls = "".join(f"s{n}: {{flow: inner.yaml}}, " for n in range(200))
    assert limit in refusal(lambda: flow(tmp_path, f"steps: {{{calls}}}"))


@pytest.mark.parametrize("key", ["repeat", "each: goal, most"])
def test_a_step_that_would_run_a_billion_times(tmp_path, key):
    message = refusal(lambda: flow(tmp_path, f"steps: {{a: {{run: x, {key}: 1000000000}}}}"))
    assert "from 1 to 100" in message or "equal to 500" in message


def test_a_template_is_held_as_the_flow_loads(tmp_path):
    step = "steps: {a: {run: x, when: \"'x' | center(10000000000)\"}}"
    assert "flow.yaml:1: its template is wrong" in refusal(lambda: flow(tmp_path, step))


@pytest.mark.parametrize(
    "template",
    [
        "{{ 'x' * 10000000000 }}",
        "{{ 100000 * [goal] }}",
        "{{ 9 ** (9 ** 9) }}",
        "{{ goal.ljust(10000000000) }}",
        "{{ ['x'] | map('center', 10000000000) | join }}",
        "{{ goal | indent(width=10000000000) }}",
        "{{ [1] | batch(10000000000, 0) | list }}",
        "{{ '%10000000000s' % 1 }}",
        "{{ '%*s' | format(10000000000, 1) }}",
        "{{ '{:>10000000000}'.format(1) }}",
        "{{ ('{0}' * 100000).format(goal) }}",
        "{{ goal | replace('x', goal) }}",
        "{{ range(100000) | join(goal) }}",
        "{{ goal.join(goal) }}",
        "{{ " + " ~ ".join(["goal"] * 500) + " }}",
        "{% set a = goal %}" + "{% set a = a + a %}" * 40,
        "{% set a = [goal] %}" + "{% set a = a + a %}" * 40,
        "{% set a = 1 %}" + "{% set a = [a, a] %}" * 40 + "{{ a }}",
        "{% set a = 9 %}" + "{% set a = a * a %}" * 40,
        "{% for a in goal %}" + "words " * 1000 + "{% endfor %}",
        "{% for a in goal %}{% for b in goal %}{% endfor %}{% endfor %}",
        "{% macro m(n) %}{{ goal }}{{ n and m(n - 1) ~ m(n - 1) }}{% endmacro %}{{ m(40) }}",
    ],
    ids=lambda template: template[:50],
)
def test_a_template_that_would_build_a_huge_text(template):
    assert "limit of 16 MiB" in refusal(lambda: render(template, {"goal": "x" * 1_000_000}))


STORY = {"id": "a", "title": "A", "criteria": "works", "files": "x", "tier": "hard"}


@pytest.mark.parametrize(
    ("plan", "limit"),
    [
        (json.dumps([{}] * 250_000), "500 stories"),
        (json.dumps([STORY | {"files": ["x"] * 100_000}]), "limit of 200"),
        (json.dumps([STORY | {"criteria": [[]] * 250_000}]), "valid string"),
        (json.dumps([STORY | {"count": 1_000_000_000}]), "count: Extra inputs"),
        ("[" * 500_000, "its JSON is broken"),
    ],
    ids=lambda value: value[:20],
)
def test_a_plan_that_is_too_large(plan, limit):
    assert limit in refusal(lambda: READERS["plan"](plan), ValueError)


@pytest.mark.parametrize(
    "command",
    [
        "send a -",
        f"send a --file {ENDLESS}",
        f"send a x --attach {ENDLESS}",
        "run chain -",
        f"approve run-1 --file {ENDLESS}",
    ],
)
def test_an_endless_task(project, command):
    line = f"ulimit -v {ROOM // 1024}; exec cockpit {command} <{ENDLESS}"
    ran = subprocess.run(["sh", "-c", line], cwd=project.root, env=project.env, capture_output=True)
    assert (ran.returncode, b"over the limit of 1 MiB" in ran.stderr) == (2, True)
