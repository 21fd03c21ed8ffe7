"""A role is a Markdown file: a ready one by name, or the user's by path."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BeforeValidator, ConfigDict

from cockpit.core.errors import BadInput, suggest
from cockpit.core.files import read_text
from cockpit.core.paths import ready_files
from cockpit.core.plan import PanePlan, Role
from cockpit.layout.document import Document
from cockpit.layout.schema import ANY_CASE, Flag, Name, Section, Text, Texts

_FRONT_MATTER = re.compile(r"\A\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)
_KEY = re.compile(r"""["']?([\w-]+)["']?[ \t]*:""")
_TOOL = re.compile(r"[^\s,(]+(?:\([^)]*\)?)?")


def _tools(value: object) -> object:
    return _TOOL.findall(value) if isinstance(value, str) else value


class _FrontMatter(Section):
    model_config = ConfigDict(extra="ignore")

    delegates: Flag = False
    reviews: Flag = False
    writes: Texts | None = None
    waivers: dict[Name, Text] = {}
    tools: Annotated[list[Text], BeforeValidator(_tools)] | None = None
    model: Text | None = None
    tier: Annotated[Literal["routine", "hard"], ANY_CASE] | None = None
    confined: Flag = False
    redacts: Texts = []


def find_role(name: str, root: Path) -> Path:
    named = ready_files(root, "protocols", ".md")
    path = named.get(name.lower()) or named.get(name) or root / os.path.expanduser(name)
    if not path.is_file():
        raise BadInput(f"there is no role or file {name}. {suggest(name, named)}")
    return path


def load_role(files: Sequence[Path]) -> Role:
    """Their texts joined, with the powers of them all."""
    texts, heads = zip(*map(_read, files), strict=True) if files else ((), ())
    models = [head.model for head in heads if head.model not in (None, "inherit")]
    tiers = {head.tier for head in heads}
    return Role(
        names=[path.stem for path in files],
        text="\n\n".join(texts),
        delegates=any(head.delegates for head in heads),
        reviews=any(head.reviews for head in heads),
        writes=_joined([head.writes for head in heads]),
        waivers={reason: meaning for head in heads for reason, meaning in head.waivers.items()},
        tools=_joined([head.tools for head in heads]),
        model=models[-1] if models else None,
        tier=next((tier for tier in ("hard", "routine") if tier in tiers), None),
        confined=any(head.confined for head in heads),
        redacts=_joined([head.redacts for head in heads]) or [],
    )


def with_role(pane: PanePlan, role: Role) -> PanePlan:
    """For a pane that runs. Its place in the team, its worktree and its gate are made at `up`."""
    writes = role.writes if pane.writes_by_role else pane.writes
    fixed = {
        "`delegates`": role.delegates != pane.role.delegates,
        "`reviews`": role.reviews != pane.role.reviews,
        "`confined`": role.confined != pane.role.confined,
        "whether it has `writes`": (writes is None) != (pane.writes is None),
    }
    if changed := [what for what, differs in fixed.items() if differs]:
        raise BadInput(
            f"{pane.name}'s new role changes {' and '.join(changed)}, which is fixed for a shift. "
            "To change that, edit the file, and then: cockpit down, cockpit up"
        )
    return replace(pane, role=replace(role, sources=pane.role.sources), writes=writes)


def _joined(lists: list[list[str] | None]) -> list[str] | None:
    given = [each for each in lists if each is not None]
    return list(dict.fromkeys(item for each in given for item in each)) if given else None


def _read(path: Path) -> tuple[str, _FrontMatter]:
    text = re.sub(r"\r\n?", "\n", read_text(path))
    if not (found := _FRONT_MATTER.match(text)):
        return text.strip(), _FrontMatter()
    above = "\n" * text.count("\n", 0, found.start(1))
    document = Document(str(path), above + _known_keys(found[1]))
    return text[found.end() :].strip(), document.validate(_FrontMatter)


def _known_keys(front_matter: str) -> str:
    """With the other keys' lines blanked: a subagent's `description` is seldom valid YAML."""
    lines, known = [], False
    for line in front_matter.split("\n"):
        if key := _KEY.match(line):
            known = key[1] in _FrontMatter.model_fields
        lines.append(line if known else "")
    return "\n".join(lines)
