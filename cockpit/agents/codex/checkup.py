"""Where Codex keeps its login and its MCP servers."""

import os
import shlex
import tomllib
from collections.abc import Iterable
from pathlib import Path

from cockpit.agents.checkup import Checkup, Server, table

_LOGIN_VARIABLES = (
    "CODEX_API_KEY",
    "CODEX_ACCESS_TOKEN",
    "OPENAI_API_KEY",
    "OPENAI_FEDERATION",
    "OPENAI_IDENTITY",
)
_OTHER_SETTINGS = ("-c", "--config", "-p", "--profile")
_MANAGED = Path("/etc/codex")


class CodexCheckup(Checkup):
    title = "Codex"
    tested = "0.177.4"
    install = "npm install -g @openai/codex@{}"
    log_in = "codex login"

    def elsewhere(self, scratch: str) -> dict[str, str]:
        return {"CODEX_HOME": scratch}

    def read_settings(self) -> None:
        self._own = self.folder("CODEX_HOME", self.home / ".codex")
        folders = [self._own, *(folder / ".codex" for folder in self.folders)]
        files = [folder / "config.toml" for folder in folders]
        self._layers = {file: self.read(file, tomllib.loads) for file in files}

    def is_logged_out(self) -> bool:
        settings = {key: value for layer in self._layers.values() for key, value in layer.items()}
        return not (
            any(map(os.path.exists, (self._own / "auth.json", self._own / ".env", _MANAGED)))
            or any(value and name.startswith(_LOGIN_VARIABLES) for name, value in self.env.items())
            or settings.get("cli_auth_credentials_store", "file") != "file"
            or settings.get("model_provider", "openai") != "openai"
            or "profile" in settings
            or self.has_flag(*_OTHER_SETTINGS, "--oss", "--remote")
        )

    def servers(self) -> Iterable[Server]:
        found: dict[str, Server] = {}
        for file, layer in self._layers.items():
            for name, settings in table(layer, "mcp_servers").items():
                # Its command edits only the user's own file.
                remove = (
                    f"codex mcp remove {shlex.quote(name)}" if file.parent == self._own else None
                )
                under = found[name].settings if name in found else {}
                found[name] = Server(name, under | table(settings), file, remove)
        return [
            server
            for server in found.values()
            if server.settings.get("enabled") is not False
            and not any(f"mcp_servers.{server.name}" in argument for argument in self.args)
        ]


CHECKUP = CodexCheckup
