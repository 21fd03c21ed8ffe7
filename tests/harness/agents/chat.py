from tests.harness.agents.kit import Kit


class ChatKit(Kit):
    name = "chat"
    interrupt_key = "C-c"
    asks_permission = False

    def pane(self, project, model, **keys):
        return {"name": "chat", "agent": "chat", "model": "scripted", **keys}
