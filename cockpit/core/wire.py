"""The format on every cockpit socket: one JSON object a line."""

import json
from typing import Any

Json = dict[str, Any]

MAX_LINE = 1 << 30


def encode(message: Json) -> bytes:
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def decode(line: bytes | bytearray) -> Json:
    message: Json = json.loads(line)
    return message
