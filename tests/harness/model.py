"""The scripted model, with rules that tests add."""

import re
import threading

from cockpit.core.records import new_id
from cockpit.demo.model import Reply, ScriptedModel
from tests.harness.waiting import PATIENCE, wait_for

_TOKEN = re.compile(r"TOKEN[a-z0-9]{8}")


def token():
    """A word that marks one task. By default the model answers `answer to <token>`."""
    return f"TOKEN{new_id()}"


class Model(ScriptedModel):
    def __init__(self):
        super().__init__(self._answer)
        self.is_aside = lambda request: False
        """Whether a request is the agent's own business, such as naming the conversation."""
        self._replies = {}
        self._gates = {}

    def __exit__(self, *_):
        for gate in self._gates.values():
            gate.set()
        super().__exit__()

    def on(self, mark, *replies):
        """Give these replies in turn while `mark` is the newest token. The last one repeats."""
        self._replies[mark] = [Reply(r) if isinstance(r, str) else r for r in replies]

    def hold(self, mark):
        """Keep the reply back until the event that this returns is set."""
        return self._gates.setdefault(mark, threading.Event())

    def asked(self, mark):
        """The requests that brought `mark` as something new."""
        return [r for r in self.requests if mark in r.prompt and not self.is_aside(r)]

    def wait_until_asked(self, mark):
        return wait_for(lambda: self.asked(mark), f"the model to be asked {mark}")[0]

    def entry(self, **params):
        """For a layout's `models`."""
        prices = {"input_cost_per_token": 1e-6, "output_cost_per_token": 1e-5}
        return {"model": "openai/scripted", "api_base": f"{self.url}/v1", **prices, **params}

    def _answer(self, request):
        marks = _TOKEN.findall(request.conversation)
        if not marks or self.is_aside(request):
            return Reply("Scripted")
        mark = marks[-1]
        if gate := self._gates.get(mark):
            gate.wait(PATIENCE)
            gate.set()  # so that a test can tell that it has held on in vain
        replies = self._replies.get(mark) or [Reply(f"answer to {mark}")]
        return replies.pop(0) if len(replies) > 1 else replies[0]
