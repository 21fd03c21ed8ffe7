"""The client's operations as MCP tools. The supervisor decides who may use them."""

import asyncio
import inspect
import json
import os
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import wraps
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations

from cockpit.client import Client
from cockpit.core.errors import CockpitError
from cockpit.core.records import CALLER_VARIABLE, Json, Task
from cockpit.core.text import clipped, headline

_Tool = Callable[..., Json | str]

_LONGEST = 30_000
_OF_A_TASK = ("id", "state", "verdict", "note", "branch", "landed", "repairs", "escalations")
_OF_A_PANE = ("name", "agent", "pool", "role", "state", "reason", "task", "queued")


def send(
    client: Client,
    target: str,
    text: str,
    continues: str = "",
    review: str = "",
    wait: bool = False,
    timeout: float | None = None,
) -> Json:
    """Give a task to a pane or pool. The worker knows only what `text` says.

    `continues`: the id of a task whose branch and conversation this one goes on with.
    `review`: the id of a task whose text, answer and diff are added.
    `wait`: return its result, after `timeout` seconds at most. An orchestrator need not wait.
    """
    task = client.send(target, text, review=review or None, continues=continues or None)
    return _result(client.wait(task.id, timeout) if wait or timeout is not None else task)


def wait(client: Client, id: str, timeout: float | None = None) -> Json:
    """Wait for a task's result, `timeout` seconds at most. The task goes on after a timeout."""
    return _result(client.wait(id, timeout))


def show(client: Client, id: str) -> Json:
    """A task's state, verdict and answer, without waiting."""
    task = client.show(id)
    return _result(task) | {"text": headline(task.text, 300)}


def tasks(client: Client, last: int = 30) -> Json:
    """The latest tasks of the shift, oldest first."""
    with client.ledger() as ledger:
        shift = ledger.shift().id
        shown, total = ledger.tasks(shift, last=max(last, 0)), ledger.totals.tasks(shift)
    return {
        "total": total,
        "tasks": [_brief(t) | {"text": headline(t.subject)} for t in shown],
    }


def status(client: Client) -> Json:
    """Each pane, and whether it is idle."""
    return {"panes": [_known(pane, _OF_A_PANE) for pane in client.status().panes]}


def peek(client: Client, pane: str) -> str:
    """What is on a pane's screen."""
    return client.peek(pane).strip("\n") or "The screen is empty."


def diff(client: Client, id: str) -> str:
    """What a task has changed. A pane's name stands for its work outside any task."""
    changes = client.diff(id)
    cut = "\nThat is too long to show whole. `path` gives the files." * (len(changes) > _LONGEST)
    return clipped(changes, _LONGEST) + cut or f"{id} has changed nothing."


def path(client: Client, id: str) -> str:
    """A folder in which a task's work is checked out, to read or try it."""
    return str(client.path(id))


def cancel(client: Client, id: str) -> Json:
    """Take a task out of its queue, or interrupt the agent that works on it."""
    return _brief(client.cancel(id))


def retry(client: Client, id: str) -> Json:
    """Send the text of a task that has ended again, as a new task."""
    return _brief(client.retry(id))


def merge(client: Client, ids: list[str]) -> Json:
    """Check tasks' work together and merge it into the user's branch: all of them, or none.

    A pane's name stands for its own edits.
    """
    return client.merge(*ids)


def waive(client: Client, reason: str, paths: list[str], note: str, pane: str = "") -> Json:
    """Allow yourself to change `paths`, which are outside your `writes`, in your current task.

    `reason` is one of those that your role lists, and `note` says why this cannot be delegated.
    Only the human names a `pane`.
    """
    return vars(client.waive(reason, paths, note, pane or None))


def discard(client: Client, id: str) -> Json:
    """Delete a task's branch without merging it. The result names a ref that keeps the commit."""
    return client.discard(id)


def restart(client: Client, pane: str) -> Json:
    """End a pane's program and start it again. That interrupts its task."""
    return _known(client.restart(pane), _OF_A_PANE)


_READING: list[_Tool] = [wait, show, tasks, status, peek, diff]
_ACTING: list[_Tool] = [send, path, cancel, retry, merge, waive]
_THE_HUMANS: list[_Tool] = [discard, restart]


def serve(directory: Path) -> None:
    """On standard input and output, until the other side leaves."""
    server = MCPServer("cockpit", log_level="WARNING")
    for tool in _ACTING + _READING + ([] if CALLER_VARIABLE in os.environ else _THE_HUMANS):
        server.add_tool(
            _in_own_thread(tool, directory),
            description=inspect.getdoc(tool),
            annotations=ToolAnnotations(read_only_hint=tool in _READING),
            structured_output=False,
        )
    server.run()


def _in_own_thread(tool: _Tool, directory: Path) -> Callable[..., Awaitable[CallToolResult]]:
    """With a client of its own too, so that a long call holds up no other."""

    def run(client: Client, arguments: Json) -> Json | str:
        with client:
            return tool(client, **arguments)

    @wraps(tool)
    async def call(**arguments: Any) -> CallToolResult:
        notes: list[str] = []
        try:
            client, thread = Client(directory, notes.append), ThreadPoolExecutor(1)
            try:
                outcome = await asyncio.wrap_future(thread.submit(run, client, arguments))
            finally:
                client.hang_up()  # a wait that went on would count as having read the result
                thread.shutdown(wait=False)
        except CockpitError as error:
            return _reply(str(error), notes, is_error=True)
        text = outcome if isinstance(outcome, str) else json.dumps(outcome, ensure_ascii=False)
        return _reply(text, notes, is_error=False)

    _, *parameters = inspect.signature(tool).parameters.values()
    vars(call)["__signature__"] = inspect.Signature(parameters, return_annotation=CallToolResult)
    return call


def _reply(text: str, notes: list[str], *, is_error: bool) -> CallToolResult:
    texts = [text, *(f"Note: {note}" for note in dict.fromkeys(notes))]
    return CallToolResult(content=[TextContent(text=each) for each in texts], is_error=is_error)


def _result(task: Task) -> Json:
    said = _known(task, ("answer", "error"))
    return _brief(task) | {key: clipped(text, _LONGEST) for key, text in said.items()}


def _brief(task: Task) -> Json:
    return _known(task, _OF_A_TASK) | {"pane": task.place}


def _known(record: object, keys: tuple[str, ...]) -> Json:
    return {key: value for key in keys if (value := getattr(record, key))}
