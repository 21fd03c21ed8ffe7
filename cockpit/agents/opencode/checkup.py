"""Where OpenCode keeps its MCP servers. It has models that need no login, so none is looked for."""

import re
from collections.abc import Iterable

from cockpit.agents.checkup import Checkup, Server, names, table
from cockpit.agents.formats import commented_json

_NAMES = ("opencode.json", "opencode.jsonc")
_FOLDERS = {"CONFIG": ".config", "DATA": ".local/share", "STATE": ".local/state", "CACHE": ".cache"}
# OpenCode fills these in before it parses, so they may stand outside a string.
_BARE_VARIABLE = re.compile(r'("(?:\\.|[^"\\\n])*")|\{(?:env|file):[^}\n]+\}')


class OpenCodeCheckup(Checkup):
    title = "OpenCode"
    tested = "1.19.5"
    install = "npm install -g opencode-ai@{}"

    def elsewhere(self, scratch: str) -> dict[str, str]:
        variables = {}
        for kind, default in _FOLDERS.items():
            xdg, mise = f"XDG_{kind}_HOME", f"MISE_{kind}_DIR"
            variables[xdg] = scratch
            # A shim of mise's finds the program through the same folders.
            variables[mise] = str(self.folder(mise, self.folder(xdg, self.home / default) / "mise"))
        return variables

    def read_settings(self) -> None:
        own = self.folder("XDG_CONFIG_HOME", self.home / ".config") / "opencode"
        files = [own / name for name in ("config.json", *_NAMES)]
        if chosen := self.env.get("OPENCODE_CONFIG"):
            files.append(self.cwd / chosen)
        ignored = self.env.get("OPENCODE_DISABLE_PROJECT_CONFIG", "").lower() in ("1", "true")
        project = [] if ignored else self.folders
        folders = [*project, *(folder / ".opencode" for folder in (*project, self.home))]
        if chosen := self.env.get("OPENCODE_CONFIG_DIR"):
            folders.append(self.cwd / chosen)
        files += [folder / name for folder in folders for name in _NAMES]
        self._layers = {file: self.read(file, _parse) for file in files}

    def servers(self) -> Iterable[Server]:
        if '"mcp"' in self.env.get("OPENCODE_CONFIG_CONTENT", ""):  # it outranks every file
            return
        found: dict[str, Server] = {}
        for file, layer in self._layers.items():
            for name, settings in table(layer, "mcp").items():
                under = found[name].settings if name in found else {}
                found[name] = Server(name, under | table(settings), file)
        for name, server in found.items():
            settings = server.settings
            if settings.get("type") == "local" and settings.get("enabled", True) is True:
                command = next(iter(names(settings.get("command"))), None)
                usual = {"command": command, "env": settings.get("environment")}
                yield Server(name, settings | usual, server.file)


def _parse(text: str) -> object:
    text = _BARE_VARIABLE.sub(lambda found: found[1] or '"{}"', text)
    return commented_json(text, last_commas=True)


CHECKUP = OpenCodeCheckup
