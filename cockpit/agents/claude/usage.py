"""Counts the tokens of Claude Code's turns from its transcripts."""

import asyncio
import json
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cockpit.agents.base import Tokens, counted
from cockpit.core.appendlog import AppendLog
from cockpit.core.records import Json

# Claude writes its rows ten times a second, whenever the Stop hook runs.
_FLUSH_SECONDS, _GLANCE_SECONDS = 1, 0.005
_INPUT = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")


@dataclass
class _Prompt:
    offset: int
    requests: dict[str, Json] = field(default_factory=dict)
    """By message, as each of its blocks has a row that repeats the usage."""
    last_words: str = ""


class _Transcript:
    """Only the user's rows name their prompt. The model's belong to the one above them."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.log = AppendLog(path, offset)
        self.prompts: dict[str, _Prompt] = {}
        self._current = _Prompt(offset)

    def read(self) -> dict[str, _Prompt]:
        start = self.log.offset
        for line in self.log.lines():
            if '"promptId"' in line or '"usage"' in line:
                with suppress(ValueError):
                    self._add(json.loads(line), start)
            start = self.log.offset
        return self.prompts

    def _add(self, row: Json, offset: int) -> None:
        match row:
            case {"type": "user", "promptId": str(prompt_id)}:
                self._current = self.prompts.setdefault(prompt_id, _Prompt(offset))
            case {"type": "assistant", "message": {"id": key, "usage": dict(usage)} as message}:
                self._current.requests[key] = usage
                match message.get("content"):
                    case [*_, {"text": str(text)}]:
                        self._current.last_words = text.strip()
                    case _:
                        self._current.last_words = ""


class Usage:
    def __init__(self, memory: Json) -> None:
        self._memory = memory
        """How far the transcript, and each sub-agent's, has been counted."""
        self._main: _Transcript | None = None
        self._is_kept = True

    async def of_turn(self, path: Path, prompt_ids: Sequence[str], last_words: str) -> Tokens:
        """Tokens in and out. Each turn can be asked for once, and in their order."""
        if self._memory.get("path") != str(path):
            self._memory |= {"path": str(path), "offset": 0, "since": 0}
            self._main = None
        main = self._main = self._main or _Transcript(path, self._memory["offset"])
        await asyncio.to_thread(main.read)  # a resumed conversation may be long
        if last_words and (self._is_kept or prompt_ids[-1] in main.prompts):
            await _flushed(main, prompt_ids[-1], last_words.strip())
        self._is_kept = prompt_ids[-1] in main.prompts
        delegated = [
            await asyncio.to_thread(_Transcript(file).read) for file in self._sub_agents(path)
        ]
        requests = {
            key: usage
            for prompts in (main.prompts, *delegated)
            for prompt_id in prompt_ids
            if prompt_id in prompts
            for key, usage in prompts[prompt_id].requests.items()
        }
        self._pass(main, prompt_ids[-1])
        tokens_in = sum(usage.get(kind) or 0 for usage in requests.values() for kind in _INPUT)
        tokens_out = sum(usage.get("output_tokens") or 0 for usage in requests.values())
        return counted(tokens_in, tokens_out)

    def _sub_agents(self, path: Path) -> list[Path]:
        with suppress(OSError):
            files = (path.with_suffix("") / "subagents").rglob("*.jsonl")
            return [file for file in files if file.stat().st_mtime >= self._memory["since"]]
        return []

    def _pass(self, main: _Transcript, prompt_id: str) -> None:
        """Later turns may be on record already, if nobody was there when this one ended."""
        if last := main.prompts.get(prompt_id):
            main.prompts = {k: p for k, p in main.prompts.items() if p.offset > last.offset}
            self._memory["offset"] = last.offset
            if not main.prompts:
                self._memory["since"] = time.time() - _FLUSH_SECONDS


async def _flushed(transcript: _Transcript, prompt_id: str, last_words: str) -> None:
    deadline = time.monotonic() + _FLUSH_SECONDS
    while time.monotonic() < deadline:
        prompt = transcript.read().get(prompt_id)
        if prompt and prompt.last_words and last_words.endswith(prompt.last_words):
            return
        await asyncio.sleep(_GLANCE_SECONDS)
