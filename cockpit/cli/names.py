"""The names that the shell completes. They come from files, and never from a supervisor."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths, ready_files
from cockpit.core.text import headline, printable

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from cockpit.ledger import LedgerReader

Found = Iterator[tuple[str, str]]
"""Each name, with a few words about it."""
Source = Callable[[Paths, str], Found]
"""It is given the start of the name, and may go by that."""
Completer = Callable[[click.Context, click.Parameter, str], list["CompletionItem"]]

_PLAIN = re.compile(r"\w[\w.:/@+-]*")  # the shells split at commas, and bash expands a star


def of(*sources: Source, or_file: bool = False, after: str = "") -> Completer:
    """`after` holds the characters that may end an earlier part of the same word."""

    def complete(
        _context: click.Context, _parameter: click.Parameter, word: str
    ) -> list["CompletionItem"]:
        from click.shell_completion import CompletionItem

        cut = max([0, *(word.rfind(mark) + 1 for mark in after)])
        before, start, found = word[:cut], word[cut:], dict[str, str]()
        with suppress(CockpitError, OSError):
            paths = Paths.find(Path())
            for name, about in chain.from_iterable(source(paths, start) for source in sources):
                if name.startswith(start) and _PLAIN.fullmatch(name):
                    found.setdefault(before + name, printable(headline(about, 50)))
        if or_file and not found:
            return [CompletionItem(word, type="file")]
        return [CompletionItem(name, help=about) for name, about in found.items()]

    return complete


def panes(paths: Paths, _start: str) -> Found:
    with _ledger(paths) as ledger:
        for pane in ledger.panes(ledger.shift().id):
            yield pane.name, pane.agent or ""


def targets(paths: Paths, _start: str) -> Found:
    """The panes that take tasks, and their pools."""
    with _ledger(paths) as ledger:
        for pane in ledger.panes(ledger.shift().id):
            if pane.pool:
                yield pane.pool, "pool"
            if pane.agent:
                yield pane.name, pane.agent


def tasks(paths: Paths, start: str) -> Found:
    with _ledger(paths) as ledger:
        for task in ledger.latest_tasks(start):
            yield task.id, f"{task.state}: {task.subject}"


def runs(paths: Paths, _start: str) -> Found:
    with _ledger(paths) as ledger:
        for run in reversed(ledger.latest_runs()):
            yield run.id, f"{run.state}: {run.goal}"


def branches(paths: Paths, _start: str) -> Found:
    """The tasks and panes whose work waits to be merged."""
    from cockpit.work.names import owner_of

    with _ledger(paths) as ledger:
        for branch in ledger.branches().values():
            for task in ledger.tasks_on(branch.name)[-1:]:
                yield task.id, task.subject
            yield owner_of(branch.name), branch.name


def shifts(paths: Paths, _start: str) -> Found:
    with _ledger(paths) as ledger:
        yield from ((str(shift.id), "") for shift in reversed(ledger.shifts()[-30:]))


def models(paths: Paths, _start: str) -> Found:
    """The open shift's, or else the layout's."""
    from cockpit.models.catalog import Catalog

    if paths.shift.exists():
        import json

        from cockpit.core.plan import Plan

        plan = Plan.from_json(json.loads(paths.shift.read_bytes())["plan"])
    else:
        from cockpit.layout import load_plan

        plan = load_plan(paths.root, mux="none")
    return ((name, "model") for name in Catalog(plan).names)


def multiplexers(_paths: Paths, _start: str) -> Found:
    from cockpit.mux import MUX_NAMES

    return ((name, "") for name in MUX_NAMES)


def _ready(folder: str, suffix: str) -> Source:
    return lambda paths, _start: ((name, "") for name in ready_files(paths.root, folder, suffix))


layouts = _ready("layouts", ".yaml")
flows = _ready("protocols", ".yaml")
roles = _ready("protocols", ".md")


@contextmanager
def _ledger(paths: Paths) -> Iterator["LedgerReader"]:
    from cockpit.ledger import LedgerReader

    with LedgerReader.existing(paths) as ledger:
        yield ledger
