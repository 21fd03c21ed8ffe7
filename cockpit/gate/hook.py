"""Decides on an agent's tool calls. It needs no supervisor, only the keeper's file.

    GATE before [cwd=KEY] [path=KEY]... [patch=KEY]...    ahead of an edit
    GATE fetch url=KEY...                                 ahead of a fetch
    GATE shell-begins call=KEY command=KEY                ahead of a shell command
    GATE shell-ended call=KEY                             after it, also if it failed

GATE is `Seat.gate`. Standard input is a JSON object, and each KEY is a dotted way into it:

    path    a path or a list of them. If no `path` key leads to one, the edit is denied.
    patch   a text, or a list of them, that may hold an apply_patch. It may be absent.
    cwd     where relative paths start; by default, where the hook runs. Several are joined.
    url     a text that holds the URLs. If none does, a confined agent's fetch is denied.
    command a line of sh.
    call    any value that is the same before and after one call, and tells it from others.

Exit 0 is silent. Exit 2 has a message for the agent on standard error: a denial, or after a shell
command what has changed in the user's checkout. Agents go ahead when a hook fails in any other
way, so run it as `GATE ... || exit 2`.
"""

import json
import os
import re
import sys

if not __package__:  # run by its path and without `site`, to start sooner
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))

from cockpit.core.errors import CockpitError
from cockpit.gate.rules import Rules

_PATCHED = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"
_STOP = 2


class Call:
    """A tool call, as the command line says to read it."""

    def __init__(self, payload: object, keys: list[str]) -> None:
        self._payload = payload
        self._keys = [word.split("=", 1) for word in keys]

    def paths(self) -> list[str]:
        named = self._texts("path")
        if not named and self._values("path"):
            raise ValueError("the tool call names no file")
        named += [path for text in self._texts("patch") for path in re.findall(_PATCHED, text)]
        paths = [os.path.join(*self._texts("cwd"), os.path.expanduser(path)) for path in named]
        # Some agents take `..` out before they follow links, and the system does so after.
        readings = (reading for path in paths for reading in (path, os.path.abspath(path)))
        return list(dict.fromkeys(map(os.path.realpath, readings)))

    def urls(self) -> list[str]:
        from cockpit.gate.sightings import in_text

        if not (urls := [url for text in self._texts("url") for url in in_text(text)]):
            raise ValueError("the tool call names no URL")
        return urls

    def addresses(self) -> list[str]:
        from cockpit.gate.sightings import in_shell

        return [address for line in self._texts("command") for address in in_shell(line)]

    def identity(self) -> str:
        return json.dumps(self._values("call"), sort_keys=True)

    def _texts(self, kind: str) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self._values(kind))
        return [text for each in lists for text in each if text and isinstance(text, str)]

    def _values(self, kind: str) -> list[object]:
        return [_find(self._payload, key) for name, key in self._keys if name == kind]


class Gate:
    """Each check returns what the agent must be told, if anything."""

    def __init__(self, post: str) -> None:
        with open(post, "rb") as file:
            self._post = json.load(file)
        self._own_files = os.path.realpath(post).removesuffix("json")
        self._rules = [Rules(**each) for each in self._post["rules"]]
        self._targets: list[str] | None = self._post["targets"]
        self._free = Rules(**self._post["free"])
        self._worktree, self._worktrees, self._checkout = (
            os.path.realpath(self._post[name]) for name in ("worktree", "worktrees", "checkout")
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
        return "\n".join([*lines, self._post["advice"]])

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
        mark.unlink(missing_ok=True)
        touched = touched_since(Path(self._checkout), began, self._free.cover, os.environ)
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
        return "\n".join([*lines, self._post["confinement"]])

    def _objection(self, path: str) -> str | None:
        if name := _within(self._worktree, path):
            if all(each.cover(name) for each in self._rules) or self._free.cover(name):
                return None
            from pathlib import Path

            from cockpit.worktrees import is_ignored

            return None if is_ignored(Path(path), os.environ) else "is not yours to change"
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

        with open(self._post["reports"], "a") as reports:
            reports.write(json.dumps({"kind": kind, "paths": paths}) + "\n")
        ring(self._post["bell"])


def _find(value: object, key: str) -> object:
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value


def _within(folder: str, path: str) -> str | None:
    return path[len(folder) + 1 :] if path.startswith(folder + os.sep) else None


def main(post: str, mode: str, *keys: str) -> int:
    modes = {
        "before": Gate.before,
        "fetch": Gate.fetch,
        "shell-begins": Gate.shell_begins,
        "shell-ended": Gate.shell_ended,
    }
    try:
        message = modes[mode](Gate(post), Call(json.load(sys.stdin.buffer), list(keys)))
    except (OSError, ValueError, LookupError, TypeError, CockpitError) as error:
        message = f"Cockpit's gate cannot check this call: {error}. Stop, and tell the human."
    if message:
        print(message, file=sys.stderr)
    return _STOP if message else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
