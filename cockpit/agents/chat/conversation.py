"""What has been said, and how the next answer is got and shown."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from cockpit.agents.signals import Accepted
from cockpit.core.errors import CockpitError
from cockpit.core.paths import write_private
from cockpit.core.records import Json
from cockpit.core.text import printable, span
from cockpit.models.completion import Completion, connect, user_message

_OVERFLOW = re.compile(r"context.?(length|window|size)|prompt is too long", re.IGNORECASE)


class Conversation:
    """Only an exchange that ended well is kept, so nothing that failed is sent again."""

    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "settings.json").read_bytes())
        self._folder = folder
        self._model, self._role = settings["model"], settings["role"]
        self._proxy = connect(settings["url"], settings["key"])
        self._history: list[Json] = self._load("history.json") or []

    def greet(self) -> None:
        resumed = f" Resumed after {len(self._history)} messages." if self._history else ""
        _aside(f"Chat with {self._model}.{resumed}")
        _aside("Alt+Enter: new line · Ctrl-C: stop · /clear: start over\n")

    def reply(self, asked: Accepted) -> Json:
        images = (self._load("images.json") or {}).get(asked.task, [])
        message, history = user_message(asked.prompt, images), self._history
        print()
        while True:
            try:
                return self._exchange(history, message)
            except CockpitError as error:
                if not (history and _OVERFLOW.search(str(error))):
                    click.secho(printable(str(error)), fg="red")
                    return {"error": str(error)}
            history = history[(len(history) + 2) // 4 * 2 :]
            _aside(f"Too long for {self._model}. Trying with the last {len(history)} messages.")

    def clear(self) -> None:
        self._keep([])
        _aside("The conversation starts over.")

    def _exchange(self, history: list[Json], message: Json) -> Json:
        role = [{"role": "system", "content": self._role}] if self._role else []
        completion = Completion(self._proxy, self._model, [*role, *history, message])
        began, answer = time.monotonic(), ""
        for piece in completion:
            answer += piece
            print(printable(piece), end="", flush=True)
        counted = "{} in, {} out · ".format(*completion.tokens) if completion.tokens else ""
        _aside(f"\n{counted}{span(time.monotonic() - began)}")
        self._keep([*history, message, {"role": "assistant", "content": answer}])
        return {"answer": answer, "tokens": completion.tokens}

    def _keep(self, history: list[Json]) -> None:
        self._history = history
        write_private(self._folder / "history.json", json.dumps(history))

    def _load(self, name: str) -> Any:
        with suppress(FileNotFoundError):
            return json.loads((self._folder / name).read_bytes())
        return None


def _aside(text: str) -> None:
    click.secho(text, dim=True)
