"""Reads data out of an answer. Each reader raises `ValueError` with what is wrong."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from itertools import islice

from cockpit.core.claim import FENCED, read_claim
from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.core.text import headline
from cockpit.flows.plan import read_plan

Reader = Callable[[str], object]

_OPENING = re.compile(r"""^ *(?=\{\s*["}]|\[\s*([\[\]{"]|-?\d+\s*,))""", re.MULTILINE)
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)]) +(.+)", re.MULTILINE)


def read_json(answer: str) -> object:
    """The first JSON that starts a line of its prose, or else its last fenced JSON."""
    prose = FENCED.sub("", answer)
    candidates = [prose[opening.end() :] for opening in islice(_OPENING.finditer(prose), 1)]
    blocks = [block[2].strip() for block in FENCED.finditer(answer)]
    candidates += [block for block in reversed(blocks) if _OPENING.match(block)]
    problem = "it holds no JSON"
    for candidate in candidates:
        try:
            return json.JSONDecoder().raw_decode(candidate)[0]
        except (ValueError, RecursionError) as error:
            problem = f"its JSON is broken: {error}"
    raise ValueError(problem)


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


def check_shape(data: object, shape: Json) -> None:
    from jsonschema import Draft202012Validator
    from referencing import Registry

    # With a registry of its own it fetches no `$ref`.
    errors = Draft202012Validator(shape, registry=Registry()).iter_errors(data)
    if found := [f"{e.json_path}: {headline(e.message, 200)}" for e in islice(errors, 10)]:
        raise ValueError("; ".join(found))


def check_shape_itself(shape: Json) -> None:
    from jsonschema import Draft202012Validator, SchemaError

    try:
        Draft202012Validator.check_schema(shape)
    except SchemaError as error:
        raise BadInput(f"its shape is no JSON Schema: {error.message}.") from None


READERS: dict[str, Reader] = {
    "json": read_json,
    "list": read_list,
    "review": read_review,
    "plan": lambda answer: read_plan(read_json(answer)),
}
