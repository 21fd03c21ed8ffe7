"""Follows Codex's turns. A hook begins one; the transcript ends it, as no hook tells of errors."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cockpit.agents import envelope
from cockpit.agents.base import Tokens, counted
from cockpit.agents.refusals import refusal, sentence_in
from cockpit.agents.signals import Ending, Finished, Interrupted, Signal
from cockpit.core.appendlog import AppendLog
from cockpit.core.records import Json

EVENTS = ("UserPromptSubmit", "Stop", "Interrupt")

_NO_ENDING = "Codex came to rest without saying how the turn ended"


@dataclass
class Turn:
    id: str
    session: str
    transcript: AppendLog | None
    ending: Ending | None = None
    """From the transcript, and final."""
    hooked: Ending | None = None
    """From a hook. The user's own Stop hook can still make the turn go on."""
    tokens: tuple[int, int] = (0, 0)


class Conversation:
    def __init__(self, *, own_login: bool) -> None:
        self.turn: Turn | None = None
        """Set while a turn that has been reported as accepted is open."""
        self.tokens: Tokens = None
        """Of the turn that was closed last, and its sub-agents."""
        self._delegated: list[Turn] = []
        self._transcript: AppendLog | None = None
        self._own_login = own_login

    def read(self, hook: Json) -> Iterator[Signal]:
        turn, event = self.turn, hook.get("hook_event_name")
        if turn and hook.get("turn_id") == turn.id:  # a prompt typed meanwhile joins the turn
            if event == "Stop":
                turn.hooked = Finished(hook.get("last_assistant_message") or "")
            elif event == "Interrupt":
                turn.hooked = Interrupted()
        elif event != "UserPromptSubmit":
            return
        elif hook.get("agent_id"):
            if turn and hook.get("transcript_path"):
                self._delegated.append(_turn(hook, AppendLog(Path(hook["transcript_path"]))))
        elif not turn or hook.get("session_id") == turn.session or self.has_ended():
            if turn:
                yield self.close()
            self.turn = _turn(hook, self._follow(hook.get("transcript_path")))
            yield envelope.receipt(hook.get("prompt", ""))

    def has_ended(self) -> bool:
        return bool(self.turn and self._ending(self.turn))

    def awaits_sub_agents(self) -> bool:
        """Whether the turn has its answer, while sub-agents that it started are still at work."""
        if not self.turn or not isinstance(self._ending(self.turn), Finished):
            return False
        return not all(map(self._ending, self._delegated))

    def close(self) -> Ending:
        assert self.turn
        ending = self._ending(self.turn) or self.turn.hooked or Interrupted(_NO_ENDING)
        if self.awaits_sub_agents():
            ending = Interrupted("its sub-agents were still at work")
        for delegated in self._delegated:
            self._ending(delegated)  # reads on
        counts = {turn.id: turn.tokens for turn in (self.turn, *self._delegated)}.values()
        self.tokens = counted(sum(n for n, _ in counts), sum(n for _, n in counts))
        self.turn, self._delegated = None, []
        return ending

    def _follow(self, path: str | None) -> AppendLog | None:
        if not self._transcript or str(self._transcript.path) != path:
            self._transcript = AppendLog(Path(path)) if path else None
        return self._transcript

    def _ending(self, turn: Turn) -> Ending | None:
        """Reads no further than this turn's end: the rest belongs to the next."""
        if turn.transcript and not turn.ending:
            for line in turn.transcript.lines():
                if turn.id in line and (ending := self._parse(line, turn)):
                    turn.ending = ending
                    break
        return turn.ending

    def _parse(self, line: str, turn: Turn) -> Ending | None:
        row = None
        with suppress(ValueError, KeyError):
            row = json.loads(line)["payload"]
        if not isinstance(row, dict) or row.get("turn_id") != turn.id:
            return None
        match row:
            case {"turn_token_usage": {"input_tokens": int(read), "output_tokens": int(written)}}:
                turn.tokens = read, written  # running totals
            case {"type": "turn_aborted"}:
                return Interrupted()
            case {"type": "task_complete", "error": dict(error)}:
                kind = str(error.get("codex_error_info") or "")
                said = error.get("message") or kind  # for a 400, the whole body of the response
                message = sentence_in(said) or said
                return refusal(message, own_login=self._own_login, kind=kind)
            case {"type": "task_complete", "last_agent_message": answer} if not row.get("error"):
                # There is none if one of the user's own hooks has turned the prompt away.
                return Finished(answer) if answer else Interrupted("Codex gave no answer")
        return None


def _turn(hook: Json, transcript: AppendLog | None) -> Turn:
    return Turn(hook.get("turn_id", ""), hook.get("session_id", ""), transcript)
