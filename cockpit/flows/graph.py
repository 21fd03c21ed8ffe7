"""A flow's steps and who would play them, as `--dry-run` shows it."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from cockpit.agents import agent_class
from cockpit.core.plan import Plan
from cockpit.core.records import Json
from cockpit.flows.casting import cast
from cockpit.flows.schema import Flow, Step


def describe(script: Json, plan: Plan, root: Path, given: Mapping[str, str]) -> Json:
    flow = Flow.model_validate(script)
    parts = cast(flow, plan, root, given)
    in_checkout = {pane.name for pane in plan.panes if pane.agent and not pane.worktree}
    notes = [
        f"{pane} has no worktree, so nothing holds it to the `writes` of the role {role}."
        for role, part in parts.items()
        for pane in part.panes
        if part.writes is not None and pane in in_checkout and _edits(pane, plan)
    ]
    return {
        "about": flow.about,
        "options": flow.options,
        "roles": {role: part.players for role, part in parts.items()},
        "steps": list(_rows(flow.steps, "")),
        "notes": notes,
    }


def _edits(name: str, plan: Plan) -> bool:
    return any(pane.name == name and agent_class(pane.agent or "").edits for pane in plan.panes)


def _rows(steps: Mapping[str, Step], prefix: str) -> Iterator[Json]:
    for name, step in steps.items():
        control = {key: getattr(step, key) for key in ("when", "each", "repeat", "until")}
        yield {
            "name": prefix + name,
            "kind": step.kind,
            "roles": [] if step.steps else step.roles,
            "command": step.run,
            "needs": [prefix + need for need in step.needs],
            "everyone": step.everyone,
            **control,
        }
        yield from _rows(step.steps, f"{prefix}{name}.")
