"""Finds the folders that editable installs make Python import from."""

import ast
import os
import re
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from cockpit.worktrees.gitdir import read

_ASK = "import site; print(*site.getsitepackages(), site.getusersitepackages(), sep='\\n')"
_FINDER = re.compile(r"import (_+editable_\w+)")


@dataclass(frozen=True)
class Editable:
    path: Path
    module: str | None = None
    """None if the path is a folder to search. Otherwise the name that it is imported by."""

    def search_folder(self) -> Path | None:
        """None if the module's name is not that of its file or folder."""
        if self.module is None:
            return self.path
        parts = tuple(self.module.split("."))
        fits = self.path.with_suffix("").parts[-len(parts) :] == parts
        return self.path.parents[len(parts) - 1] if fits else None


def is_venv(prefix: Path) -> bool:
    return os.path.isfile(prefix / "pyvenv.cfg")


def venv_sites(prefix: Path) -> list[Path]:
    return sorted(prefix.glob("lib/*/site-packages"))


@cache
def asked_sites(python: str, folder: Path, variables: tuple[tuple[str, str], ...]) -> list[Path]:
    """Only the interpreter knows what is behind a shim, or where the user's own packages are."""
    command = [python, "-I", "-S", "-c", _ASK]
    try:
        answer = subprocess.run(
            command, cwd=folder, env=dict(variables), input=b"", capture_output=True, timeout=20
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [Path(line) for line in os.fsdecode(answer.stdout).splitlines()]


def in_pth(pth: Path) -> Iterator[Editable]:
    for line in read(pth).splitlines():
        if finder := _FINDER.match(line):
            yield from _in_finder(read(pth.with_name(f"{finder[1]}.py")))
        elif line.strip() and not line.startswith(("#", "import ", "import\t")):
            folder = pth.parent / line.rstrip()
            is_link_tree = folder.name.startswith("__editable__.")
            yield from _in_link_tree(folder) if is_link_tree else [Editable(folder)]


def _in_finder(source: str) -> Iterator[Editable]:
    """setuptools has a table, and hatchling a call for each module. Neither file is run."""
    try:
        table = re.search(r"^MAPPING\b.*?= *(\{.*\})$", source, re.M)
        calls = re.findall(r"\.map_module(\(.*\))$", source, re.M)
        modules = dict(ast.literal_eval(table[1]) if table else map(ast.literal_eval, calls))
    except (SyntaxError, ValueError):
        return
    for module, path in modules.items():
        yield Editable(Path(path.removesuffix("/__init__.py")), module)


def _in_link_tree(tree: Path) -> Iterator[Editable]:
    """setuptools' strict mode links to each file, from an ignored folder."""
    for link in tree.rglob("*.py"):
        if link.is_symlink():
            depth = len(link.relative_to(tree).parts)
            yield Editable(link.resolve().parents[depth - 1])
