"""The manual says only what is so."""

import re

import pytest

from cockpit.layout import load_plan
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
