"""Reads a tool call out of what an agent hands its hook."""

import json
import os
import re

_PATCHED = r"(?m)^\s*\*\*\* (?:(?:Add|Update|Delete) File|Move to): *(.*\S)"


class Call:
    """`keys` say how to read it. `cwd` and `home` are the hook's, which may not be ours."""

    def __init__(self, payload: bytes, keys: list[str], cwd: str, home: str) -> None:
        self._payload, self._cwd, self._home = json.loads(payload), cwd, home
        self._keys = [word.split("=", 1) for word in keys]

    def paths(self) -> list[str]:
        named = self._texts("path")
        if not named and self._values("path"):
            raise ValueError("the tool call names no file")
        named += [path for text in self._texts("patch") for path in re.findall(_PATCHED, text)]
        paths = [os.path.join(self._cwd, *self._texts("cwd"), self._expand(p)) for p in named]
        # Some agents take `..` out before they follow links, and the system does so after.
        readings = (reading for path in paths for reading in (path, os.path.abspath(path)))
        return list(dict.fromkeys(map(os.path.realpath, readings)))

    def urls(self) -> list[str]:
        from cockpit.gate.addresses import in_text

        if not (urls := [url for text in self._texts("url") for url in in_text(text)]):
            raise ValueError("the tool call names no URL")
        return urls

    def addresses(self) -> list[str]:
        from cockpit.gate.addresses import in_shell

        return [address for line in self._texts("command") for address in in_shell(line)]

    def identity(self) -> str:
        return json.dumps(self._values("call"), sort_keys=True)

    def _expand(self, path: str) -> str:
        is_home = self._home and path.partition("/")[0] == "~"
        return self._home + path[1:] if is_home else os.path.expanduser(path)

    def _texts(self, kind: str) -> list[str]:
        lists = (value if isinstance(value, list) else [value] for value in self._values(kind))
        return [text for each in lists for text in each if text and isinstance(text, str)]

    def _values(self, kind: str) -> list[object]:
        return [_find(self._payload, key) for name, key in self._keys if name == kind]


def _find(value: object, key: str) -> object:
    for step in key.split("."):
        value = value.get(step) if isinstance(value, dict) else None
    return value
