from cockpit.demo.model import Reply
from tests.harness.agents.kit import Kit


def edit(path, text):
    """A reply in aider's `whole` format."""
    return f"{path}\n```\n{text}```\n"


class AiderKit(Kit):
    name = "aider"
    starts_slowly = True
    interrupt_key = "C-c"
    refuse_keys = ("n", "Enter")
    approve_keys = ("y", "Enter")
    keeps_conversation_after_failure = False
    remembers_images = False
    has_tools = False
    has_system_prompt = False

    def own_login(self, project, model, **keys):
        """Straight to the scripted model, which is also quicker than waiting for a proxy."""
        env = {"OPENAI_API_BASE": f"{model.url}/v1", "OPENAI_API_KEY": "own-login"}
        env["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
        known = project.scratch / "model.json"
        known.write_text('{"openai/scripted": {"litellm_provider": "openai", "mode": "chat"}}')
        args = ["--model", "openai/scripted", "--model-metadata-file", str(known)]
        return self.pane(project, model, **keys) | {"model": None, "env": env, "args": args}

    def is_aside(self, request):
        return "summarize" in request.messages[0][1].lower()[:200]

    def instruct(self, project):
        (conventions := project.home / "CONVENTIONS.md").write_text(self.OWN_INSTRUCTIONS)
        (project.home / ".aider.conf.yml").write_text(f"read: {conventions}\n")

    def writes(self, path, text):
        return Reply(edit(path, text))

    def needs_approval(self, project):
        return Reply(edit("../approved.txt", "yes\n")), project.scratch / "approved.txt"
