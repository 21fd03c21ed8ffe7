"""Commands about flows. `wait`, `show`, `cancel` and `retry` come here for the id of a run."""

import time
from pathlib import Path

import click

from cockpit.cli import following, names, options, output
from cockpit.cli.parsing import command
from cockpit.client import Client
from cockpit.core.errors import BadInput, ExitCode, NotRunning
from cockpit.core.files import read_text
from cockpit.core.records import REPLY, Json, Run, StepRecord
from cockpit.core.states import StepState, TaskState
from cockpit.core.text import headline, money, span

_MOST_STEPS = 60


def _pairs(
    _context: click.Context, option: click.Parameter, words: tuple[str, ...]
) -> dict[str, str]:
    if wrong := [word for word in words if "=" not in word]:
        raise BadInput(f"{option.opts[0]} takes {option.metavar}, not {wrong[0]!r}.")
    return dict(word.split("=", 1) for word in words)


def _roles(
    context: click.Context, option: click.Parameter, words: tuple[str, ...]
) -> dict[str, str]:
    """A role that is named twice gets both."""
    pairs = [pair for word in words for pair in _pairs(context, option, (word,)).items()]
    return {role: ",".join(t for r, t in pairs if r == role) for role, _ in pairs}


with_option = click.option(
    "--with",
    "roles",
    metavar="ROLE=TARGET",
    multiple=True,
    callback=_roles,
    shell_complete=names.of(names.targets, names.models, after="="),
    help="Who plays a role: a pane, pool or model, or several with commas.",
)


@command
@click.argument("flow", shell_complete=names.of(names.flows, or_file=True))
@click.argument("goal", required=False)
@options.file
@with_option
@click.option(
    "--set",
    "settings",
    metavar="OPTION=VALUE",
    multiple=True,
    callback=_pairs,
    help="One of the flow's options.",
)
@click.option("--mode", metavar="MODE", help="Short for --set mode=MODE.")
@click.option(
    "--parallel", type=click.IntRange(min=1), metavar="N", help="At most N steps at once."
)
@click.option(
    "--dry-run",
    is_flag=True,
    help="Show the steps, who would play them, and how many tasks that makes.",
)
@options.wait
@options.timeout
def run(
    flow: str,
    goal: str | None,
    file: Path | None,
    roles: dict[str, str],
    settings: dict[str, str],
    mode: str | None,
    parallel: int | None,
    dry_run: bool,
    wait: bool,
    timeout: float | None,
    as_json: bool,
) -> int:
    """Run a flow of several agents, and print the run's id.

    FLOW is a file, or one of chain, debate, consensus, look, build, deliver, audit and release.
    GOAL may be - for standard input. With --wait it shows each step, and prints the result.

    Example: cockpit run debate "Tabs or spaces?" --with pro=opus --with con=qwen --wait
    Example: cockpit run build --dry-run --set approve=yes
    """
    settings |= {"mode": mode} if mode else {}
    with Client(tell=output.note) as client:
        if dry_run:
            graph = client.runs.describe(flow, roles, settings)
            if as_json:
                output.print_json(graph)
            else:
                _print_graph(graph)
            return ExitCode.OK
        started = client.runs.start(flow, options.given_text(goal, file), roles, settings, parallel)
        return following.follow(client, started, await_run, wait, timeout, as_json)


@command
def runs(as_json: bool) -> None:
    """List the latest runs, of this shift and of those before.

    Example: cockpit runs
    """
    with Client() as client:
        listed = client.runs.all()
    rows = [[r.id, r.flow, r.state, r.progress, headline(r.goal)] for r in listed]
    data = {"runs": [each.to_json() for each in listed]}
    output.show_table(as_json, data, ["run", "flow", "state", "steps", "goal"], rows, "No runs.")


@command
@click.argument("run_id", metavar="RUN", shell_complete=names.of(names.runs))
@click.argument("answer", required=False)
@click.option("--step", metavar="NAME", help="Which one, if several wait.")
@click.option("--edit", is_flag=True, help="Change its text in your editor first.")
@click.option("--file", type=options.FILE, metavar="FILE", help="Approve this text in its place.")
def approve(
    run_id: str, answer: str | None, step: str | None, edit: bool, file: Path | None, as_json: bool
) -> None:
    """Let a run go on from a step that waits for you. To refuse, cancel the run.

    ANSWER is for a step that asks you something.

    Example: cockpit approve run-k3x9 --edit
    """
    with Client() as client:
        text = read_text(file) if file else answer
        if edit:  # another step may be waiting by the time that the editor closes
            waiting = client.runs.approval(run_id, step)
            step, text = waiting.name, text or waiting.text
        while True:
            text = _edited(text or "") if edit else text
            try:
                approved = client.runs.approve(run_id, step, text)
                break
            except BadInput as error:
                if not edit:
                    raise
                output.note(str(error))
                click.confirm("Go on editing?", default=True, abort=True, err=True)
    if as_json:
        output.print_json(approved.to_json())
    else:
        output.note(f"{approved.id} goes on. Follow it: cockpit wait {approved.id}")


