"""Follows aider's turns through its input history, model log and analytics events.

All three go to one file, which puts them in order. Their lines cannot be confused: input starts
with `+`, an event with `{`, and each line to or from the model with its role.
"""

import json
import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cockpit.core.records import Json

_REPLY_TO_QUESTION = re.compile(r"y|ye|yes|n|no|a|all|s|skip|d|don't", re.IGNORECASE)
_IMAGE = "USER text: Image file: "


@dataclass
class Turn:
    prompt: str
    offset: int
    """Where in the file its prompt is."""
    answer: list[str] = field(default_factory=list)
    answered: bool = False
    """Whether its last request to the model succeeded."""
    tokens: tuple[int, int] | None = None
    images: set[str] = field(default_factory=set)
    """The paths of those that the model was sent, from aider's folder."""

    def has_sent(self, image: str) -> bool:
        return any(Path(sent).parts[-2:] == Path(image).parts[-2:] for sent in self.images)


class History:
    def __init__(self) -> None:
        self.turn: Turn | None = None
        self.last_prompt = "(the same as before)"
        """An input that is the same as the one before it is not logged."""
        self._inputs: list[tuple[int, list[str]]] = []
        self._previous = ""
        self._in_response = False

    def read(self, line: str, offset: int) -> None:
        """Take the line that starts at `offset`. `turn` is replaced when a new one begins."""
        event, properties = _event(line)
        if line.startswith("+"):
            if not self._previous.startswith("+"):
                self._inputs.append((offset, []))
            self._inputs[-1][1].append(line[1:])
        elif event == "message_send_starting":
            self._request_began(offset)
        elif self.turn and event == "message_send":
            self.turn.answered = True
            sent, received = self.turn.tokens or (0, 0)
            sent += properties.get("prompt_tokens", 0)
            self.turn.tokens = sent, received + properties.get("completion_tokens", 0)
        elif self.turn and line.startswith(_IMAGE):
            self.turn.images.add(line.removeprefix(_IMAGE))
        elif self.turn and line.startswith(("TO LLM ", "LLM RESPONSE ")):
            self.turn.answer, self._in_response = [], line.startswith("LLM")
        elif self.turn and self._in_response and line.startswith("ASSISTANT "):
            self.turn.answer.append(line.removeprefix("ASSISTANT "))
        self._previous = line

    def _request_began(self, offset: int) -> None:
        inputs = [("\n".join(lines), at) for at, lines in self._inputs]
        prompts = [entry for entry in inputs if not _REPLY_TO_QUESTION.fullmatch(entry[0])]
        self._inputs = []
        if prompts or not self.turn:
            self.turn = Turn(*(prompts or inputs or [(self.last_prompt, offset)])[-1])
            self.last_prompt = self.turn.prompt
        self.turn.answer, self.turn.answered = [], False


def _event(line: str) -> tuple[str | None, Json]:
    if line.startswith("{"):
        with suppress(ValueError):
            record = json.loads(line)
            return record.get("event"), record.get("properties") or {}
    return None, {}
