"""Tells from a project's files how its tests are run."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cockpit.core.plan import Recipe

_PLAIN = {
    "Cargo.toml": "cargo test",
    "go.mod": "go test ./...",
    "gradlew": "./gradlew test",
    "pom.xml": "mvn -q test",
}
_NODE = {
    "pnpm-lock.yaml": ("pnpm test", "pnpm install --frozen-lockfile"),
    "yarn.lock": ("yarn test", "yarn install --frozen-lockfile"),
    "package-lock.json": ("npm test", "npm ci"),
    "package.json": ("npm test", "npm install --no-package-lock"),
}
_PYTEST_SETTINGS = ("pyproject.toml", "setup.cfg", "tox.ini", "pytest.ini")
_PYTHON_TESTS = ("conftest.py", "test_*.py", "test*/test_*.py", "test*/*/test_*.py")


def likely_recipes(root: Path) -> Iterator[Recipe]:
    """The likeliest first. `setup` installs what a worktree would lack."""
    node = next((lock for lock in _NODE if (root / lock).exists()), None)
    installing = Recipe(setup=_NODE[node][1], setup_files=[node]) if node else Recipe()
    if _holds(root / "Makefile", r"^test\s*:(?!=)"):
        yield replace(installing, check="make test")
    if node and _holds(root / "package.json", r'"test"\s*:\s*"(?!echo )'):
        yield replace(installing, check=_NODE[node][0])
    for file, check in _PLAIN.items():
        if (root / file).exists():
            yield Recipe(check=check)
    has_tests = any(any(root.glob(pattern)) for pattern in _PYTHON_TESTS)
    if has_tests or any(_holds(root / name, r"^\[.*pytest") for name in _PYTEST_SETTINGS):
        if (root / "uv.lock").exists():
            yield Recipe(check="uv run pytest -q")
        yield Recipe(check="pytest -q")


def _holds(file: Path, pattern: str) -> bool:
    with suppress(OSError):
        return bool(re.search(pattern, file.read_text(errors="replace"), re.MULTILINE))
    return False
