"""The manual says only what is so."""

import re

import pytest

from cockpit.cli import COMMANDS
from cockpit.layout import load_plan
from cockpit.layout.schema import Layout, Pane
from tests.harness.project import CHECKOUT

PAGES = {
    page.name: page.read_text() for page in [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
}
LAYOUTS = [
    text for page in sorted(PAGES) for text in re.findall(r"```yaml\n(.*?)```", PAGES[page], re.S)
]


@pytest.mark.parametrize("text", LAYOUTS, ids=range(len(LAYOUTS)))
def test_each_layout_in_it_loads(tmp_path, text):
    (tmp_path / "cockpit.yaml").write_text(text)
    (tmp_path / ".git").mkdir()
    assert load_plan(tmp_path).panes


def test_it_has_every_command_and_layout_key():
    assert [name for name in COMMANDS if f"`{name}" not in PAGES["tasks.md"]] == []
    keys = [*Layout.model_fields, *Pane.model_fields]
    assert [key for key in keys if f"`{key}`" not in PAGES["layouts.md"]] == []
