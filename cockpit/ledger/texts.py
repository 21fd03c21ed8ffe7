"""Rows hold redacted text. Where that differs, the exact text is a private file."""

import json
import os
import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cockpit.core.paths import Paths, write_private
from cockpit.core.secrets import REDACTED, Redactor
from cockpit.ledger import database

NAMES = {"branch", "onto", "base", "commit", "parent", "continues", "target", "task", "role"}
"""The fields by which things are found. They stay whole, even if a password is a word in one."""


class Texts:
    def __init__(self, paths: Paths) -> None:
        self.redact = Redactor()
        self._ledger, self._folder = paths.ledger, paths.state / "texts"

    def put_aside(self, name: str, text: str) -> str:
        """Return the text redacted, and keep it whole if that changed it."""
        text = text.encode(errors="replace").decode()  # SQLite refuses half an emoji
        redacted = self.redact(text)
        if redacted != text:
            self._keep(name, text.encode())
        return redacted

    def put_data_aside(self, name: str, data: object) -> str:
        """As JSON. Each text in it is redacted by itself, so that it stays JSON."""

        def redacted(part: object) -> object:
            if isinstance(part, dict):
                return {self.redact(key): redacted(value) for key, value in part.items()}
            if isinstance(part, list):
                return [*map(redacted, part)]
            return self.redact(part) if isinstance(part, str) else part

        whole, stored = json.dumps(data), json.dumps(redacted(data))
        if stored != whole:
            self._keep(name, whole.encode())
        return stored

    def exact(self, name: str, stored: str | None) -> str | None:
        if stored and REDACTED in stored:
            with suppress(FileNotFoundError):
                return (self._folder / name).read_bytes().decode()
        return stored

    def keep_images(self, task_id: str, images: Sequence[str]) -> None:
        for number, image in enumerate(map(Path, images), start=1):
            self._keep(f"{task_id}.images/{number:02}{image.suffix.lower()}", image.read_bytes())

    def images(self, task_id: str) -> list[str]:
        folder = f"{self._folder}/{task_id}.images"
        return sorted(map(str, Path(folder).glob("[0-9]*"))) if os.path.exists(folder) else []

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _keep(self, name: str, content: bytes) -> None:
        try:
            write_private(self._folder / name, content, durable=True)
        except OSError as error:
            raise database.explain(error, self._ledger) from error
