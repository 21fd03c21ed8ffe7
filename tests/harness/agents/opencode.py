import json

from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit

_ESCAPE = "\x1b[27u"  # in the kitty protocol, where two in a row are not taken for Alt-Esc


class OpenCodeKit(Kit):
    name = "opencode"
    starts_slowly = True
    interrupt_key = _ESCAPE * 2

    def prepare(self, project):
        folder = project.home / ".config" / "opencode"
        folder.mkdir(parents=True, exist_ok=True)
        settings = {"$schema": "https://opencode.ai/config.json"}
        settings["permission"] = dict.fromkeys(("bash", "edit", "cockpit_*"), "ask")
        (folder / "opencode.json").write_text(json.dumps(settings))
        for what in ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD"):
            project.env[f"OPENCODE_DISABLE_{what}"] = "1"
        project.env["npm_config_offline"] = "true"  # it installs a package at each start
        project.env["TMPDIR"] = str(project.scratch)

    def own_login(self, project, model, **keys):
        """Straight to the scripted model, which is also quicker than waiting for a proxy."""
        options = {"baseURL": f"{model.url}/v1", "apiKey": "own-login"}
        own = {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"scripted": {}}}
        settings = {"provider": {"own": own}, "model": "own/scripted"}
        env = {"OPENCODE_CONFIG_CONTENT": json.dumps(settings)}
        return self.pane(project, model, **keys) | {"model": None, "env": env | keys.get("env", {})}

    def instruct(self, project):
        (project.home / ".config/opencode/AGENTS.md").write_text(self.OWN_INSTRUCTIONS)

    def writes(self, path, text):
        return Reply(tool="write", arguments={"filePath": str(path), "content": text})

    def fetches(self, url):
        return Reply(tool="webfetch", arguments={"url": url, "format": "text"})

    def runs(self, command):
        return Reply(tool="bash", arguments={"command": command, "description": "Run it"})

    def calls(self, server, tool, **arguments):
        return Reply(tool=f"{server}_{tool}", arguments=arguments)
