"""The command that shows cockpit at work, with no key and no GPU."""

import os
import shutil
import site
import tempfile
from functools import partial
from pathlib import Path

from cockpit.cli import options, output, progress
from cockpit.cli.parsing import command
from cockpit.cli.reports import print_report
from cockpit.client import Client
from cockpit.core.errors import BadInput, CockpitError, ExitCode
from cockpit.core.states import TaskState, needs_human

_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "NO_COLOR")
_LEFT_OUT = """\
Left out: aider, which is not on PATH. The built-in panes stand in: `chat` asks the model for a
patch, and `apply` gives that to git. To see aider at work: uv tool install -p 3.12 aider-chat"""


@command
@options.mux
def demo(mux: str | None) -> int:
    """Run a short shift in a scratch repository, with real aider and a scripted model.

    Without aider, it runs on the built-in panes.

    Example: cockpit demo
    """
    import yaml

    from cockpit.demo import project
    from cockpit.demo.model import ScriptedModel

    if not shutil.which("git"):
        raise BadInput("The demo makes a git repository. Install git, and run it again.")
    agent = "aider" if shutil.which("aider") else "chat"
    with tempfile.TemporaryDirectory(prefix="cockpit-demo-") as scratch:
        _move_home(scratch)
        (root := Path(scratch, "shop")).mkdir()
        project.create(root)
        script = partial(project.script, agent)
        with ScriptedModel(script) as model, Client(root, output.note) as client:
            (root / "cockpit.yaml").write_text(yaml.safe_dump(project.layout(model.url, agent)))
            try:
                _work(client, mux, agent)
            finally:
                if client.paths.shift.exists():
                    client.down(force=True)
            print()
            print_report(client.report())
            all_done = all(task.state is TaskState.DONE for task in client.tasks())
            return ExitCode.OK if all_done else ExitCode.FAILED


def _move_home(scratch: str) -> None:
    """None of the user's keys, logins or settings reach the demo's agents."""
    kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    kept["PYTHONUSERBASE"] = site.getuserbase()  # where `pip install --user` has put cockpit
    os.environ.clear()
    os.environ.update(kept, HOME=scratch)


def _work(client: Client, mux: str | None, agent: str) -> None:
    from cockpit.demo import project

    real = "aider" if agent == "aider" else "The panes"
    print(f"{real} and the LiteLLM proxy are real. The model is scripted, and its prices made up.")
    if agent != "aider":
        print(_LEFT_OUT)
    print("\n$ cockpit up -d")
    with progress.working("Starting the proxy and the panes"):
        running = client.up(mux=mux).status
    if stuck := [pane for pane in running.panes if needs_human(pane.state, pane.reason)]:
        raise CockpitError(f"{stuck[0].name} is {stuck[0].state}: {stuck[0].reason}")
    print(f"{', '.join(pane.name for pane in running.panes)} are up (multiplexer: {running.mux})\n")
    sent = [client.send(agent, job.task) for job in project.JOBS]
    for job, task in zip(project.JOBS, sent, strict=True):
        piped = " --wait | cockpit send apply -" if agent == "chat" else ""
        print(f'$ cockpit send {agent} "{job.task}"{piped}')
        task = client.wait(task.id, timeout=120)
        if piped and task.answer:
            task = client.wait(client.send("apply", task.answer).id, timeout=60)
        output.print_text(f"{task.pane}: {task.error or task.state}. {job.file} is now:")
        edited = client.paths.root / job.file
        for line in edited.read_text().splitlines() if edited.exists() else []:
            output.print_text(f"  | {line}")
        print()
    print(f'$ cockpit send py --wait "{project.CHECK}"')
    output.print_text(client.wait(client.send("py", project.CHECK).id, timeout=60).answer or "")
