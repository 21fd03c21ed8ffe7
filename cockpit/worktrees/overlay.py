"""A virtualenv that stands in for the user's: it has their packages, and takes new ones itself.

So `pip install -e .` in a worktree does not point the user's own virtualenv at that worktree.
"""

import hashlib
import os
import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from cockpit.core.paths import replace_file
from cockpit.worktrees.editables import venv_sites
from cockpit.worktrees.gitdir import read


def stand_in(venv: Path, store: Path, is_left_out: Callable[[Path], bool]) -> Path:
    """Make or update it in `store`. `is_left_out` says which `.pth` files must not apply."""
    config = read(venv / "pyvenv.cfg")
    own = store / f"venv-{hashlib.sha256(os.fsencode(f'{venv}{config}')).hexdigest()[:8]}"
    _write(own / "pyvenv.cfg", config)
    for site in venv_sites(venv):
        lines = [str(site)]
        for pth in sorted(site.glob("*.pth")):
            if not is_left_out(pth):
                lines += [_absolute(line, site) for line in read(pth).splitlines()]
        _write(own / site.relative_to(venv) / "users-packages.pth", "\n".join(lines))
    (own / "bin").mkdir(exist_ok=True)
    for tool in (venv / "bin").iterdir():
        if os.path.lexists(copy := own / "bin" / tool.name):
            continue
        if tool.name.startswith("python") and not _is_python_script(tool):
            with suppress(FileExistsError):
                copy.symlink_to(tool.resolve())
        elif _is_python_script(tool):
            command = shlex.join([str(own / "bin/python"), str(tool)])
            _write(copy, f'#!/bin/sh\nexec {command} "$@"', mode=0o755)
    return own


def _absolute(line: str, site: Path) -> str:
    return line if line.startswith(("#", "import ", "import\t")) else str(site / line)


def _is_python_script(tool: Path) -> bool:
    """pip names the interpreter in the first line, or in the second if its path is awkward."""
    try:
        with tool.open("rb") as script:
            first, second = script.readline(4096), script.readline(4096)
    except OSError:
        return False
    return first.startswith(b"#!") and (b"python" in first or second.startswith(b"'''exec'"))


def _write(path: Path, text: str, mode: int = 0o644) -> None:
    """In one step, since a program may be starting from it."""
    if read(path) != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        replace_file(path, os.fsencode(f"{text}\n"), mode)
