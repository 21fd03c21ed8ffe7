"""Where Gemini CLI keeps its MCP servers. Its panes always have a `model`, and so need no login."""

import shlex
from collections.abc import Iterable

from cockpit.agents.checkup import Checkup, Server, names, table
from cockpit.agents.formats import commented_json


class GeminiCheckup(Checkup):
    title = "Gemini CLI"
    tested = "0.72.0"
    install = "npm install -g @google/gemini-cli@{}"

    def elsewhere(self, scratch: str) -> dict[str, str]:
        # Starting a second Node, with more memory, would double the time.
        return {"GEMINI_CLI_HOME": scratch, "GEMINI_CLI_NO_RELAUNCH": "true"}

    def read_settings(self) -> None:
        self._own = self.folder("GEMINI_CLI_HOME", self.home) / ".gemini"
        files = (self._own / "settings.json", self.cwd / ".gemini/settings.json")
        self._layers = {file: self.read(file, commented_json) for file in files}
        self._switches = self.read(self._own / "mcp-server-enablement.json")

    def servers(self) -> Iterable[Server]:
        if self.has_flag("--allowed-mcp-server-names"):
            return ()
        found: dict[str, Server] = {}
        for file, layer in self._layers.items():
            for name, settings in table(layer, "mcpServers").items():
                # Its command refuses to edit a project's file until the folder is trusted.
                remove = f"gemini mcp remove --scope user {shlex.quote(name)}"
                own = file.parent == self._own
                found[name] = Server(name, table(settings), file, remove if own else None)
        return [server for server in found.values() if self._is_on(server.name)]

    def _is_on(self, name: str) -> bool:
        rules = [table(layer, "mcp") for layer in self._layers.values()]
        return table(self._switches, name.lower()).get("enabled") is not False and all(
            name in (names(rule.get("allowed")) or [name])
            and name not in names(rule.get("excluded"))
            for rule in rules
        )


CHECKUP = GeminiCheckup
