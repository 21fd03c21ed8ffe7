"""The bytes behind the key names that `cockpit keys` takes."""

import re

_NAMED = {
    "enter": "\r",
    "escape": "\x1b",
    "esc": "\x1b",
    "tab": "\t",
    "btab": "\x1b[Z",
    "space": " ",
    "backspace": "\x7f",
    "bspace": "\x7f",
    "delete": "\x1b[3~",
    "up": "\x1b[A",
    "down": "\x1b[B",
    "right": "\x1b[C",
    "left": "\x1b[D",
    "home": "\x1b[H",
    "end": "\x1b[F",
    "pageup": "\x1b[5~",
    "pagedown": "\x1b[6~",
}


def key_bytes(name: str) -> str:
    """A named key such as Enter or C-c; any other word stands for itself."""
    if control := re.fullmatch(r"(?:c|ctrl)[-+]([a-z\\\]])", name, re.IGNORECASE):
        return chr(ord(control[1].upper()) & 0x1F)
    return _NAMED.get(name.lower(), name)
