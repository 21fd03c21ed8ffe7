"""A YAML file that people write, with errors that name the line."""

import re
from pathlib import Path
from typing import NoReturn, Self, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cockpit.core.errors import BadInput, suggest
from cockpit.core.files import read_text
from cockpit.core.text import clipped
from cockpit.layout.loader import Loader, OverLimit, PlainLoader

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]

_CURES = {
    "unhashable": "Put quotes around a text that starts with {{.",
    "mapping values": "Put quotes around a text with a colon, and check the indentation.",
    "'`'": "Remove the ``` lines, or put quotes around a text that starts with `.",
    "'\\t'": "Use spaces in place of tabs.",
}


class Document:
    def __init__(self, name: str, text: str, *, yaml_1_1: bool = False) -> None:
        """`yaml_1_1` is for another program's file, which must mean what it means there."""
        self.name = name
        self._strict = not yaml_1_1
        self._lines: dict[Place, int] = {}
        try:
            loader = Loader(text) if yaml_1_1 else PlainLoader(text)
            root = loader.get_single_node()
            self._index(root, ())
            self.data = loader.construct_document(root) if root else {}
        except yaml.MarkedYAMLError as error:
            raise _located(name, *_cause(error, text)) from None
        except yaml.reader.ReaderError as error:
            problem = f"YAML allows no {chr(int(error.character))!r}. Remove it."
            raise _located(name, text.count("\n", 0, error.position) + 1, problem) from None

    @classmethod
    def read(cls, path: Path, *, yaml_1_1: bool = False) -> Self:
        return cls(str(path), read_text(path), yaml_1_1=yaml_1_1)

    def validate(self, model: type[Model]) -> Model:
        try:
            return model.model_validate(self.data)
        except ValidationError as invalid:
            # A misspelt key is also a missing one; the first says more.
            error = min(invalid.errors(), key=lambda found: found["type"] != "extra_forbidden")
        raise self._error(error["loc"], _explain(error, model))

    def fail(self, place: Place, problem: str) -> NoReturn:
        raise self._error(place, problem)

    def _error(self, place: Place, problem: str) -> BadInput:
        while place and place not in self._lines:
            place = place[:-1]
        return _located(self.name, self._lines.get(place, 1), problem)

    def _index(self, node: yaml.Node | None, place: Place) -> None:
        """Note each value's line."""
        if isinstance(node, yaml.SequenceNode):
            for number, item in enumerate(node.value):
                self._lines[*place, number] = item.start_mark.line + 1
                self._index(item, (*place, number))
        elif isinstance(node, yaml.MappingNode):
            for key, value in node.value:
                inner = (*place, key.value if isinstance(key, yaml.ScalarNode) else "?")
                first, self._lines[inner] = self._lines.get(inner), key.start_mark.line + 1
                if first and self._strict:
                    self.fail(inner, f"the key {inner[-1]} is already on line {first}. Keep one.")
                self._index(value, inner)


def _located(name: str, line: int, problem: str) -> BadInput:
    return BadInput(f"{name}:{line}: {clipped(problem, 1000)}")


def _cause(error: yaml.MarkedYAMLError, text: str) -> tuple[int, str]:
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    if isinstance(error, OverLimit):
        return line, str(error.problem)
    # YAML takes it for a letter, and stumbles a line or two later.
    if found := re.search(r"(^|:)\xa0", text, re.MULTILINE):
        return text.count("\n", 0, found.end()) + 1, "this has a no-break space. Use a plain one."
    cure = next((cure for sign, cure in _CURES.items() if sign in str(error.problem)), "")
    return line, f"this is not valid YAML: {error.problem}. {cure}".strip()


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    place = error["loc"]
    key = next((part for part in reversed(place) if isinstance(part, str)), "the file")
    match error["type"]:
        case "extra_forbidden":
            return f"unknown key {key}. {suggest(key, _keys_at(model, place))}"
        case "missing":
            return f"the key {key} is missing. Add it."
        case "model_type" | "dict_type":
            return f"{key} must hold `key: value` pairs."
    return f"{key}: {error['msg'].removeprefix('Value error, ')}."


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    for part in place[:-1]:
        if isinstance(part, str) and (field := model.model_fields.get(part)):
            kinds = (field.annotation, *getattr(field.annotation, "__args__", ()))
            models = (k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel))
            model = next(models, model)
    return list(model.model_fields)
