"""Commands about models."""

import signal
import sys
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import click

from cockpit.cli import names, options, output, progress
from cockpit.cli.parsing import command
from cockpit.client import HEALTH_SECONDS, Client
from cockpit.core.errors import ExitCode
from cockpit.core.text import money, printable, span


@command
@click.option(
    "--timeout",
    type=options.Amount(min=0, min_open=True),
    default=HEALTH_SECONDS,
    show_default=True,
    metavar="SECONDS",
    help="How long a model may take.",
)
def health(timeout: float, as_json: bool) -> int:
    """Send one small, real request to each model.

    Example: cockpit health
    """
    with Client() as client, progress.working("Asking each model"):
        found = client.health(timeout)
    if as_json:
        output.print_json(found)
    elif not found["models"]:
        output.print_text("The layout has no models: each agent uses its own login.")
    else:
        rows = [
            [m["name"], "healthy", span(m["seconds"]), None]
            if m["healthy"]
            else [m["name"], "unhealthy", span(m["seconds"]), f"{m['error']}\n{m['fix']}"]
            for m in found["models"]
        ]
        output.print_table(["model", "state", "took", "cause and cure"], rows)
        print(f"\n{found['healthy_count']} healthy, {found['unhealthy_count']} unhealthy")
    return ExitCode.FAILED if found["unhealthy_count"] else ExitCode.OK


@command
@click.argument("model", shell_complete=names.of(names.models))
@click.argument("text", required=False)
@options.file
@click.option(
    "--image", type=options.FILE, metavar="FILE", multiple=True, help="Show it this image."
)
def ask(
    model: str, text: str | None, file: Path | None, image: tuple[Path, ...], as_json: bool
) -> None:
    """Put one question to a model, with no agent.

    MODEL is one of the layout's. With no cockpit up it may also be LiteLLM's name for one, such as
    ollama_chat/llava. TEXT is the question, or - for standard input.

    Example: cockpit ask local "What is wrong here?" --image screen.png
    """
    question = options.given_text(text, file)
    for number in (signal.SIGTERM, signal.SIGHUP):  # a proxy of its own must not be left behind
        signal.signal(number, signal.default_int_handler)
    with Client() as client, ExitStack() as stack:
        doing = "Asking" if client.paths.shift.exists() else "Starting a proxy, to ask"
        with progress.working(f"{doing} {model}"):
            completion = stack.enter_context(client.ask(model, question, image))
            pieces = iter(completion)
            pieces = chain([next(pieces, "")], pieces)
        if as_json:
            answer = "".join(pieces)
            tokens_in, tokens_out = completion.tokens or (None, None)
            output.print_json({"answer": answer, "tokens_in": tokens_in, "tokens_out": tokens_out})
            return
        for piece in pieces:
            sys.stdout.write(printable(piece))
            sys.stdout.flush()
        print()


@command
@click.argument("usd", type=options.Amount(min=0), required=False)
@options.naming_pane("--pane", help="That pane's budget, and not the shift's.")
def budget(usd: float | None, pane: str | None, as_json: bool) -> None:
    """Show the budgets, or set one for the rest of the shift.

    Example: cockpit budget
    Example: cockpit budget 2 --pane aider
    """
    with Client() as client:
        found = client.budget(usd, pane)
    rows = [
        [b["pane"] or "the shift", money(b["spent_usd"]), money(b["budget_usd"])]
        for b in found["budgets"]
    ]
    none = "There is no budget. Set one: cockpit budget USD"
    output.show_table(as_json, found, ["of", "spent", "budget"], rows, none)
