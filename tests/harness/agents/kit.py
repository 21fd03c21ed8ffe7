from cockpit.demo.model import Reply
from tests.harness.project import require


class Kit:
    OWN_INSTRUCTIONS = "Be brief, says the user."
    name = ""
    interrupt_key = "Escape"
    suspend_keys = ("C-z",)
    clear_keys = ("C-u",)
    refuse_keys = ("Escape",)
    approve_keys = ("Enter",)
    keeps_conversation_after_failure = True
    resumes = True
    asks_permission = True
    is_billed = True
    sees_images = True
    remembers_images = True
    """Whether a task's images stay in the conversation, as its text does."""
    passes_on_limits = True
    """Whether the words of a 429, and so the time of its reset, get past the agent."""
    takes_instant_enter = True
    """Whether Enter sends a line even if it comes faster than fingers could type it."""
    ctrl_z_undoes = False
    """Whether Ctrl-Z suspends the agent only while its input box has nothing to undo."""
    starts_slowly = False
    """Whether a restart takes so long that only one test can afford it."""
    has_system_prompt = True
    """Whether its briefing goes there, and not into a message of the user's."""
    has_tools = True
    """Whether it runs commands and has MCP servers, and hooks that see what it does."""

    def pane(self, project, model, **keys):
        """Set the scratch HOME up as that of someone who has used the agent; give its entry."""
        require(self.name)
        self.prepare(project)
        model.is_aside = self.is_aside
        return {"name": self.name, "agent": self.name, "model": "scripted", **keys}

    def narrow(self):
        """A `command` that runs the agent as in a pane of 40 by 12."""
        return ["sh", "-c", f'stty cols 40 rows 12; exec {self.name} "$@"', "sh"]

    def prepare(self, project):
        """Also keeps the agent from calling home."""

    def is_aside(self, request):
        return not request.tools

    def needs_approval(self, project):
        """A reply that makes the agent ask the human, and the file that approving creates."""
        return self.runs("touch approved.txt"), project.root / "approved.txt"

    def instruct(self, project):
        """Put `OWN_INSTRUCTIONS` where the user would, for all their projects."""
        raise NotImplementedError

    def writes(self, path, text):
        """A reply that creates a file, with the agent's own tool for that."""
        raise NotImplementedError

    def runs(self, command):
        """A reply that runs a shell command, in a way that needs approval."""
        raise NotImplementedError

    def fetches(self, url):
        """A reply that fetches a page. None if it has no tool for that."""

    def calls(self, server, tool, **arguments):
        """A reply that calls a tool of an MCP server."""
        return Reply(tool=f"mcp__{server}__{tool}", arguments=arguments)
