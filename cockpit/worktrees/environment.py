"""Makes programs in a worktree run its code, and not that of the user's checkout."""

import os
import shutil
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from cockpit.worktrees.git import without_repository
from cockpit.worktrees.gitdir import read

_TOOL_FOLDERS = (".venv/bin", "node_modules/.bin")


def redirected(env: Mapping[str, str], users: Path, top: Path, cwd: Path) -> dict[str, str]:
    def ours(entry: str | Path) -> Path | None:
        """The worktree's equivalent of something in the user's checkout."""
        if not os.path.isabs(entry):
            return None
        # Not resolved at first: their .venv may be a link to somewhere else.
        for path in (Path(os.path.normpath(entry)), Path(entry).resolve()):
            if path.is_relative_to(users) and not path.is_relative_to(top):
                return top / path.relative_to(users)
        return None

    env = without_repository(env)
    here = [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(top)] or [top]
    search = _entries(env.get("PATH", os.defpath))
    pythons = [shutil.which(name, path=_joined(search)) for name in ("python", "python3")]
    prefixes = [Path(python).parent.parent for python in pythons if python]
    prefixes += [users / folder.relative_to(top) / ".venv" for folder in here]
    prefixes += [Path(prefix) for prefix in _entries(env.get("VIRTUAL_ENV", ""))]

    first = [folder / tools for folder in here for tools in _TOOL_FOLDERS]
    env["PATH"] = _joined([*first, *(e for entry in search for e in (ours(entry), entry))])
    if venv := ours(env.get("VIRTUAL_ENV", "")):
        env["VIRTUAL_ENV"] = str(venv)
    imports: list[str | Path | None] = [ours(e) or e for e in _entries(env.get("PYTHONPATH", ""))]
    for prefix in dict.fromkeys(prefixes):
        imports += [ours(folder) for folder in _editable_folders(prefix)]
    if any(imports):
        env["PYTHONPATH"] = _joined(imports)
    return env


def _editable_folders(prefix: Path) -> Iterator[str]:
    for site in prefix.glob("lib/python*/site-packages"):
        for file in sorted(site.glob("*.pth")):
            yield from read(file).splitlines()


def _entries(value: str) -> list[str]:
    return [entry for entry in value.split(os.pathsep) if entry]


def _joined(entries: Iterable[str | Path | None]) -> str:
    return os.pathsep.join(dict.fromkeys(str(entry) for entry in entries if entry))
