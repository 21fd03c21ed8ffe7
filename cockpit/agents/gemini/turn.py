"""One turn of Gemini CLI. Its hooks tell neither errors nor Esc, so the transcript is read too."""

import re
from dataclasses import dataclass
from datetime import datetime

from cockpit.agents.base import Tokens, counted
from cockpit.agents.gemini.transcript import Message, Transcript
from cockpit.agents.refusals import refusal, sentence_in
from cockpit.agents.signals import Ending, Failed, Finished, Interrupted

EVENTS = ("SessionStart", "BeforeAgent", "AfterAgent")

_NO_TEXT = "[no response text]"
_CANCELLED = re.compile(r"(Request|User) cancelled")
_SENT_BACK = "Agent execution blocked"
_API_ERROR = re.compile(r"\[API Error: (\{.*\})\]", re.DOTALL)


@dataclass
class Turn:
    session: str
    began: str
    transcript: Transcript
    response: str | None = None
    """From `AfterAgent`, which also follows an error. It has the remarks between tools too."""

    def answer(self, until: str | None = None) -> Finished | None:
        """The model's last words, if the turn ended with them."""
        last, _ = self._tail(until)
        answered = self.response not in (None, _NO_TEXT) and last and last.kind == "gemini"
        return Finished(last.text) if answered and last and last.text else None

    def mishap(self, until: str | None = None) -> Ending | None:
        _, notices = self._tail(until)
        if any(_CANCELLED.match(notice.text) for notice in notices):
            return Interrupted()
        errors = [notice.text for notice in notices if notice.kind == "error"]
        if not errors:
            return None
        # What follows an API error is advice.
        error = next((text for text in errors if "API Error" in text), errors[-1])
        body = _API_ERROR.search(error)
        return refusal((body and sentence_in(body[1])) or error, own_login=False, kind=error)

    def ending(self, until: str | None = None) -> Ending:
        """For a turn that is known to be over."""
        if known := self.answer(until) or self.mishap(until):
            return known
        last, notices = self._tail(until)
        if notices:
            return Failed(notices[-1].text)
        if self.response is None or not last or last.kind == "user":
            return Interrupted("Gemini CLI came to rest without saying how the turn ended")
        return Finished("" if self.response == _NO_TEXT else self.response)

    def tokens(self, until: str | None) -> Tokens:
        began = datetime.fromisoformat(self.began).timestamp()
        # Each sub-agent has a transcript of its own. A file's clock is coarser than the hook's.
        files = (self.transcript.path.parent / self.session).glob("*.jsonl")
        delegated = [Transcript(file) for file in files if file.stat().st_mtime > began - 1]
        messages = [m for t in (self.transcript, *delegated) for m in t.between(self.began, until)]
        return counted(sum(m.tokens_in for m in messages), sum(m.tokens_out for m in messages))

    def was_sent_back(self, until: str | None) -> bool:
        """Whether a hook of the user's refused the answer. Its reason then comes as a prompt."""
        _, notices = self._tail(until)
        return self.response is not None and any(n.text.startswith(_SENT_BACK) for n in notices)

    def _tail(self, until: str | None) -> tuple[Message | None, list[Message]]:
        """The last message to or from the model, and the notices since."""
        last, notices = None, list[Message]()
        for message in self.transcript.between(self.began, until):
            if message.kind in ("user", "gemini", "tool"):
                last, notices = message, []
            elif message.text:
                notices.append(message)
        return last, notices
