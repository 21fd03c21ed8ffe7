"""One streamed chat completion through a proxy."""

import base64
import codecs
import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import httpx

from cockpit.core.errors import BadInput, CockpitError, Refused
from cockpit.core.files import image_type
from cockpit.core.records import Json

CUT_OFF = "\n[cut off at the model's output limit]"

_OVER_BUDGET = 402
_SILENCE_SECONDS = 1300
"""Longer than the proxy takes to give up a model and its fallback."""


def user_message(text: str, images: Iterable[Path | str] = ()) -> Json:
    parts = [{"type": "image_url", "image_url": {"url": _data_url(Path(path))}} for path in images]
    return {"role": "user", "content": [{"type": "text", "text": text}, *parts] if parts else text}


def connect(url: str, key: str) -> httpx.Client:
    return httpx.Client(
        base_url=url,
        headers={"Authorization": f"Bearer {key}"},
        timeout=httpx.Timeout(_SILENCE_SECONDS, connect=10),
        trust_env="//127.0.0.1" not in url,
        verify=url.startswith("https"),  # loading certificates is slow
    )


@dataclass
class Completion:
    """Iterate over it for the pieces of the answer. After that it has the tokens."""

    proxy: httpx.Client
    model: str
    messages: list[Json]
    tokens: tuple[int, int] | None = None

    def __iter__(self) -> Iterator[str]:
        ending, said = None, False
        # JSON counts in UTF-16, so a piece may end in half an emoji.
        whole = codecs.getincrementaldecoder("utf-16-le")(errors="replace").decode
        for event in self._events():
            if error := event.get("error"):
                raise CockpitError(error_message(error))
            if usage := event.get("usage"):
                self.tokens = usage["prompt_tokens"], usage["completion_tokens"]
            for choice in event.get("choices", [])[:1]:
                ending = choice.get("finish_reason") or ending
                if piece := choice.get("delta", {}).get("content"):
                    said = True
                    yield whole(piece.encode("utf-16-le", "surrogatepass"))
        if half := whole(b"", final=True):
            yield half
        if ending is None:
            raise CockpitError("The answer broke off before its end. Ask again.")
        if ending == "content_filter" or not said:
            raise CockpitError(f"The model gave no whole answer (finish reason: {ending}).")
        if ending == "length":
            yield CUT_OFF

    def _events(self) -> Iterator[Json]:
        body: Json = {"model": self.model, "messages": self.messages, "stream": True}
        body["stream_options"] = {"include_usage": True}
        try:
            with self.proxy.stream("POST", "/v1/chat/completions", json=body) as response:
                if response.is_error:
                    kind = Refused if response.status_code == _OVER_BUDGET else CockpitError
                    raise kind(f"{response.status_code}: {error_message(response.read().decode())}")
                for line in response.iter_lines():
                    if line.startswith("data: {"):
                        yield json.loads(line.removeprefix("data: "))
        except (httpx.HTTPError, ValueError) as error:
            raise CockpitError(f"The proxy at {self.proxy.base_url} failed: {error!r}") from None


def error_message(error: object) -> str:
    """The sentence inside a proxy's error."""
    if isinstance(error, str) and error.startswith("{"):
        with suppress(ValueError):
            return error_message(json.loads(error))
    if isinstance(error, dict) and (inner := error.get("error") or error.get("message")):
        return error_message(inner)
    return str(error).partition("\nstack trace:")[0].strip()


def _data_url(path: Path) -> str:
    if not (kind := image_type(path)):
        raise BadInput(f"{path} is no PNG, JPEG, GIF or WebP image. Convert it.")
    return f"data:{kind};base64,{base64.b64encode(path.read_bytes()).decode()}"
