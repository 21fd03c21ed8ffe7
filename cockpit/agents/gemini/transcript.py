"""Follows Gemini CLI's record of a conversation: rows that add messages, and take them back."""

import json
from dataclasses import dataclass
from pathlib import Path

from cockpit.agents import envelope
from cockpit.core.appendlog import AppendLog
from cockpit.core.records import Json


@dataclass(frozen=True)
class Message:
    id: str
    time: str
    kind: str
    """`user`, `gemini`, `tool` for a call or its result, `error`, `warning` or `info`."""
    text: str
    tokens_in: int
    tokens_out: int


class Transcript:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._log = AppendLog(path)
        self._kept: dict[str, Message] = {}
        """What the model will be sent, and the notices in between."""
        self._recent: dict[str, Message] = {}
        """Includes what has been taken back."""

    def between(self, start: str, end: str | None) -> list[Message]:
        """All that was recorded in that time. Nothing before `start` can be asked for again."""
        self._read()
        self._recent = {key: m for key, m in self._recent.items() if m.time >= start}
        return [m for m in self._recent.values() if not end or m.time <= end]

    def has_task(self, task_id: str) -> bool:
        opening = envelope.opening(task_id)
        return any(m.kind == "user" and opening in m.text for m in self._conversation())

    def has_reply(self) -> bool:
        return any(message.kind != "user" for message in self._conversation())

    def unanswered(self) -> Message | None:
        """The last prompt, if nothing follows it. Gemini CLI joins the next one to it."""
        last = self._conversation()[-1:]
        is_prompt = last and last[0].kind == "user" and "<session_context>" not in last[0].text
        return last[0] if is_prompt else None

    def take_back(self, message: Message) -> None:
        """Only while Gemini CLI is not running."""
        with self.path.open("a") as file:
            file.write(f"\n{json.dumps({'$rewindTo': message.id})}\n")

    def _conversation(self) -> list[Message]:
        self._read()
        return [m for m in self._kept.values() if m.kind in ("user", "gemini", "tool")]

    def _read(self) -> None:
        for row in self._log.records():
            match row:
                case {"$rewindTo": first}:
                    while self._kept and self._kept.popitem()[0] != first:
                        pass
                case {"$patch": {"removeIds": list(removed)}}:
                    for key in removed:
                        self._kept.pop(key, None)
                case {"$set": {"messages": list(rows)}}:
                    self._kept = {m.id: m for m in map(_message, rows)}
                case {"id": key, "type": _}:
                    self._kept[key] = self._recent[key] = _message(row)


def _message(row: Json) -> Message:
    content = row.get("content") or ""
    parts = [{"text": content}] if isinstance(content, str) else content
    parts = [part for part in parts if isinstance(part, dict)]
    is_tool = row.get("toolCalls") or any("functionResponse" in part for part in parts)
    kind = "tool" if is_tool else row.get("type", "")
    text = "".join(part.get("text", "") for part in parts)
    tokens = row.get("tokens") or {}
    tokens_in = tokens.get("input", 0) + tokens.get("tool", 0)
    tokens_out = tokens.get("output", 0) + tokens.get("thoughts", 0)
    key, time = row.get("id", ""), row.get("timestamp", "")
    return Message(key, time, kind, text, tokens_in, tokens_out)
