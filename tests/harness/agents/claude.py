import json

from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit


class ClaudeKit(Kit):
    name = "claude"

    def prepare(self, project, trusted=True):
        trust = {str(project.root): {"hasTrustDialogAccepted": trusted}}
        state = {"hasCompletedOnboarding": True, "projects": trust}
        (project.home / ".claude.json").write_text(json.dumps(state))
        project.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
        project.env["CLAUDE_CODE_TMPDIR"] = str(project.scratch)

    def own_login(self, project, model, **keys):
        """Straight to the scripted model, which is also quicker than waiting for a proxy."""
        env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_AUTH_TOKEN": "own-login"}
        env["CLAUDE_CODE_MAX_RETRIES"] = "0"
        return self.pane(project, model, **keys) | {"model": None, "env": env | keys.get("env", {})}

    def instruct(self, project):
        (project.home / ".claude").mkdir(exist_ok=True)
        (project.home / ".claude/CLAUDE.md").write_text(self.OWN_INSTRUCTIONS)

    def writes(self, path, text):
        return Reply(tool="Write", arguments={"file_path": str(path), "content": text})

    def fetches(self, url):
        return Reply(tool="WebFetch", arguments={"url": url, "prompt": "Read it"})

    def runs(self, command):
        return Reply(tool="Bash", arguments={"command": command})
