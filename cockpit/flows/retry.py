"""Which steps of a run are done again when it is retried, and when it cannot be."""

import json
import re

from cockpit.core.errors import BadInput
from cockpit.core.records import Run, StepRecord
from cockpit.core.secrets import REDACTED
from cockpit.core.states import StepState, TaskState
from cockpit.ledger import Ledger
from cockpit.work.names import branch_of

_ENDED_BADLY = (StepState.FAILED, StepState.CANCELLED)
_IMAGE = re.compile(r'\{"image": "[a-z0-9]{8}"\}')
"""The result of a command that has printed one."""


def steps_to_redo(run: Run, ledger: Ledger) -> list[str]:
    """Raises `BadInput` if the run cannot go on."""
    anew = f"Start another: cockpit run {run.flow} GOAL"
    again, (goal, script) = _unfinished(run.steps), ledger.script(run.id)
    needed = [name for name, step in script["flow"]["steps"].items() if not step.get("optional")]
    has_failed_step = any(s.state in _ENDED_BADLY and s.name in needed for s in run.steps)
    if run.state is TaskState.DONE or (run.state is TaskState.FAILED and not has_failed_step):
        raise BadInput(f"{run.id} has come to its end, and has no step to redo. {anew}")
    if ledger.was_discarded(branch_of(run.id)):
        raise BadInput(f"The work of {run.id} has been discarded. {anew}")
    kept = json.dumps([goal, script, [s.result for s in run.steps if s.name not in again]])
    if run.shift != ledger.shift_id and (REDACTED in kept or _IMAGE.search(kept)):
        raise BadInput(f"{run.id} held a secret or an image, which went with its shift. {anew}")
    return again


def _unfinished(steps: list[StepRecord]) -> list[str]:
    """A step that has used up its tries starts over: its finished ones would only fail it again."""
    finished = [step for step in steps if step.state in (StepState.DONE, StepState.REPLACED)]
    exhausted = [step for step in steps if step.state is StepState.FAILED and step.exhausted]
    in_finished, in_exhausted = _inner_prefixes(finished), _inner_prefixes(exhausted)
    return [
        step.name
        for step in steps
        if step.name.startswith(in_exhausted)
        or not (step in finished or step.name.startswith(in_finished))
    ]


def _inner_prefixes(steps: list[StepRecord]) -> tuple[str, ...]:
    """`a.b` is a step of the group a, `a#2` its second try, and `a[2]` its second item or round."""
    return tuple(step.name + sign for step in steps for sign in ".#[")
