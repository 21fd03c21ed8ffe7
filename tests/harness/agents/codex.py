import json

from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit

QUIET = """\
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features.plugins = false
features.apps = false
"""


class CodexKit(Kit):
    name = "codex"
    passes_on_limits = False

    def prepare(self, project, trusted=True):
        trust = f'projects.{json.dumps(str(project.root))}.trust_level = "trusted"\n'
        self.settings(project).parent.mkdir(exist_ok=True)
        self.settings(project).write_text(QUIET + trust * trusted)

    def settings(self, project):
        return project.home / ".codex" / "config.toml"

    def needs_approval(self, project):
        command = {"cmd": "touch approved.txt", "justification": "May I?"}
        command["sandbox_permissions"] = "require_escalated"
        return Reply(tool="exec_command", arguments=command), project.root / "approved.txt"
