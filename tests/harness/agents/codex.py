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

    def instruct(self, project):
        with self.settings(project).open("a") as file:
            file.write(f'developer_instructions = "{self.OWN_INSTRUCTIONS}"\n')

    def writes(self, path, text):
        lines = "".join(f"+{line}\n" for line in text.splitlines())
        patch = f"*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch"
        return Reply(tool="exec_command", arguments={"cmd": f"apply_patch <<'EOF'\n{patch}\nEOF"})

    def runs(self, command):
        outside_sandbox = {"sandbox_permissions": "require_escalated", "justification": "May I?"}
        return Reply(tool="exec_command", arguments={"cmd": command, **outside_sandbox})
