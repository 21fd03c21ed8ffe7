"""Decides on an agent's tool calls. It needs no supervisor, only the keeper's file."""

import json
import os
from collections.abc import Mapping

from cockpit.core.errors import CockpitError
from cockpit.gate.calls import Call
from cockpit.gate.rules import Rules


class Gate:
    """Each check returns what the agent must be told, if anything."""

    def __init__(self, rules_file: str, env: Mapping[str, str]) -> None:
        self._env = env
        with open(rules_file, "rb") as file:
            self._limits = json.load(file)
        self._own_files = os.path.realpath(rules_file).removesuffix("json")
        self._rules = [Rules(**each) for each in self._limits["rules"]]
        self._targets: list[str] | None = self._limits["targets"]
        self._free = Rules(**self._limits["free"])
        self._worktree, self._worktrees, self._checkout = (
            os.path.realpath(self._limits[name]) for name in ("worktree", "worktrees", "checkout")
        )

    def before(self, call: Call) -> str | None:
        if not self._rules:
            return None
        denied = {path: why for path in call.paths() if (why := self._objection(path))}
        if not denied:
            return None
        names = [_within(self._worktree, path) or path for path in denied]
        self._report("denied", names)
        lines = [f"Denied: {name} {why}." for name, why in zip(names, denied.values(), strict=True)]
        return "\n".join([*lines, self._limits["advice"]])

    def fetch(self, call: Call) -> str | None:
        return None if self._targets is None else self._off_target(call.urls(), self._targets)

    def shell_begins(self, call: Call) -> str | None:
        if self._targets is not None and (no := self._off_target(call.addresses(), self._targets)):
            return f"{no}\nIf it is only text for a file, write that with your edit tool."
        if self._rules:
            # A file's time, since that clock lags behind the one that programs read.
            with open(self._mark(call.identity()), "w") as mark:
                mark.write("\n")
        return None

    def shell_ended(self, call: Call) -> str | None:
        if not self._rules:
            return None
        from pathlib import Path

        from cockpit.core.text import listing
        from cockpit.worktrees import touched_since

        if not (mark := Path(self._mark(call.identity()))).exists():
            return None
        began = mark.stat().st_ctime
        touched = touched_since(Path(self._checkout), began, self._free.cover, self._env)
        mark.unlink(missing_ok=True)
        if not (paths := [path for path, at in touched.items() if self._is_news(f"{at} {path}")]):
            return None
        self._report("outside", paths)
        return (
            f"While that command ran, files changed in the user's own checkout, {self._checkout}: "
            f"{listing(paths)}. That is recorded. Leave them as they are: it may be the human's "
            f"work. If it was yours, say so in your answer, and stay in {self._worktree}."
        )

    def _off_target(self, addresses: list[str], targets: list[str]) -> str | None:
        from cockpit.core.addresses import ANY_PORT, is_among

        outside = (each for each in addresses if not is_among(each, targets))
        if not (names := list(dict.fromkeys(each.removesuffix(ANY_PORT) for each in outside))):
            return None
        self._report("denied", names)
        lines = [f"Denied: {name} is not among the layout's test_targets." for name in names]
        return "\n".join([*lines, self._limits["confinement"]])

    def _objection(self, path: str) -> str | None:
        if name := _within(self._worktree, path):
            if all(each.cover(name) for each in self._rules) or self._free.cover(name):
                return None
            from pathlib import Path

            from cockpit.worktrees import is_ignored

            return None if is_ignored(Path(path), self._env) else "is not yours to change"
        if _within(self._worktrees, path):
            return f"is in another worktree than yours, which is {self._worktree}"
        if path.startswith(self._own_files):
            return "belongs to cockpit's gate"
        if _within(self._checkout, path):
            return f"is in the user's own checkout, and yours is {self._worktree}"
        return None

    def _is_news(self, change: str) -> bool:
        """Calls that run side by side see the same change."""
        try:
            open(self._mark(change), "x").close()
        except FileExistsError:
            return False
        return True

    def _mark(self, subject: str) -> str:
        from hashlib import blake2s

        os.makedirs(folder := f"{self._own_files}marks", exist_ok=True)
        return os.path.join(folder, blake2s(os.fsencode(subject)).hexdigest())

    def _report(self, kind: str, paths: list[str]) -> None:
        from cockpit.core.bell import ring

        with open(self._limits["reports"], "a") as reports:
            reports.write(json.dumps({"kind": kind, "paths": paths}) + "\n")
        ring(self._limits["bell"])


def _within(folder: str, path: str) -> str | None:
    return path[len(folder) + 1 :] if path.startswith(folder + os.sep) else None


def decide(question: list[str], payload: bytes, env: Mapping[str, str]) -> str:
    """What the agent must be told, if anything. `env` is for git."""
    checks = {
        "before": Gate.before,
        "fetch": Gate.fetch,
        "shell-begins": Gate.shell_begins,
        "shell-ended": Gate.shell_ended,
    }
    try:
        cwd, home, rules_file, mode, *keys = question
        return checks[mode](Gate(rules_file, env), Call(payload, keys, cwd, home)) or ""
    except (OSError, ValueError, LookupError, TypeError, CockpitError) as error:
        return f"Cockpit's gate cannot check this call: {error}. Stop, and tell the human."
