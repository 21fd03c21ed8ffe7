from tests.harness.agents.kit import Kit


class ExecKit(Kit):
    """The program is `cockpit ask`: a real command that reads a prompt and prints an answer."""

    name = "exec"
    interrupt_key = "C-c"
    asks_permission = is_billed = sees_images = resumes = keeps_conversation_after_failure = False

    def pane(self, project, model, **keys):
        markers = {"limited": "429", "blocked": "balance is too low"}
        return {
            "name": "exec",
            "agent": "exec",
            "command": "cockpit ask scripted -",
            **markers,
            **keys,
        }
