from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit


def edit(path, text):
    """A reply in aider's `whole` format."""
    return f"{path}\n```\n{text}```\n"


class AiderKit(Kit):
    name = "aider"
    interrupt_key = "C-c"
    refuse_keys = ("n", "Enter")
    approve_keys = ("y", "Enter")
    keeps_conversation_after_failure = False

    def is_aside(self, request):
        return "summarize" in request.messages[0][1].lower()[:200]

    def needs_approval(self, project):
        return Reply(edit("../approved.txt", "yes\n")), project.scratch / "approved.txt"
