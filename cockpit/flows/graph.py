"""A flow's steps, who would play them and how many tasks that makes, as `--dry-run` shows it."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from cockpit.core.errors import BadInput
from cockpit.core.plan import Plan
from cockpit.core.records import Json
from cockpit.flows.casting import Part, cast, in_users_checkout
from cockpit.flows.schema import Flow, Step

_Range = tuple[float, float]


def describe(script: Json, plan: Plan, root: Path, given: Mapping[str, str]) -> Json:
    flow = Flow.model_validate(script)
    parts = cast(flow, plan, root, given)
    least, most = _tasks(flow.steps, flow, parts)
    return {
        "about": flow.about,
        "options": flow.options,
        "roles": {role: part.players for role, part in parts.items()},
        "steps": list(_rows(flow.steps, "")),
        "tasks": {"least": int(least), "most": None if most == math.inf else int(most)},
        "notes": [
            f"{pane} has no worktree, so nothing holds it to the `writes` of the role {role}."
            for role, part in parts.items()
            for pane in in_users_checkout(part, plan)
            if part.writes is not None
        ],
    }


def _rows(steps: Mapping[str, Step], prefix: str) -> Iterator[Json]:
    for name, step in steps.items():
        if step.is_off:
            continue
        control = {key: getattr(step, key) for key in ("when", "each", "repeat", "until")}
        yield {
            "name": prefix + name,
            "kind": step.kind,
            "roles": [] if step.inner else step.roles,
            "command": step.run,
            "needs": [need for need in step.needs if not steps[need].is_off],
            "everyone": step.everyone,
            **control,
        }
        yield from _rows(step.inner, f"{prefix}{name}.")


def _tasks(steps: Mapping[str, Step], flow: Flow, parts: Mapping[str, Part]) -> _Range:
    """The fewest and the most, if nothing is sent back."""
    least = most = 0.0
    for step in (step for step in steps.values() if not step.is_off):
        if step.role:
            fewest = greatest = float(len(parts[step.role].players) if step.everyone else 1)
        elif step.stories:
            fewest, greatest = 2, math.inf
        else:
            owner = step.flow if isinstance(step.flow, Flow) else flow
            fewest, greatest = _tasks(step.inner, owner, parts)
        seldom, often = _times(step, flow)
        least += 0 if step.when else fewest * seldom
        if greatest and often:  # 0 * inf is no number
            most += greatest * often
    return least, most


def _times(step: Step, flow: Flow) -> _Range:
    with suppress(BadInput):  # it depends on a result
        if step.repeat:
            return 1 if step.until else step.rounds(flow.constants), step.rounds(flow.constants)
        count = 1 if step.each is None else len(step.items(flow.constants))
        return count, count
    return 1 if step.repeat else 0, step.most or math.inf
