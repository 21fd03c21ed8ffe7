"""Reads data out of an answer. Each reader raises `ValueError` with what is wrong."""

import json
import re
from collections.abc import Callable
from contextlib import suppress

from cockpit.core.claim import read_claim
from cockpit.flows.plan import read_plan

Reader = Callable[[str], object]

_FENCED = re.compile(r"^ *(`{3,})\w*\n(.*?)^ *\1", re.DOTALL | re.MULTILINE)
_OPENING = re.compile(r"^ *(?=[\[{])", re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)]) +(.+)", re.MULTILINE)


def read_json(answer: str) -> object:
    """The last fenced block that is JSON, or else the first JSON that starts a line."""
    blocks = [block[2].strip() for block in _FENCED.finditer(answer)][::-1]
    bare = [answer[opening.end() :]] if (opening := _OPENING.search(answer)) else []
    first_error = None
    for candidate in [block for block in blocks if block[:1] in ("[", "{")] or bare:
        try:
            return json.JSONDecoder().raw_decode(candidate)[0]
        except (ValueError, RecursionError) as error:
            first_error = first_error or error
    raise ValueError(f"its JSON is broken: {first_error}" if first_error else "it holds no JSON")


def read_list(answer: str) -> object:
    """A JSON list, or the items of a Markdown one."""
    with suppress(ValueError):
        if isinstance(items := read_json(answer), list):
            return items
    if not (items := _BULLET.findall(answer)):
        raise ValueError("it holds no list: give a JSON list, or lines that start with a dash")
    return items


def read_review(answer: str) -> object:
    if (approves := read_claim(answer).approves) is None:
        raise ValueError("it has no line `Review: approve` or `Review: changes needed`")
    return {"approves": approves, "text": answer}


READERS: dict[str, Reader] = {
    "json": read_json,
    "list": read_list,
    "plan": lambda answer: read_plan(read_json(answer)),
}
