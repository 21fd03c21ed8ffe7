"""What a layout says of a pane's place in the team: its role, worktree, check and escalation."""

import os
from dataclasses import replace
from pathlib import Path

from cockpit.agents import adapter_of, agent_class
from cockpit.core.errors import BadInput, suggest
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Recipe
from cockpit.core.records import Json
from cockpit.layout import schema
from cockpit.layout.document import Document, Place
from cockpit.layout.find import expand_path
from cockpit.layout.roles import find_role, load_role
from cockpit.worktrees import top_of


def recipe(*sections: schema.Recipe) -> Recipe:
    """The later section's keys win."""
    keys: Json = {}
    for section in sections:
        keys |= section.model_dump(include=set(schema.Recipe.model_fields), exclude_none=True)
    return Recipe(**keys)


def role_files(entry: schema.Pane, document: Document, place: Place, root: Path) -> list[Path]:
    try:
        return list(dict.fromkeys(find_role(name, root) for name in dict.fromkeys(entry.role)))
    except BadInput as error:
        document.fail((*place, "role"), str(error))


def seated(
    pane: PanePlan,
    entry: schema.Pane,
    layout: schema.Layout,
    document: Document,
    place: Place,
    root: Path,
) -> PanePlan:
    """Its `worktree` is the folder of all worktrees, until `in_own_worktree` gives it one."""
    if not pane.agent:
        return pane
    adapter = agent_class(pane.agent)
    role = load_role(role_files(entry, document, place, root))
    writes_by_role = entry.writes is None and adapter.edits
    writes, sources = role.writes if writes_by_role else entry.writes, entry.role
    has_worktree = bool(entry.worktree) or writes is not None
    if writes is not None and entry.worktree is False:
        problem = "a pane with `writes`, its own or its role's, needs a worktree. Remove this key."
        document.fail((*place, "worktree"), problem)
    for key in sorted({"setup", "setup_files"} & entry.model_fields_set):
        if not has_worktree:
            document.fail((*place, key), f"{key} is for a worktree. Add `worktree: true`.")
    if has_worktree and not role.names and not adapter.obeys_text:
        role, sources = load_role([find_role("worker", root)]), ["worker"]
    return replace(
        pane,
        role=replace(role, sources=sources),
        worktree=str(Paths(root).worktrees) if has_worktree else None,
        recipe=recipe(layout, entry) if adapter.edits else Recipe(),
        escalate_to=entry.escalate_to,
        writes=writes,
        writes_by_role=writes_by_role,
        allow=entry.allow,
        mcp={name: _server(server) for name, server in entry.mcp.items()},
        delegable=not adapter.obeys_text if entry.delegable is None else entry.delegable,
    )


def in_own_worktree(pane: PanePlan, document: Document, place: Place, root: Path) -> PanePlan:
    if not pane.worktree:
        return pane
    if not (top := top_of(root)):
        document.fail(place, f"a worktree needs a git repository. In {root}, run: git init")
    if not Path(pane.cwd).is_relative_to(top):
        document.fail((*place, "cwd"), f"{pane.cwd} is outside the repository. Change cwd.")
    if ".." in pane.name or pane.name.endswith((".", ".lock")):
        document.fail(place, f"git allows no branch named cockpit/{pane.name}. Rename this pane.")
    worktree = Path(pane.worktree, pane.name)
    return replace(
        pane, worktree=str(worktree), cwd=str(worktree / Path(pane.cwd).relative_to(top))
    )


def check_escalation(pane: PanePlan, panes: list[PanePlan], document: Document, at: Place) -> None:
    place = (*at, "escalate_to")
    takers = [each for each in panes if each.agent]

    def members(target: str | None) -> list[PanePlan]:
        return [each for each in takers if each.answers_to(target)]

    if not (above := members(target := pane.escalate_to)):
        names = [name for each in takers for name in (each.name, each.pool) if name]
        document.fail(place, f"no agent or pool is named {target}. {suggest(str(target), names)}")
    for member in above:
        if pane.worktree and not member.worktree:
            problem = f"{member.name} needs `worktree: true` to take over a branch of {pane.name}."
            document.fail(place, problem)
        if member.worktree and not pane.worktree and adapter_of(pane).edits:
            problem = f"{pane.name} needs `worktree: true`, or {member.name} cannot see its work."
            document.fail(place, problem)
    seen: set[str] = set()
    while above:
        if (member := above.pop()).name == pane.name:
            document.fail(place, f"escalation from {pane.name} comes back to it. Break the circle.")
        if member.name not in seen:
            seen.add(member.name)
            above += members(member.escalate_to)


def _server(server: schema.McpServer) -> Json:
    def expanded(variables: dict[str, str]) -> dict[str, str]:
        return {name: expand_path(value) for name, value in variables.items()}

    if server.url:
        return {"url": server.url, "headers": expanded(server.headers)}
    program, *words = [*server.command, *server.args]
    return {
        "command": expand_path(program),
        "args": [os.path.expanduser(word) for word in words],
        "env": expanded(server.env),
    }
