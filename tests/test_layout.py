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
        ("agent: claude", "cwd: nowhere", "nowhere is not a directory"),
        ("1800", "soon", ":7: timeout: 'soon' is no duration"),
        ("count: 2", "count: 200", "over the limit of 200 panes"),
        ("    panes:", "\tpanes:", ":6: this is not valid YAML"),
        ("tabs:", "tab:", ":4: unknown key tab. Did you mean tabs?"),
        ("mux: none", "env_file: .env", ".env: No such file"),
    ],
)
def test_a_mistake_is_named_with_its_line(load, old, new, message):
    with pytest.raises(BadInput) as refusal:
        load(CLEAN.replace(old, new))
    assert message in str(refusal.value) and "cockpit.yaml:" in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#" * (1 << 20) + "\n", "1 MiB"),
        (
            "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
            "values",
        ),
        ("[" * 5000, "nested"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("", "tabs is missing"),
    ],
    ids=["large", "aliases", "deep", "utf-16", "empty"],
)
def test_what_is_no_layout_is_refused(load, text, message):
    with pytest.raises(BadInput, match=message):
        load(text)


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
