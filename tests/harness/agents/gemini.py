import json

from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit

QUIET = {
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
    "privacy": {"usageStatisticsEnabled": False},
    "telemetry": {"enabled": False},
}


class GeminiKit(Kit):
    name = "gemini"
    starts_slowly = True
    sees_images = False
    suspend_keys = ("C-z", "C-z")
    takes_instant_enter = False
    ctrl_z_undoes = True

    def prepare(self, project, trusted=True):
        (folder := project.home / ".gemini").mkdir(exist_ok=True)
        (folder / "settings.json").write_text(json.dumps(QUIET))
        trust = {str(project.root): "TRUST_FOLDER"} if trusted else {}
        (folder / "trustedFolders.json").write_text(json.dumps(trust))

    def instruct(self, project):
        (project.home / ".gemini/GEMINI.md").write_text(self.OWN_INSTRUCTIONS)

    def writes(self, path, text):
        return Reply(tool="write_file", arguments={"file_path": str(path), "content": text})

    def fetches(self, url):
        return Reply(tool="web_fetch", arguments={"prompt": f"Read {url}"})

    def runs(self, command):
        return Reply(tool="run_shell_command", arguments={"command": command})

    def calls(self, server, tool, **arguments):
        return Reply(tool=f"mcp_{server}_{tool}", arguments=arguments)
