"""The manual's examples, run as they stand. The flow's is run in test_flow_engine."""

import json
import re
import shlex
import subprocess
import sys

import click
import pytest

from cockpit.cli import cockpit
from tests.harness import Model, Project, chat_pane
from tests.harness.agents import CLAUDE
from tests.harness.project import CHECKOUT, TOOLS
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("manual")

PAGES = {
    page.stem: page.read_text() for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
}
IN_A_SHIFT = {
    "flows": "opus says yes",
    "models": "$2.00",
    "reports": "Shift 1 of project",
    "tasks": "done Scripted",
    "troubleshooting": "READY",
}
"""What each page's examples print, among other things."""
WITH_CLAUDE = {"README": "Done:      1 of 1", "flows": "hunter"}
"""Likewise, of those that start their own shift."""


def examples(page):
    """But for `make demo` and `make test`, which this is a part of."""
    found = re.findall(r"```(sh|python)\n(.*?)```", PAGES[page], re.S)
    runners = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}
    return [[*runners[kind], text] for kind, text in found if not text.startswith("make ")]


def starts_a_shift(example):
    return bool(re.search("^cockpit up", example[-1], re.M))


def follow(project, page, *, from_the_start=False):
    options = {"cwd": project.root, "env": project.env, "text": True, "timeout": 2 * PATIENCE}
    printed = ""
    for example in examples(page):
        if starts_a_shift(example) != from_the_start:
            continue
        done = subprocess.run(example, input="", capture_output=True, **options)
        assert done.returncode == 0, f"{example[-1]}\n{done.stdout}{done.stderr}"
        printed += done.stdout
    return printed


@pytest.fixture(scope="module")
def shift():
    def pane(name, **keys):
        return {"name": name, "agent": "exec", "command": ["echo", name, "says yes"], **keys}

    with Model() as model, Project() as project:
        panes = chat_pane("aider", model="cheap"), pane("opus", worktree=True), pane("qwen")
        project.up(*panes, models={"cheap": model.entry()})
        yield project


@pytest.mark.parametrize("page", IN_A_SHIFT)
def test_those_for_a_running_shift(shift, page):
    assert IN_A_SHIFT[page] in follow(shift, page)


@pytest.mark.parametrize("page", WITH_CLAUDE)
def test_those_that_start_a_shift_where_only_claude_code_is_installed(project, model, page):
    login = CLAUDE.own_login(project, model)["env"]
    (project.home / ".claude").mkdir()
    (project.home / ".claude/settings.json").write_text(json.dumps({"env": login}))
    (installed := project.scratch / "bin").mkdir()
    for program in ("claude", "tmux"):
        (installed / program).symlink_to(TOOLS / program)
    project.env["PATH"] = project.env["PATH"].replace(str(TOOLS), str(installed))
    assert WITH_CLAUDE[page] in follow(project, page, from_the_start=True)


def test_no_page_has_examples_that_are_not_run():
    found = {(page, starts_a_shift(example)) for page in PAGES for example in examples(page)}
    assert found == {(page, False) for page in IN_A_SHIFT} | {(page, True) for page in WITH_CLAUDE}


@pytest.mark.parametrize("page", sorted(PAGES))
def test_the_commands_and_options_in_the_prose_exist(page):
    context = click.Context(cockpit)
    for mention in re.findall(r"`cockpit ([a-z][^`]*)`", PAGES[page]):
        command, words = cockpit, shlex.split(mention)
        while isinstance(command, click.Group) and words and words[0].islower():
            command = command.get_command(context, words.pop(0))
            assert command, mention
        known = {name for option in command.get_params(context) for name in option.opts}
        assert set(re.findall(r"(?<![\w-])--?[a-zA-Z][\w-]*", mention)) <= known, mention


@pytest.mark.parametrize("page", sorted(PAGES))
def test_each_link_leads_to_a_page_and_a_heading(page):
    folder = CHECKOUT if page == "README" else CHECKOUT / "docs"
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", PAGES[page]):
        name, _, anchor = link.partition("#")
        assert (target := folder / (name or f"{page}.md")).exists(), link
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings], (
            link
        )
