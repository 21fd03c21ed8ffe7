import shutil
import sys
from pathlib import Path

import pytest
import yaml

from cockpit.core.plan import Plan
from cockpit.layout import load_plan
from cockpit.layout.testing import likely_recipes
from cockpit.models.catalog import Catalog
from cockpit.models.offers import BY_KEY, keyed_offers
from tests.harness import Terminal, free_port, require, token
from tests.harness.agents import CLAUDE
from tests.harness.project import TOOLS
from tests.test_references import SCHEMA


def install(project, *agents):
    """Leave only these on PATH, and no Ollama to be found."""
    require(*agents)
    (folder := project.scratch / "bin").mkdir(exist_ok=True)
    for name in [*agents, "node"] if agents else []:
        (folder / name).symlink_to(TOOLS / name)
    project.env["PATH"] = f"{Path(sys.executable).parent}:{folder}:/usr/bin:/bin"
    project.env["OLLAMA_HOST"] = f"127.0.0.1:{free_port()}"


def panes_of(text):
    SCHEMA.validate(layout := yaml.safe_load(text))
    return {pane["name"]: pane for tab in layout["tabs"] for pane in tab["panes"]}


def test_its_layout_goes_up_and_takes_a_task_whose_work_is_checked(project, model):
    install(project, "claude")
    project.env |= CLAUDE.own_login(project, model)["env"]
    project.write("Makefile", "test:\n\ttest -s made.txt\n")
    project.git("add", ".")
    project.git("commit", "-m", "Add tests")
    said = project.run("init").stdout
    assert "Agents: claude" in said and "make test" in said and "cockpit send claude" in said
    text = (project.root / "cockpit.yaml").read_text()
    assert Path(text.splitlines()[0].partition("$schema=file://")[2]).is_file()
    assert list(panes_of(text)) == ["claude", "lead", "shell", "dash"]

    project.run("up", "-d", "--mux", "none")
    made = Path(project.pane("claude").cwd, "made.txt")
    model.on(mark := token(), CLAUDE.writes(made, "made\n"), "Made it.")
    task = project.json("send", "claude", mark, "--wait")
    assert (task["answer"], task["verdict"]) == ("Made it.", "complete")


def test_keys_become_models_by_name_for_the_agents_that_need_them(project):
    install(project, "claude", "aider", "gemini")
    keys = {name: f"sk-{token()}" for name in BY_KEY}
    project.env |= keys
    shown = project.run("init", "--dry-run", "--json").stdout
    assert not any(value in shown for value in keys.values())
    assert not (project.root / "cockpit.yaml").exists()
    project.write("cockpit.yaml", text := yaml.safe_load(shown)["layout"])
    assert "budget: 5.00" in text and "# openai: " in text and panes_of(text)
    models = {pane.name: pane.model for pane in load_plan(project.root, mux="none").panes}
    wanted = {"claude": "anthropic", "aider": "deepseek", "gemini": "gemini", "chat": "deepseek"}
    assert models.items() >= wanted.items()


def test_each_model_that_it_offers_has_a_price_and_tools_and_is_not_retired():
    offers = keyed_offers(dict.fromkeys(BY_KEY, "set"))
    for each in Catalog(Plan("none", [], {o.name: o.entry for o in offers})).deployments:
        assert each.price and each.listed["supports_function_calling"]
        assert "deprecation_date" not in each.listed


def test_it_copes_with_no_agent_no_repository_and_no_commit(project):
    install(project)
    shutil.rmtree(project.root / ".git")
    said = project.run("init").stdout
    assert "No pane can take a task yet" in said and "git init" in said
    assert [pane.name for pane in load_plan(project.root, mux="none").panes] == ["shell", "dash"]

    install(project, "claude")
    project.git("init")
    proposal = project.json("init", "--dry-run")
    assert "git commit" in proposal["next"][0]
    assert panes_of(proposal["layout"])["claude"] == {"name": "claude", "agent": "claude"}


def test_it_replaces_a_layout_only_when_told_to(project):
    install(project)
    mine = project.write("cockpit.yaml", "# mine\n")
    assert "--force" in project.run("init", code=2).stderr
    with Terminal(["cockpit", "init"], project.env, project.root) as terminal:
        terminal.wait_for("Replace it?")
        terminal.type("\r")
        terminal.wait_for("Nothing has been changed")
    assert mine.read_text() == "# mine\n"
    project.run("init", "--force")
    assert "shell" in panes_of(mine.read_text())


@pytest.mark.parametrize(
    ("files", "check", "setup"),
    [
        ({"Makefile": "test := 1\n", "tests/test_a.py": ""}, "pytest -q", None),
        ({"pyproject.toml": "[tool.pytest.ini_options]", "uv.lock": ""}, "uv run pytest -q", None),
        ({"package.json": '{"test": "jest"}', "package-lock.json": ""}, "npm test", "npm ci"),
        ({"package.json": '{"test": "echo no test"}', "go.mod": ""}, "go test ./...", None),
    ],
)
def test_the_test_command_is_told_from_the_files(tmp_path, files, check, setup):
    (tmp_path / "tests").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    recipe = next(likely_recipes(tmp_path))
    assert (recipe.check, recipe.setup) == (check, setup)
