"""A role is a Markdown file: a ready one by name, or the user's by path."""

import re
from pathlib import Path

from cockpit.core.errors import BadInput, suggest
from cockpit.core.files import read_text
from cockpit.core.paths import shipped

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n.*?^---[ \t]*$", re.DOTALL | re.MULTILINE)


def role_text(name: str, root: Path) -> str:
    folders = shipped("protocols"), root / "protocols"  # the project's own win
    named = {path.stem: path for folder in folders for path in sorted(folder.glob("*.md"))}
    path = named.get(name, root / Path(name).expanduser())
    if not path.is_file():
        raise BadInput(f"there is no role or file {name}. {suggest(name, named)}")
    return _FRONT_MATTER.sub("", read_text(path).replace("\r\n", "\n")).strip()
