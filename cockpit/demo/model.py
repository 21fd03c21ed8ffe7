"""A scripted model on a loopback port. It speaks OpenAI's chat API and Anthropic's messages."""

import json
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self

from cockpit.core.records import Json, new_id


@dataclass(frozen=True)
class Request:
    path: str
    headers: dict[str, str]
    body: Json

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Role and text of each message. A tool's result has the role `tool`."""
        return [(_role(m), _text(m.get("content"))) for m in self.body.get("messages", [])]

    @property
    def prompt(self) -> str:
        """All that has been said to the model since it last spoke."""
        said: list[str] = []
        for role, text in self.messages:
            said = [] if role == "assistant" else [*said, text] if role != "system" else said
        return "\n".join(said)

    @property
    def conversation(self) -> str:
        return "\n".join(text for _, text in self.messages)

    @property
    def tools(self) -> list[str]:
        return [tool.get("function", tool).get("name", "") for tool in self.body.get("tools") or []]


@dataclass(frozen=True)
class Reply:
    text: str = ""
    """The answer, or the error's message if `status` is not 200."""
    tool: str | None = None
    arguments: Json = field(default_factory=dict)
    status: int = 200
    headers: dict[str, str] = field(default_factory=dict)
    tokens_in: int = 1000
    tokens_out: int = 100


class ScriptedModel(ThreadingHTTPServer):
    """Answers each request with `script(request)`, and keeps the requests."""

    request_queue_size = 128

    def __init__(self, script: Callable[[Request], Reply]) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.script = script
        self.requests: list[Request] = []
        self.url = f"http://127.0.0.1:{self.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()


def _role(message: Json) -> str:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    return "tool" if any(p.get("type") == "tool_result" for p in parts) else str(message["role"])


def _text(content: str | list[Json] | None) -> str:
    if isinstance(content, list):
        return "\n".join(part.get("text") or _text(part.get("content")) for part in content)
    return content or ""


class _Handler(BaseHTTPRequestHandler):
    server: ScriptedModel
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with suppress(ConnectionError):  # an interrupted agent hangs up
            super().handle()

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = self.path.partition("?")[0]
        if not path.endswith(("/messages", "/chat/completions")):
            self._send_error(Reply(f"the scripted model has no {path}", status=404))
            return
        request = Request(path, {k.lower(): v for k, v in self.headers.items()}, body)
        self.server.requests.append(request)
        reply = self.server.script(request)
        anthropic = path.endswith("/messages")
        if reply.status != 200:
            self._send_error(reply)
        elif body.get("stream"):
            events = (_message_events if anthropic else _completion_events)(reply, body["model"])
            self._send(reply, "text/event-stream", "".join(events))
        else:
            whole = (_message if anthropic else _completion)(reply, body["model"])
            self._send(reply, "application/json", json.dumps(whole))

    def _send_error(self, reply: Reply) -> None:
        kinds = {400: "invalid_request", 401: "authentication", 429: "rate_limit"}
        error = {"type": kinds.get(reply.status, "api") + "_error", "message": reply.text}
        self._send(reply, "application/json", json.dumps({"type": "error", "error": error}))

    def _send(self, reply: Reply, kind: str, text: str) -> None:
        data = text.encode()
        self.send_response(reply.status)
        for name, value in {
            "Content-Type": kind,
            "Content-Length": len(data),
            **reply.headers,
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, format: str, *args: object) -> None:
        pass


def _completion(reply: Reply, model: str) -> Json:
    message: Json = {"role": "assistant", "content": reply.text}
    if reply.tool:
        function = {"name": reply.tool, "arguments": json.dumps(reply.arguments)}
        call = {"index": 0, "id": f"call_{new_id()}", "type": "function", "function": function}
        message["tool_calls"] = [call]
    ending = "tool_calls" if reply.tool else "stop"
    return {
        "id": f"chatcmpl-{new_id()}",
        "object": "chat.completion",
        "created": 0,
        "model": model,
        "choices": [{"index": 0, "message": message, "finish_reason": ending}],
        "usage": {
            "prompt_tokens": reply.tokens_in,
            "completion_tokens": reply.tokens_out,
            "total_tokens": reply.tokens_in + reply.tokens_out,
        },
    }


def _completion_events(reply: Reply, model: str) -> Iterator[str]:
    whole = _completion(reply, model)
    usage, (choice,) = whole.pop("usage"), whole.pop("choices")
    for part in (
        {"choices": [{"index": 0, "delta": choice["message"], "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        {"choices": [], "usage": usage},
    ):
        yield f"data: {json.dumps({**whole, 'object': 'chat.completion.chunk', **part})}\n\n"
    yield "data: [DONE]\n\n"


def _message(reply: Reply, model: str) -> Json:
    content: list[Json] = [{"type": "text", "text": reply.text}] if reply.text else []
    if reply.tool:
        use = {"id": f"toolu_{new_id()}", "name": reply.tool, "input": reply.arguments}
        content.append({"type": "tool_use", **use})
    return {
        "id": f"msg_{new_id()}",
        "type": "message",
        "role": "assistant",
        "model": model,
        "content": content,
        "stop_reason": "tool_use" if reply.tool else "end_turn",
        "usage": {"input_tokens": reply.tokens_in, "output_tokens": reply.tokens_out},
    }


def _message_events(reply: Reply, model: str) -> Iterator[str]:
    def event(kind: str, **fields: object) -> str:
        return f"event: {kind}\ndata: {json.dumps({'type': kind, **fields})}\n\n"

    whole = _message(reply, model)
    yield event("message_start", message=whole | {"content": [], "stop_reason": None})
    for index, block in enumerate(whole["content"]):
        if block["type"] == "text":
            empty, delta = {"text": ""}, {"type": "text_delta", "text": block["text"]}
            yield event("content_block_start", index=index, content_block=block | empty)
        else:
            delta = {"type": "input_json_delta", "partial_json": json.dumps(block["input"])}
            yield event("content_block_start", index=index, content_block=block | {"input": {}})
        yield event("content_block_delta", index=index, delta=delta)
        yield event("content_block_stop", index=index)
    yield event("message_delta", delta={"stop_reason": whole["stop_reason"]}, usage=whole["usage"])
    yield event("message_stop")
