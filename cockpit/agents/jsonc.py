"""JSON as agents allow it in their settings: with comments, and some with a last comma."""

import json
import re

_STRING = r'("(?:\\.|[^"\\])*")'
_COMMENT = re.compile(rf"{_STRING}|//[^\n]*|/\*.*?\*/", re.DOTALL)
_LAST_COMMA = re.compile(rf"{_STRING}|,(?=\s*[}}\]])")


def commented_json(text: str, last_commas: bool = False) -> object:
    for pattern in (_COMMENT, _LAST_COMMA) if last_commas else (_COMMENT,):
        # Blanks keep an error's line and column right.
        text = pattern.sub(lambda found: found[1] or re.sub(r".", " ", found[0]), text)
    return json.loads(text) if text.strip() else {}
