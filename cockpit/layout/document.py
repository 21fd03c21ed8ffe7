"""A YAML file that people write, with errors that name the line."""

import re
from pathlib import Path
from typing import Any, NoReturn, Self, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from cockpit.core.errors import BadInput, suggest

MAX_BYTES = 1 << 20
_MAX_VALUES = 50_000
_MAX_DEPTH = 30

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]


class _Loader(yaml.SafeLoader):
    """Without YAML 1.1's surprises: `no` is a word, and so are `010`, `1:30` and a date."""

    yaml_implicit_resolvers: Any = {}


for _tag, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9]\d{0,30})",
    "float": r"-?(\d+\.\d*|\.\d+|\d+(?=[eE]))([eE][-+]?\d+)?",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"({_pattern})$"), None)


class Document:
    def __init__(self, name: str, text: str, *, yaml_1_1: bool = False) -> None:
        """`yaml_1_1` is for another program's file, which must mean what it means there."""
        self.name = name
        self._strict = not yaml_1_1
        self._values = 0
        self._lines: dict[Place, int] = {}
        try:
            loader = yaml.SafeLoader(text) if yaml_1_1 else _Loader(text)
            root = loader.get_single_node()
            self._index(root, ())
            self.data = loader.construct_document(root) if root else {}
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else 1
            cure = " Put quotes around a text that starts with {{." * ("unhashable" in str(error))
            problem = f"this is not valid YAML: {error.problem}.{cure}"
            raise BadInput(f"{name}:{line}: {problem}") from None
        except yaml.YAMLError as error:
            raise BadInput(f"{name} is not valid YAML: {error}") from None
        except RecursionError:
            raise BadInput(f"{name} is nested over {_MAX_DEPTH} deep. Flatten it.") from None

    @classmethod
    def read(cls, path: Path, *, yaml_1_1: bool = False) -> Self:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise BadInput(f"{path} is over the limit of 1 MiB. Shorten it.")
            return cls(str(path), path.read_text(encoding="utf-8-sig"), yaml_1_1=yaml_1_1)
        except UnicodeDecodeError:
            raise BadInput(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
        except OSError as error:
            raise BadInput(f"{path} cannot be read: {error.strerror}.") from None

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
        return BadInput(f"{self.name}:{self._lines.get(place, 1)}: {problem}")

    def _index(self, node: yaml.Node | None, place: Place) -> None:
        """Note each value's line. Aliases count in full, so a bomb of them ends here."""
        self._values += 1
        if self._values > _MAX_VALUES or len(place) > _MAX_DEPTH:
            self.fail((), f"it has over {_MAX_VALUES} values, or is nested over {_MAX_DEPTH} deep.")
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
