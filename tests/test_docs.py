"""The manual's layouts start, and their agents take tasks. Only the models are swapped."""

import re

import pytest
import yaml

from cockpit.layout import load_plan
from tests.harness import token
from tests.harness.agents import KITS
from tests.harness.project import CHECKOUT

LAYOUTS = {
    f"{page.stem}-{number}": text
    for page in sorted([CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")])
    for number, text in enumerate(re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S))
}


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_each_layout_in_it_works(project, model, text):
    project.write("cockpit.yaml", text)
    assert load_plan(project.root).panes
    layout = yaml.safe_load(text)
    panes = [pane for tab in layout["tabs"] for pane in tab["panes"]]
    for pane in panes:
        _connect(pane, project, model)
    model.is_aside = lambda request: False
    for entry in layout.get("models", {}).values():
        entry.pop("num_ctx", None)
        entry |= model.entry(api_key="none")
    if "setup" in layout:  # there is no network to install from
        layout["setup"] = "true"
    project.env["PHONE_URL"] = model.url.replace("http", "json")
    project.write("cockpit.yaml", yaml.safe_dump(layout))
    project.up()
    assert {pane.state for pane in project.client.status().panes} == {"idle"}
    for name in [pane["name"] for pane in panes if "agent" in pane]:
        mark = token()
        assert mark in project.ask(name, repr(mark)).answer


def _connect(pane, project, model):
    """One copy of each is enough, and starts sooner."""
    pane.pop("count", None)
    for kit in KITS:
        if kit.name == pane.get("agent") and hasattr(kit, "own_login"):
            login = kit.own_login(project, model)
            if "model" not in pane:
                pane |= {"env": login["env"], "args": pane.get("args") or login.get("args", [])}
