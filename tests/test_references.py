"""The help, the generated references and the JSON Schema agree with the code."""

import importlib.metadata
import json
import re
import shlex
import subprocess
import sys
from itertools import takewhile

import click
import pytest
import yaml
from jsonschema import Draft202012Validator

from cockpit.cli.overview import COMMANDS, cockpit
from cockpit.core.paths import LAYOUT_SCHEMA
from tests.harness.project import CHECKOUT
from tests.test_docs import LAYOUTS

SCHEMA = Draft202012Validator(json.loads(LAYOUT_SCHEMA.read_bytes()))


def family(command):
    yield command
    context = click.Context(command)
    for name in command.list_commands(context) if isinstance(command, click.Group) else []:
        yield from family(command.get_command(context, name))


def parsed(example):
    """The commands that a line of shell goes through. None of them is run."""
    words = shlex.split(re.sub(r'"\$\((.*)\)"', r"\1", example))
    after = words[len(words) - words[::-1].index("cockpit") :]
    words, command = list(takewhile(lambda word: word not in ("<", ">", ">>"), after)), cockpit
    while isinstance(command, click.Group):
        yield command
        command = command.get_command(click.Context(command), words.pop(0))
    if words != ["--help"]:
        command.make_context(command.name, words)
    yield command


def test_each_command_has_examples_that_parse_and_each_option_a_meaning():
    for command in family(cockpit):
        shown = command.get_help(click.Context(command))
        assert command.examples, command.name
        for example in command.examples:
            assert command in list(parsed(example)) and f"\n  {example}" in shown
        assert all(each.help for each in command.params if isinstance(each, click.Option))


def test_help_lists_every_command_and_version_gives_the_version(project):
    listed = project.run("--help").stdout
    assert all(f"  {command} " in listed for command in COMMANDS)
    version = project.run("--version").stdout.removeprefix("cockpit ").strip()
    assert version == importlib.metadata.version("agent-cockpit")
    assert json.loads(project.run("schema").stdout) == SCHEMA.schema


def test_the_generated_files_are_up_to_date():
    command = [sys.executable, "-m", "scripts.references", "--check"]
    done = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


def test_the_schema_takes_every_shipped_and_documented_layout():
    SCHEMA.check_schema(SCHEMA.schema)
    for text in [
        *LAYOUTS.values(),
        *(file.read_text() for file in CHECKOUT.glob("layouts/*.yaml")),
    ]:
        SCHEMA.validate(yaml.safe_load(text))


@pytest.mark.parametrize(
    ("keys", "is_valid"),
    [
        ("role: worker, timeout: 30m, size: 40%, budget: $1, args: -v, env: {A: 1, B: }", True),
        ("role: [a, b], timeout: 90, restart: , command: [sleep, 5]", True),
        ("agnet: aider", False),
        ("count: many", False),
        ("size: 99", False),
        ("restart: always", False),
    ],
)
def test_the_schema_knows_the_spellings_and_the_mistakes(keys, is_valid):
    layout = yaml.safe_load(f"tabs: [{{name: dev, panes: [{{name: a, {keys} }}]}}]")
    assert SCHEMA.is_valid(layout) == is_valid
