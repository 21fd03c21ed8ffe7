import hashlib

import yaml

from cockpit.core.paths import shipped
from tests.harness import token, wait_for
from tests.test_agent_contract import COMMAND_LIKE, TEXTS


def script(text, **keys):
    return {"name": "cli", "agent": "exec", "command": ["sh", "-c", text], **keys}


def test_the_program_gets_exactly_the_text_and_its_output_is_the_answer(project):
    project.up(script("echo noise >&2; cat"))
    for text in [*TEXTS.values(), *COMMAND_LIKE]:
        assert project.ask("cli", text).answer == text


def test_a_task_of_a_mebibyte_arrives(project):
    project.up(script("sha256sum"))
    text = ("x" * 63 + "\n") * (1 << 14)
    answer = project.run("send", "cli", "-", "--wait", stdin=text).stdout
    assert answer.split()[0] == hashlib.sha256(text.encode()).hexdigest()


def test_a_failure_has_the_exit_code_and_the_message(project):
    project.up(script("echo broken >&2; exit 7"))
    task = project.ask("cli", "anything")
    assert (task.state, task.answer, task.error) == ("failed", None, "sh exited with 7: broken")


def test_cancel_interrupts_the_program_and_the_pane_goes_on(project):
    project.up(script('read -r text; echo "on $text"; [ "$text" = quick ] || sleep 600'))
    task = project.client.send("cli", "slow")
    project.wait_for_screen("cli", "on slow")
    assert project.client.cancel(task.id).state == "cancelled"
    assert project.ask("cli", "quick").answer == "on quick"


def test_a_draft_blocks_and_a_typed_prompt_is_a_task(project):
    project.up(script("cat"))
    project.client.keys("cli", "typed")
    project.wait_for_state("cli", "blocked", "draft")
    task = project.client.send("cli", "sent")
    project.client.keys("cli", "Enter")
    project.wait(task)
    assert [(t.text, t.answer) for t in project.client.tasks()] == [("sent",) * 2, ("typed",) * 2]


def test_an_answer_that_comes_while_the_supervisor_is_dead_is_recorded(project):
    project.up(script("echo began; until [ -e go ]; do sleep 0.05; done; touch ended"))
    task = project.client.send("cli", "work")
    project.wait_for_screen("cli", "\nbegan")  # the pane has shown its command from the start
    project.kill_supervisor()
    project.write("go", "")
    wait_for((project.root / "ended").exists)
    assert project.json("show", task.id)["state"] in ("running", "done")
    assert project.wait(task).answer == "began"


def test_a_missing_login_blocks_and_a_busy_service_is_tried_again(project):
    text = "[ -e login ] || { echo log in; exit 1; }"
    text += "; [ -e once ] || { touch once; echo full; exit 1; }"
    project.up(script(f"{text}; echo fine", blocked="log in", busy="full"))
    assert project.ask("cli", "first").state == "failed"
    project.wait_for_state("cli", "blocked", "log in")
    project.write("login", "")
    project.client.keys("cli", "Enter")
    assert project.ask("cli", "second").answer == "fine"


def test_the_accounts_example_moves_work_past_the_limited_accounts(project):
    layout = yaml.safe_load((shipped("layouts") / "accounts.yaml").read_text())
    cli = 'case $GEMINI_CLI_HOME in *spare) cat;; *) echo "Quota exceeded" >&2; exit 1;; esac'
    for pane in layout["tabs"][0]["panes"]:
        assert pane["command"] == "gemini"
        pane["command"] = ["sh", "-c", cli]
    project.up(**layout)
    marks = [token() for _ in range(4)]
    tasks = [project.client.send("research", mark) for mark in marks]
    assert [(t.pane, t.answer) for t in map(project.wait, tasks)] == [("spare", m) for m in marks]
    for name in ("work", "personal"):
        project.wait_for_state(name, "limited", "Quota exceeded")


def test_a_child_that_goes_on_logging_does_not_hold_the_task(project):
    project.up(script("(while echo tick >&2; do sleep 0.1; done) & echo answer"))
    assert project.ask("cli", "anything").answer == "answer"


def test_the_role_comes_first_and_only_the_program_gets_the_projects_modules(project):
    project.write("role.md", "Be brief.\n")
    for module in ("prompt_toolkit", "click"):
        project.write(f"src/{module}.py", "raise SystemExit('shadowed')\n")
    program = script('cat; echo; echo "$PYTHONPATH"; cockpit status', role="role.md")
    project.up(program | {"env": {"PYTHONPATH": str(project.root / "src")}})
    for text in ("one", "two"):
        assert project.ask("cli", text).answer.startswith(
            f"# Be brief.\n\n{text}\n{project.root}/src"
        )
