"""The formats of agents' settings."""

import json
import re

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def commented_json(text: str, last_commas: bool = False) -> object:
    """JSON with comments, and for some agents with a last comma."""
    for pattern in (_COMMENT, _LAST_COMMA) if last_commas else (_COMMENT,):
        # Blanks keep an error's line and column right.
        text = pattern.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)
    return json.loads(text) if text.strip() else {}


def inline_toml(value: object) -> str:
    if isinstance(value, dict):
        pairs = (f"{inline_toml(key)}={inline_toml(item)}" for key, item in value.items())
        return "{" + ",".join(pairs) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(inline_toml, value)) + "]"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", r"\u007f")
