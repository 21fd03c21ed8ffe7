"""Follows Claude Code's turns through its hooks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from cockpit.agents import envelope
from cockpit.agents.refusals import refusal
from cockpit.agents.signals import Ending, Failed, Finished, Interrupted, Signal
from cockpit.core.records import Json

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop", "StopFailure")

_PASTE_MARKS = re.compile(r'</?pasted_content id="\w+">')
_NOTIFICATION = "<task-notification>"


@dataclass
class Trace:
    """What finds a turn in the transcript, and what it has read."""

    transcript: str = ""
    prompt_ids: list[str] = field(default_factory=list)
    """Its own, and those with which its background jobs reported back."""
    last_words: str = ""
    files_read: list[str] = field(default_factory=list)


class Turn:
    def __init__(self, *, own_login: bool, background: list[str]) -> None:
        self.prompt_id: str | None = None
        """Set while a turn that has been reported as accepted is open."""
        self.ending: Ending | None = None
        """Not final until Claude is at rest: the user's own Stop hook can make it go on."""
        self.background = background
        self.awaited: set[str] = set()
        """Background jobs that this turn started."""
        self.trace = Trace()
        """Stays until the next turn is accepted."""
        self._own_login = own_login
        self._queued: list[str] = []

    def read(self, hook: Json) -> Iterator[Signal]:
        match hook.get("hook_event_name"):
            case "UserPromptSubmit":
                yield from self._submitted(hook, hook.get("prompt", ""))
            case "Stop" | "StopFailure":
                yield from self._stopped(hook)
            case "PreToolUse":
                self.trace.files_read.append(str(hook["tool_input"].get("file_path")))
            case "SessionStart" if hook.get("source") != "compact" and self.prompt_id is not None:
                yield self.close()

    def close(self) -> Ending:
        ending = self.ending if self.ending and not self.awaited else Interrupted()
        self.prompt_id, self.ending, self.awaited = None, None, set()
        return ending

    def _submitted(self, hook: Json, prompt: str) -> Iterator[Signal]:
        prompt_id = hook.get("prompt_id", "")
        prompt = _PASTE_MARKS.sub("", prompt).strip("\n")
        if prompt.startswith(_NOTIFICATION):
            if self.awaited:
                self.prompt_id, self.ending = prompt_id, None
                self.trace.prompt_ids.append(prompt_id)
                self.trace.last_words = ""
            return
        if prompt_id == self.prompt_id:  # typed while it works: joins the turn, or follows it
            self._queued.append(prompt)
        elif not self.awaited:
            if self.prompt_id is not None:
                yield self.close()
            self.prompt_id, self._queued = prompt_id, []
            self.trace = Trace(hook.get("transcript_path", ""), [prompt_id])
            yield envelope.receipt(prompt)

    def _stopped(self, hook: Json) -> Iterator[Signal]:
        earlier = set(self.background) - self.awaited
        self.background = [job["id"] for job in hook.get("background_tasks", [])]
        if hook.get("prompt_id", "") != self.prompt_id:
            self.awaited &= set(self.background)
            if self.awaited or not self._queued:
                return
            # No hook announces the turn that a queued prompt begins.
            yield from self._submitted(hook, "\n".join(self._queued))
        self.awaited = set(self.background) - earlier
        answer = hook.get("last_assistant_message")
        self.trace.last_words = answer or ""
        if hook["hook_event_name"] == "StopFailure":
            kind = hook.get("error", "")
            self.ending = refusal(answer or kind, own_login=self._own_login, kind=kind)
        elif answer is None:
            self.ending = Failed("Claude Code ended its turn without reporting an answer")
        else:
            self.ending = Finished(answer)
        if self._queued and not self.awaited:
            yield self.close()
