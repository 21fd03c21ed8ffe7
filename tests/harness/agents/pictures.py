"""Images to attach, and the ones that a model was sent."""

import base64
import json
import random
import re
import struct
import zlib

_SIDE = 32
_PNG_IN_BASE64 = re.compile(r"iVBORw0KGgo[\w+/=]+")


def picture(project, name):
    """A PNG of noise that depends on its name."""

    def chunk(data):
        return struct.pack(">I", len(data) - 4) + data + struct.pack(">I", zlib.crc32(data))

    noise = random.Random(name)
    rows = b"".join(b"\0" + noise.randbytes(3 * _SIDE) for _ in range(_SIDE))
    header = struct.pack(">2I5B", _SIDE, _SIDE, 8, 2, 0, 0, 0)
    chunks = map(chunk, [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"])
    (path := project.scratch / name).write_bytes(b"\x89PNG\r\n\x1a\n" + b"".join(chunks))
    return path


def pictures_in(request):
    """The bytes of each PNG that came as an image, and not as text."""
    parts = [
        part
        for message in request.body["messages"]
        if isinstance(message.get("content"), list)
        for part in message["content"]
        if part["type"] in ("image", "image_url")
    ]
    return [base64.b64decode(data) for data in _PNG_IN_BASE64.findall(json.dumps(parts))]
