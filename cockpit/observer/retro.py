"""An orchestrator's protocol, and a change that it has proposed to it."""

import difflib
import unicodedata
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from cockpit.core.errors import BadInput, CockpitError
from cockpit.core.files import read_text, save_text
from cockpit.core.paths import is_shipped
from cockpit.core.plan import PanePlan, Role
from cockpit.core.records import Json, Task
from cockpit.core.secrets import REDACTED
from cockpit.core.states import TaskState
from cockpit.layout.roles import find_role, load_role, with_role
from cockpit.observer import prompts

_POWERS = ("writes", "waivers", "tools", "model", "confined", "redacts")


@dataclass(frozen=True)
class RoleFile:
    pane: PanePlan
    files: list[Path]
    """All of the pane's role files."""
    source: Path
    """The one that a retro is about."""
    target: Path
    """Where a change goes: the same file, or the project's copy of a shipped one."""
    text: str

    @classmethod
    def of(cls, pane: PanePlan, root: Path) -> Self:
        """The last role file that is the user's own, or else the one that makes it delegate."""
        files = [find_role(name, root) for name in pane.role.sources]
        if own := [path for path in files if not is_shipped(path)]:
            source = target = own[-1]
        else:
            source = next((path for path in files if load_role([path]).delegates), files[0])
            target = root / "protocols" / source.name
            by_name = source.stem in map(str.lower, pane.role.sources)
            if is_shipped(target) or not by_name:
                raise BadInput(
                    f"{source} is cockpit's own file, which a retro never changes. "
                    f"Copy it, and name the copy in {pane.name}'s `role`."
                )
        return cls(pane, files, source, target, read_text(source).replace("\r\n", "\n"))

    def review(self, task: Task, *, apply: bool) -> Json:
        """What the retro `task` proposes. Whatever can be shown as a diff can be applied."""
        if task.state is not TaskState.DONE:
            cause = f": {task.error}" if task.error else ""
            raise CockpitError(f"The retro {task.id} is {task.state}{cause}")
        try:
            reasons, new = prompts.proposal(task.answer or "")
            new = new or self.text
            powers = self._changed_powers(new)
        except (ValueError, BadInput) as error:
            raise CockpitError(
                f"The proposal is refused: {error}\nRead it: cockpit show {task.id}"
            ) from None
        if changes := new.strip() != self.text.strip():
            if not prompts.was_about(task.text, self.text):
                raise CockpitError(f"{self.source} has changed since. Ask again: cockpit retro")
            if apply:
                save_text(self.target, new)
        return {
            "id": task.id,
            "pane": self.pane.name,
            "file": str(self.target),
            "reasons": reasons,
            "diff": self._diff(new) if changes else "",
            "powers": powers,
            "applied": apply and changes,
        }

    def _changed_powers(self, new: str) -> list[str]:
        if REDACTED in new and REDACTED not in self.text:
            raise ValueError("a part of it was redacted, and has gone with its shift")
        for char in set(new) - set(self.text) - set("\n\t"):
            if unicodedata.category(char).startswith("C"):
                raise ValueError(f"it holds {char!a}, which a diff would not show")
        with TemporaryDirectory() as folder:
            (draft := Path(folder, self.target.name)).write_text(new, "utf-8")
            try:
                role = load_role([draft if path == self.source else path for path in self.files])
            except BadInput as error:
                raise ValueError(str(error).replace(str(draft), draft.name)) from None
        with_role(self.pane, role)
        return _differences(load_role(self.files), role)

    def _diff(self, new: str) -> str:
        old, name = self.text.removesuffix("\n").split("\n"), str(self.target)
        lines = difflib.unified_diff(old, new.split("\n")[:-1], name, name, lineterm="")
        return "".join(f"{line}\n" for line in lines)


def _differences(old: Role, new: Role) -> list[str]:
    return [power for power in _POWERS if getattr(old, power) != getattr(new, power)]
