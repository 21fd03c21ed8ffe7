"""What agents say they have learnt. None of it reaches an agent until the human keeps it."""

from collections.abc import Iterable
from pathlib import Path

from cockpit.core.errors import BadInput
from cockpit.core.files import read_text, save_text
from cockpit.core.paths import is_shipped
from cockpit.core.records import Json, Task
from cockpit.core.text import headline, printable

_LONGEST = 400


def lessons_of(tasks: Iterable[Task]) -> list[Json]:
    """Each as one line, exactly as it would be kept."""
    return [
        {"id": task.id, "pane": task.pane, "lesson": printable(headline(task.lesson, _LONGEST))}
        for task in tasks
        if task.lesson
    ]


def keep(task: Task, root: Path, role: str | None) -> Json:
    """Add its lesson to AGENTS.md or to the project's copy of a role."""
    from cockpit.layout.roles import find_role  # it loads the layout's schema

    if not (offered := lessons_of([task])):
        raise BadInput(f"Task {task.id} has offered no lesson. List them: cockpit lessons")
    source = target = find_role(role, root) if role else root / "AGENTS.md"
    if role and is_shipped(source):
        target = root / "protocols" / source.name
    text, line = read_text(source) if source.exists() else "", f"- {offered[0]['lesson']}"
    if line not in text.splitlines():
        newline = "\r\n" if "\r\n" in text else "\n"
        save_text(target, f"{text.rstrip()}{newline * 2}{line}{newline}".lstrip())
    return offered[0] | {"file": str(target)}
