"""The command that shows cockpit at work, with no key and no GPU."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from cockpit.cli import options, output, progress
from cockpit.cli.parsing import command
from cockpit.cli.reports import print_report
from cockpit.client import Client
from cockpit.core.errors import BadInput, ExitCode
from cockpit.core.states import TaskState

_KEPT_VARIABLES = ("PATH", "LANG", "TERM", "NO_COLOR")


@command
@options.mux
def demo(mux: str | None) -> int:
    """Run a short shift in a scratch repository, with real aider and a scripted model.

    Example: cockpit demo
    """
    import yaml

    from cockpit.demo import project
    from cockpit.demo.model import ScriptedModel

    if not shutil.which("aider"):
        raise BadInput("The demo needs aider on PATH. In cockpit's checkout: make demo")
    with tempfile.TemporaryDirectory(prefix="cockpit-demo-") as scratch:
        # None of the user's keys, logins or settings reach the demo's agents.
        kept = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
        os.environ.clear()
        os.environ.update(kept, HOME=scratch)
        (root := Path(scratch, "shop")).mkdir()
        project.create(root)
        with ScriptedModel(project.script) as model, Client(root, output.note) as client:
            scripted = {"model": "openai/scripted", "api_base": model.url, **project.PRICES}
            python = {"agent": "repl", "command": [sys.executable, "-q"], "prompt": ">>> $"}
            panes = [{"name": "aider", "count": 2, "agent": "aider", "model": "scripted"}]
            tabs = [{"name": "dev", "panes": [*panes, {"name": "py", **python}]}]
            layout = {"models": {"scripted": scripted}, "tabs": tabs}
            (root / "cockpit.yaml").write_text(yaml.safe_dump(layout))
            try:
                _work(client, mux)
            finally:
                if client.paths.shift.exists():
                    client.down(force=True)
            print()
            print_report(client.report())
            return (
                ExitCode.OK
                if all(t.state is TaskState.DONE for t in client.tasks())
                else ExitCode.FAILED
            )


def _work(client: Client, mux: str | None) -> None:
    from cockpit.demo import project

    print(
        "aider and the LiteLLM proxy are real. The model is scripted, and its prices are made up."
    )
    print("\n$ cockpit up -d")
    with progress.working("Starting the proxy and the panes"):
        running = client.up(mux=mux).status
    print(f"{', '.join(pane.name for pane in running.panes)} are up (multiplexer: {running.mux})\n")
    sent = [client.send("aider", job.task) for job in project.JOBS]
    for job, task in zip(project.JOBS, sent, strict=True):
        print(f'$ cockpit send aider "{job.task}"')
        task = client.wait(task.id, timeout=120)
        output.print_text(f"{task.pane}: {task.error or task.state}. {job.file} is now:")
        edited = client.paths.root / job.file
        for line in edited.read_text().splitlines() if edited.exists() else []:
            output.print_text(f"  | {line}")
        print()
    print(f'$ cockpit send py --wait "{project.CHECK}"')
    output.print_text(client.wait(client.send("py", project.CHECK).id, timeout=60).answer or "")
