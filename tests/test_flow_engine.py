"""The engine, on panes that run what they are given."""

import re
import textwrap

import pytest

from cockpit.core.paths import shipped
from cockpit.flows.expect import read_json
from tests.harness import Project, wait_for
from tests.harness.team import Latch, heard, script_pane
from tests.harness.waiting import PATIENCE

pytestmark = pytest.mark.xdist_group("flow engine")


@pytest.fixture(scope="module")
def project():
    with Project() as project:
        parrot = {"name": "parrot", "agent": "exec", "command": "cat"}
        project.up(script_pane(project, "sh", count=3), parrot, roles={"doer": "sh"})
        yield project


def start(project, flow, goal="a goal", **options):
    project.write("protocols/mine.yaml", textwrap.dedent(flow))
    return project.client.runs.start("mine", goal, **options)


def finish(project, run):
    return project.client.runs.wait(run.id, PATIENCE)


def states(project, run):
    return {step.name: step.state for step in project.client.runs.show(run.id).steps}


def test_the_example_in_the_docs_runs(project):
    docs = (shipped("protocols").parent / "docs/flows.md").read_text()
    project.write("protocols/tidy.yaml", re.search(r"```yaml flow\n(.*?)```", docs, re.DOTALL)[1])
    arguments = ("run", "tidy", "typos", "--with", "reader=parrot", "--with", "editor=parrot")
    assert "reports" in project.run(*arguments, "--dry-run").stdout
    waiting = project.start(*arguments, "--wait")
    assert any("cockpit approve" in line for line in iter(waiting.stderr.readline, ""))
    run = project.client.runs.all()[-1]
    assert "typos in notes.txt" in project.run("show", run.id).stdout
    project.run("approve", run.id, "--file", project.write("edited", "My own list."))
    assert "My own list." in waiting.communicate()[0] and waiting.returncode == 0


def test_results_stay_text_in_templates_and_commands(project):
    goal = "{{ 7 * 7 }} $(touch ran) `touch ran`; '\""
    flow = """
        steps:
          said: {role: parrot, text: "{{ goal }}"}
          passed: {run: 'printf "%s|" "$SAID"; cat', env: {SAID: "{{ said }}"}, stdin: "{{ said }}"}
    """
    assert finish(project, start(project, flow, goal)).result == f"{goal}|{goal}"
    assert not (project.root / "ran").exists()


def test_a_step_starts_as_soon_as_its_own_needs_are_met(project):
    latch = Latch(project)
    flow = f"""
        steps:
          slow: {{role: doer, text: "{latch.line}"}}
          quick: {{role: doer, text: echo quick}}
          next: {{role: doer, text: "echo {{{{ quick }}}} next"}}
          last: {{role: doer, text: "echo {{{{ next }}}} last", needs: slow}}
    """
    run = start(project, flow)
    expected = {"slow": "running", "quick": "done", "next": "done", "last": "queued"}
    wait_for(lambda: states(project, run) == expected, "the quick path to end")
    latch.open()
    assert finish(project, run).result == "quick next last"


def test_fan_out_keeps_its_order_and_parallel_limits_it(project):
    flow = """
        steps:
          words: {run: "printf -- '- a\\\\n- b\\\\n- c\\\\n- d'", expect: list}
          each_word: {role: doer, each: words, text: "echo {{ item }}{{ item }}"}
    """
    run = finish(project, start(project, flow, parallel=2))
    assert run.result == "aa\n\nbb\n\ncc\n\ndd"
    steps = [step for step in run.steps if step.task]
    assert max(sum(o.started <= s.started < o.ended for o in steps) for s in steps) == 2


def test_each_inside_each_is_refused_before_it_floods_the_panes(project):
    flow = """
        steps:
          items: {run: seq 159}
          outer:
            each: items
            steps:
              inner: {role: doer, each: items, text: "true"}
    """
    before = len(project.client.tasks())
    assert "25,281, over the limit of 25,000" in finish(project, start(project, flow)).error
    assert len(project.client.tasks()) == before


def test_repeat_is_bounded_and_ends_early(project):
    flow = """
        options: {stop: "3"}
        steps:
          count: {role: doer, repeat: 4, until: result == stop, text: "echo {{ round }}"}
          never: {when: false, run: "false"}
        result: "{{ count | join }}"
    """
    assert finish(project, start(project, flow)).result == "123"
    assert finish(project, start(project, flow, settings={"stop": "9"})).result == "1234"


def test_what_does_not_need_a_failed_step_goes_on_and_retry_does_only_the_rest(project):
    flow = """
        steps:
          fine: {role: doer, text: echo fine once}
          broken: {role: doer, text: cat mended}
          after: {role: doer, text: "echo {{ fine }} {{ broken }}"}
    """
    failed = project.json("wait", (run := start(project, flow)).id, code=1)
    assert failed["error"].startswith("broken: task ")
    assert states(project, run) == {"fine": "done", "broken": "failed", "after": "skipped"}
    project.write("mended", "and mended")
    assert project.run("retry", run.id, "--wait").stdout == "fine once and mended\n"
    assert "".join(heard(project, f"sh-{n}") for n in (1, 2, 3)).count("echo fine once\n") == 1
    said = project.json("show", run.id, "--turns")["transcript"]
    assert [message["text"] for message in said].count("cat mended") == 2


