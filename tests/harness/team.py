"""Panes whose tasks are scripts for sh, which lets a test say exactly what an agent does."""

import shlex

from cockpit.core.records import new_id
from tests.harness.model import token
from tests.harness.waiting import wait_for


def script_pane(project, name, **keys):
    """An `exec` pane that runs each task, and notes all that it is given."""
    heard = shlex.quote(str(project.scratch)) + '/"$COCKPIT_PANE".heard'
    command = ["sh", "-c", f'text=$(cat); printf "%s\\n" "$text" >>{heard}; exec sh -c "$text"']
    return {"name": name, "agent": "exec", "command": command, "delegable": True, **keys}


def delegating(project):
    """A role that gets cockpit's tools, and is not gated."""
    return str(project.write("lead.md", "---\ndelegates: true\n---\nDelegate.\n"))


def is_known_to_its_tools(project, model, pane, calling):
    """Whether, with no approval, it is refused what only the caller's own pane is."""
    model.on(mark := token(), calling("cockpit", "send", target=pane, text="Go."), "Done.")
    assert project.ask(pane, mark).answer == "Done."
    refusal = f"{pane} cannot send a task to itself"
    return any(refusal in str(r.body) for r in model.requests if mark in r.conversation)


def heard(project, pane):
    path = project.scratch / f"{pane}.heard"
    return path.read_text() if path.exists() else ""


def worktree(project, pane):
    return project.paths.worktrees / pane


def events(project, kind, task=None):
    with project.client.ledger() as ledger:
        found = ledger.events(ledger.shift().id)
    return [e for e in found if e.kind == kind and (task is None or e.task == task.id)]


class Latch:
    """Holds a script at one line until the test lets it go on."""

    def __init__(self, project):
        self._reached, self._open = (project.scratch / new_id() for _ in range(2))
        reached, opened = (shlex.quote(str(path)) for path in (self._reached, self._open))
        self.line = f"touch {reached}; until [ -e {opened} ]; do sleep 0.05; done"

    def wait_until_reached(self):
        wait_for(self._reached.exists, "the script to reach its latch")

    def open(self):
        self._open.touch()
