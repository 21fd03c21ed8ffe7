import pytest

from cockpit.core.errors import BadInput
from cockpit.core.paths import shipped
from cockpit.layout import load_plan

CLEAN = """\
mux: none
models:
  cheap: {model: deepseek/deepseek-chat, input_cost_per_token: 1e-6}
tabs:
  - name: dev
    panes:
      - {name: aider, count: 2, agent: aider, model: cheap, timeout: 1800}
      - name: "no"
        agent: claude
      - {name: "1", command: [sh, -c, a b]}
"""


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / "cockpit.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_plan(tmp_path)

    return load


def test_count_makes_numbered_panes_and_a_pool(load):
    plan = load(CLEAN)
    named = [(pane.name, pane.pool) for pane in plan.panes]
    assert named == [("aider-1", "aider"), ("aider-2", "aider"), ("no", None), ("1", None)]
    assert plan.models["cheap"]["input_cost_per_token"] == 1e-6


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("mux: none", "\ufeffmux: None"),
        ("agent: claude", "agent: Claude\n        env:"),
        ('"', ""),
        ("1800", "30m"),
        ("[sh, -c, a b]", "sh -c 'a b'"),
    ],
)
def test_a_layout_as_people_write_it_is_the_clean_one(load, old, new):
    assert load(CLEAN.replace(old, new)) == load(CLEAN)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("agent: claude", "agnet: claude", ":9: unknown key agnet. Did you mean agent?"),
        ("agent: claude", "agent: cluade", ":9: unknown agent cluade. Did you mean claude?"),
        ("model: cheap", "model: chaep", ":7: models has no chaep. Did you mean cheap?"),
        ("agent: claude", "name: twice", ":9: the key name is already on line 8"),
        ('name: "no"', "name: aider-2", ":8: the name aider-2 is taken"),
        ('name: "no"', "name: aider", ":7: aider names both a pane and a pool"),
        ('name: "no"', "name: ../up", ":8: name: '../up' is no name"),
        ("agent: claude", "agent: repl", ":8: agent repl needs the key command"),
        ("agent: claude", "timeout: 5", ":9: a pane with no agent has no use for timeout"),
        ("agent: claude", "agent: chat\n        check: make", "chat has no use for check"),
        ("agent: claude", "mcp: {a: {url: 'http://a', env: {A: b}}}", "has no use for env"),
        ("agent: claude", "cwd: nowhere", "nowhere is not a directory"),
        ("1800", "soon", ":7: timeout: 'soon' is no duration"),
        ("count: 2", "count: 200", "over the limit of 200 panes"),
        ("    panes:", "\tpanes:", ":6: this is not valid YAML"),
        ("tabs:", "tab:", ":4: unknown key tab. Did you mean tabs?"),
        ("mux: none", "env_file: .env", ".env cannot be read: No such file"),
        ("mux: none", "mux:\xa0none", ":1: this has a no-break space"),
        ("mux: none", "```yaml", "Remove the ``` lines"),
        ("agent: claude", "agent: \x1b[0m", ":9: YAML allows no '\\x1b'"),
        ("a b]", '"a\\0"]', ":10: no command or path can hold"),
        ("1800", "!!int soon", ":7: this is not valid YAML: 'soon' is no int"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(BadInput) as refusal:
        load(CLEAN.replace(old, new))
    assert message in str(refusal.value) and "cockpit.yaml:" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"), [(CLEAN.encode("utf-16"), "UTF-8"), ("", "tabs is missing")], ids=len
)
def test_what_is_no_layout_is_refused(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


def test_a_number_where_a_text_goes_stays_as_it_is_written(load):
    pane = load(CLEAN.replace("[sh, -c, a b]", "[uv, 3.10, 1e-6, 010], env: {V: 1.20}")).panes[-1]
    assert (pane.command, pane.env) == (["uv", "3.10", "1e-6", "010"], {"V": "1.20"})


def test_names_may_have_accents_as_letters_of_their_own(load):
    pane = load(CLEAN.replace("dev", "हिन्दी").replace('"1"', "Zoe\u0308")).panes[-1]
    assert (pane.tab, pane.name) == ("हिन्दी", "Zoë")


SUBAGENT = """\
---
name: reviewer
description: Use it when: the user asks. Example:
user: "Is this right?
color: blue
tools: Read, Grep, Bash(git diff:*)
tier: Hard
"reviews": yes
---
"""


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_a_subagents_file_is_a_role(load, tmp_path, end):
    text = "\n".join(["Say where, and say why so."] * 1000)
    (tmp_path / "mine.md").write_text(f"\ufeff{SUBAGENT}{text}\n", newline=end)
    role = (
        load(CLEAN.replace("agent: claude", "agent: claude\n        role: mine.md")).panes[2].role
    )
    assert (role.text, role.tier, role.reviews) == (text, "hard", True)
    assert role.tools == ["Read", "Grep", "Bash(git diff:*)"]


def test_a_litellm_config_means_what_it_means_to_litellm(load, tmp_path):
    entry = "{model_name: cheap, litellm_params: {model: azure/a, api_version: 2024-02-01}}"
    settings = "litellm_settings: {cache: yes, cache: no}"
    (tmp_path / "their.yaml").write_text(f"model_list: [&one {entry}, {{<<: *one}}]\n{settings}")
    tabs = CLEAN[CLEAN.index("tabs:") :]
    config = load(f"mux: none\nproxy: {{config: their.yaml}}\n{tabs}").proxy.config
    versions = [entry["litellm_params"]["api_version"] for entry in config["model_list"]]
    assert (versions, config["litellm_settings"]) == (["2024-02-01"] * 2, {"cache": False})


def test_paths_and_env_expand_home_and_variables(load, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("WHO", "me")
    text = (
        "mux: none\ntabs: [{name: a, panes: [{name: b, cwd: '~/', env: {A: ~/.x, B: $WHO, C: 1}}]}]"
    )
    (pane,) = load(text).panes
    assert (pane.cwd, pane.env) == (str(tmp_path), {"A": f"{tmp_path}/.x", "B": "me", "C": "1"})


@pytest.mark.parametrize("name", sorted(path.stem for path in shipped("layouts").glob("*.yaml")))
def test_each_ready_layout_loads_by_name(tmp_path, name):
    (tmp_path / ".git").mkdir()
    assert any(pane.agent for pane in load_plan(tmp_path, name).panes)


def test_the_full_cockpit_has_its_four_tabs(tmp_path):
    (tmp_path / ".git").mkdir()
    tabs = load_plan(tmp_path, "full").tabs
    assert list(tabs) == ["dev", "premium", "research", "orchestrator"]
    assert [(pane.agent, pane.model) for pane in tabs["dev"]] == [("aider", "cheap")] * 4
    with pytest.raises(BadInput, match="Did you mean full"):
        load_plan(tmp_path, "ful")


@pytest.mark.parametrize(
    ("pane", "message"),
    [
        ("name: a, escalate_to: b", "a needs `worktree: true`, or b cannot see its work"),
        ("name: a..b, worktree: true", "git allows no branch named cockpit/a..b"),
        ("name: a.lock, worktree: true", "git allows no branch named cockpit/a.lock"),
    ],
)
def test_a_pane_whose_work_would_go_astray_is_refused(load, tmp_path, pane, message):
    (tmp_path / ".git").mkdir()
    panes = f"[{{agent: claude, {pane}}}, {{agent: claude, name: b, worktree: true}}]"
    with pytest.raises(BadInput, match=message):
        load(f"tabs: [{{name: dev, panes: {panes}}}]")