def test_retry_asks_anew_a_step_that_has_used_up_its_tries(project):
    flow = """
        steps:
          data: {role: doer, text: "echo $(cat data.json); exit", expect: json}
    """
    project.write("data.json", "no JSON")
    run = finish(project, start(project, flow))
    assert (run.state, run.steps[0].exhausted, run.steps[0].result) == ("failed", True, None)
    project.write("data.json", '{"fine": "now"}')
    assert finish(project, project.client.runs.retry(run.id)).result == "## fine\nnow"


def test_json_is_found_after_code_of_any_language():
    assert read_json('```c++\nint a;\n```\n{"a": 1}\n```sh\nls\n```') == {"a": 1}


def test_a_run_outlasts_the_supervisor_and_its_own_file(project):
    latch = Latch(project)
    flow = f"""
        steps:
          first: {{run: echo x >>counted; echo one}}
          second: {{role: doer, text: "echo y >>counted; {latch.line}; echo {{{{ first }}}} two"}}
          third: {{role: doer, text: "echo {{{{ second }}}} three"}}
    """
    run = start(project, flow)
    latch.wait_until_reached()
    (project.root / "protocols/mine.yaml").unlink()
    project.kill_supervisor()
    latch.open()
    assert finish(project, run).result == "one two three"
    assert (project.root / "counted").read_text() == "x\ny\n"


def at_the_first_of_two_approvals(project):
    flow = """
        steps:
          plan: {approve: The plan}
          release: {approve: The release, needs: plan}
        result: "{{ plan }}; {{ release }}"
    """
    run = start(project, flow)
    wait_for(lambda: states(project, run)["plan"] == "waiting", "the first approval")
    return run


def test_approvals_outlast_the_supervisor_and_can_be_edited(project, monkeypatch):
    run = at_the_first_of_two_approvals(project)
    project.kill_supervisor()
    monkeypatch.setitem(project.env, "EDITOR", "sed -i s/The/My/")
    project.run("approve", run.id, "--edit")
    project.kill_supervisor()
    project.run("status")
    wait_for(lambda: states(project, run)["release"] == "waiting", "the second approval")
    project.run("approve", run.id)
    assert finish(project, run).result == "My plan; The release"


def test_an_edit_approves_no_step_but_the_one_that_it_opened(project, monkeypatch):
    run, editor = at_the_first_of_two_approvals(project), Latch(project)
    monkeypatch.setitem(project.env, "EDITOR", f"sh {project.write('editor', editor.line)}")
    editing = project.start("approve", run.id, "--edit")
    editor.wait_until_reached()
    project.run("approve", run.id)
    wait_for(lambda: states(project, run)["release"] == "waiting", "the second approval")
    editor.open()
    assert "No such step" in editing.communicate("n\n")[1]
    assert states(project, run)["release"] == "waiting"
    project.run("cancel", run.id)


def test_cancel_stops_its_tasks_and_commands(project):
    task, command = Latch(project), Latch(project)
    flow = f"""
        steps:
          a: {{role: doer, text: "{task.line}"}}
          b: {{run: "{command.line}"}}
          c: {{run: "true", needs: [a, b]}}
    """
    run = start(project, flow)
    task.wait_until_reached(), command.wait_until_reached()
    assert run.id in project.run("down", code=1).stderr
    ended = project.json("cancel", run.id)
    assert [step["state"] for step in ended["steps"]] == ["cancelled", "cancelled", "skipped"]
    assert project.client.show(ended["steps"][0]["task"]).state == "cancelled"
    assert not [p for p in project.processes() if command.line in " ".join(p.cmdline())]


def test_roles_are_bound_before_anything_starts(project):
    before = len(project.client.runs.all())
    assert "--with pro=TARGET --with con=TARGET" in project.run("run", "debate", "x", code=2).stderr
    for wrong, message in {"pro=parot": "Did you mean parrot", "por=sh": "no role por"}.items():
        refused = project.run("run", "debate", "x", "--with", "con=sh", "--with", wrong, code=2)
        assert message in refused.stderr
    roles = [f"--with={role}=sh" for role in ("architect", "builder", "reviewer")]
    assert "worktree: true" in project.run("run", "build", "x", *roles, code=2).stderr
    assert len(project.client.runs.all()) == before


def test_after_a_reboot_show_has_the_question_and_the_way_on():
    with Project() as project:
        project.up({"name": "shell"})
        run = start(project, "steps: {why: {ask: Why so}}")
        wait_for(lambda: states(project, run) == {"why": "waiting"}, "the question")
        project.reboot()
        shown = project.run("show", run.id).stdout
        assert "Why so" in shown and "cockpit up" in shown
