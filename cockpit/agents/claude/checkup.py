"""Where Claude Code keeps its login and its MCP servers."""

import os
import re
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from cockpit.agents.checkup import Checkup, Server, names, table

_LOGIN_VARIABLE = re.compile(
    r"ANTHROPIC_.*(KEY|TOKEN|PROFILE|FEDERATION|SOCKET|CONFIG_DIR).*|CLAUDE_SECURESTORAGE_.*"
    r"|CLAUDE_CODE_(USE_|HOST_|.*(API_KEY|OAUTH|_TOKEN_)).*"
)
_MANAGED = Path("/etc/claude-code")


class ClaudeCheckup(Checkup):
    title = "Claude Code"
    tested = "2.1.358"
    install = "npm install -g @anthropic-ai/claude-code@{}"
    log_in = "claude auth login"

    def elsewhere(self, scratch: str) -> dict[str, str]:
        return {"CLAUDE_CONFIG_DIR": scratch}

    def read_settings(self) -> None:
        self._own = self.folder("CLAUDE_CONFIG_DIR", self.home / ".claude")
        self._state_file = self.folder("CLAUDE_CONFIG_DIR", self.home) / ".claude.json"
        self._state = self.read(self._state_file)
        files = [self._own / "settings.json", self.cwd / ".claude/settings.json"]
        files += [folder / ".claude/settings.local.json" for folder in (self.root, self.cwd)]
        self._settings = [self.read(file) for file in files]
        self._variables = {k: v for each in self._settings for k, v in table(each, "env").items()}
        shared = [folder / ".mcp.json" for folder in self.folders]
        self._shared = {file: self.read(file) for file in shared}

    def is_logged_out(self) -> bool:
        profiles = self.folder("XDG_CONFIG_HOME", self.home / ".config") / "anthropic"
        variables = {**self.env, **self._variables}
        return not (
            sys.platform == "darwin"  # the keychain
            or any(map(os.path.exists, (self._own / ".credentials.json", profiles, _MANAGED)))
            or any(value and _LOGIN_VARIABLE.fullmatch(name) for name, value in variables.items())
            or any(settings.get("apiKeyHelper") for settings in self._settings)
            or self._state.get("primaryApiKey")
            or self.has_flag("--settings")
        )

    def servers(self) -> Iterable[Server]:
        if self.has_flag("--strict-mcp-config") or "PATH" in self._variables:
            return ()
        local = table(self._state, "projects", str(self.root))
        refused = [
            n for s in (local, *self._settings) for n in names(s.get("disabledMcpjsonServers"))
        ]
        found = self._scope("user", self._state, self._state_file, None)
        for file, shared in self._shared.items():
            servers = self._scope("project", shared, file, file.parent)
            found |= {name: server for name, server in servers.items() if name not in refused}
        found |= self._scope("local", local, self._state_file, self.root)
        return [s for s in found.values() if s.name not in names(local.get("disabledMcpServers"))]

    def _scope(self, scope: str, of: object, file: Path, folder: Path | None) -> dict[str, Server]:
        remove = f"claude mcp remove --scope {scope}"
        if folder:
            remove = f"cd {shlex.quote(str(folder))} && {remove}"
        return {
            name: Server(name, table(settings), file, f"{remove} {shlex.quote(name)}")
            for name, settings in table(of, "mcpServers").items()
        }


CHECKUP = ClaudeCheckup