def _edited(text: str) -> str:
    try:
        return click.edit(text, extension=".md") or text
    except UnicodeDecodeError:
        raise BadInput("Your editor did not save it as UTF-8. Set that, and edit again.") from None


def await_run(client: Client, run_id: str, timeout: float | None, as_json: bool) -> int:
    with following.waiting_for(run_id):
        ended = client.runs.wait(run_id, timeout)
    if as_json:
        output.print_json(ended.to_json())
    elif ended.result:
        output.print_text(ended.result)
    with client.ledger() as ledger:
        tasks = ledger.tasks(ended.shift, sender=[ended.id])
    for task in tasks:
        if task.branch and not task.landed and not task.onto:
            output.note(f"A step has left work on a branch of its own: cockpit diff {task.id}")
    if ended.state is TaskState.DONE:
        return ExitCode.OK
    cause = f": {ended.error}" if ended.error else "."
    output.note(f"{ended.id} {ended.state}{cause}")
    if ended.state is not TaskState.FAILED or _stopped_short(ended):
        output.note(f"To go on from there: cockpit retry {ended.id}")
    return ExitCode.FAILED


def show_run(client: Client, run_id: str, turns: bool, as_json: bool) -> None:
    shown, said = client.runs.show(run_id), client.runs.transcript(run_id) if turns else []
    if as_json:
        output.print_json(shown.to_json() | ({"transcript": said} if turns else {}))
        return
    output.print_text(f"{shown.id}, {shown.flow}: {shown.state}. Steps: {shown.progress}")
    output.print_text(f"Cost: {money(shown.cost_usd)}\n\nGoal:\n{shown.goal}\n")
    few = len(shown.steps) <= _MOST_STEPS
    steps = [s for s in shown.steps if few or "#" not in s.name or s.state is not StepState.DONE]
    output.print_table(["step", "state", "by", "task", "took", "error"], map(_step_row, steps))
    if not shown.state.final:
        _print_obstacles(client, shown)
    for message in said:
        output.print_text(f"\n── {message['step']}, to {message['to']}\n{message['text']}")
        output.print_text(f"\n── {message['to']}\n{message['answer'] or '(no answer)'}")
    for step in (step for step in shown.steps if step.state is StepState.WAITING):
        output.print_text(f"\n{step.name} waits for you:\n{step.text}")
        how = '"YOUR ANSWER"' if step.expect == REPLY else "  (--edit changes it first)"
        output.print_text(f"\nTo go on: cockpit approve {shown.id} {how}")
    for heading, text in {"Result": shown.result, "Error": shown.error}.items():
        if text:
            output.print_text(f"\n{heading}:\n{text}")


def _print_obstacles(client: Client, run: Run) -> None:
    try:
        panes = client.status().panes
    except NotRunning:
        output.print_text("\nNo cockpit is running. To let it go on: cockpit up")
        return
    asked = {name for s in run.steps if not s.state.final for name in (s.target or "").split(",")}
    for pane in panes:
        if {pane.name, pane.pool} & asked and pane.state not in ("idle", "busy"):
            output.print_text(f"\n{pane.name} is {pane.state}: {pane.reason or 'not ready yet'}")


def _stopped_short(run: Run) -> bool:
    """And did not fail by its own verdict."""
    return any(step.error and step.error in (run.error or "") for step in run.steps)


def _step_row(step: StepRecord) -> list[object]:
    took = span((step.ended or time.time()) - step.started) if step.started else None
    return [step.name, step.state, step.target, step.task, took, headline(step.error or "", 200)]


def _print_graph(graph: Json) -> None:
    def how(step: Json) -> str:
        words = [
            f"{key} {headline(str(step[key]), 40)}"
            for key in ("when", "each", "repeat", "until")
            if step[key]
        ]
        return ", ".join([*words, *(["everyone at once"] if step["everyone"] else [])])

    def doer(step: Json) -> str:
        others = {"run": f"$ {headline(step['command'] or '', 24)}", "approve": "you", "ask": "you"}
        return ", ".join(step["roles"]) or others.get(step["kind"], "")

    if graph["about"]:
        output.print_text(graph["about"] + "\n")
    rows = [
        [s["name"], doer(s), "; ".join(filter(None, [", ".join(s["needs"]), how(s)]))]
        for s in graph["steps"]
    ]
    output.print_table(["step", "by", "needs, and how"], rows)
    print()
    output.print_table(
        ["role", "played by"], [[r, ", ".join(p)] for r, p in graph["roles"].items()]
    )
    if graph["options"]:
        print()
        output.print_table(["option", "value"], graph["options"].items())
    least, most = graph["tasks"]["least"], graph["tasks"]["most"]
    count = least if least == most else f"{least} or more" if most is None else f"{least} to {most}"
    output.print_text(f"\nTasks, if none is sent back: {count}")
    for note in graph["notes"]:
        output.note(note)
