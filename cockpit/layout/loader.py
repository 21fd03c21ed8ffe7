"""PyYAML's loader, held to plain data of a bounded size."""

import re
from typing import Any, NoReturn, Self

import yaml

from cockpit.core.text import MAX_BYTES, headline

_MAX_VALUES = 20_000
_MAX_DEPTH = 30
_LONGEST_NUMBER = 100
_TAG = "tag:yaml.org,2002:"


class OverLimit(yaml.MarkedYAMLError):
    pass


class Fraction(float):
    """It prints as it was written, for where `3.10` is meant as a text."""

    _written: str

    def __new__(cls, written: str) -> Self:
        number = super().__new__(cls, written)
        number._written = str(written)
        return number

    def __str__(self) -> str:
        return self._written


class Loader(yaml.SafeLoader):
    """YAML 1.1. An alias counts as all that it stands for, so a bomb of them ends here."""

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._values = self._characters = self._depth = 0

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        self._event = event = self.peek_event()  # type: ignore[no-untyped-call]
        self._depth += 1
        if isinstance(event, yaml.AliasEvent) and event.anchor in self.anchors:
            self._count_all(self.anchors[event.anchor], self._depth)
        else:
            self._count(getattr(event, "value", ""), self._depth)
        node = super().compose_node(parent, index)
        self._depth -= 1
        return node

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            if node.tag in (f"{_TAG}int", f"{_TAG}float") and len(node.value) > _LONGEST_NUMBER:
                raise ValueError
            return super().construct_object(node, deep)
        except (ValueError, LookupError):
            problem = f"{headline(str(node.value))!r} is no {node.tag.removeprefix(_TAG)}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=node.start_mark) from None

    def _count_all(self, node: yaml.Node, depth: int) -> None:
        if node.end_mark is None:
            self._refuse("this alias stands inside what it names. Remove it.")
        is_text = isinstance(node, yaml.ScalarNode)
        self._count(node.value if is_text else "", depth)
        for item in [] if is_text else node.value:
            for inner in item if isinstance(node, yaml.MappingNode) else [item]:
                self._count_all(inner, depth + 1)

    def _count(self, text: str, depth: int) -> None:
        self._values += 1
        self._characters += len(text)
        if depth > _MAX_DEPTH:
            self._refuse(f"this is nested over the limit of {_MAX_DEPTH} deep. Flatten it.")
        if self._values > _MAX_VALUES:
            self._refuse(f"this is over the limit of {_MAX_VALUES:,} values. Shorten the file.")
        if self._characters > MAX_BYTES:
            self._refuse("with its aliases, this is over the limit of 1 MiB. Shorten the file.")
        if "\0" in text:
            self._refuse("no command or path can hold the character \\0. Use single quotes.")

    def _refuse(self, problem: str) -> NoReturn:
        raise OverLimit(problem=problem, problem_mark=self._event.start_mark)


# What JSON has no place for: an unquoted `api_version: 2024-02-01` stays a text.
for _kind in ("timestamp", "binary", "set", "omap", "pairs"):
    Loader.add_constructor(_TAG + _kind, Loader.yaml_constructors[f"{_TAG}str"])


class PlainLoader(Loader):
    """Without YAML 1.1's surprises: `no` is a word, and so are `010` and `1:30`."""

    yaml_implicit_resolvers: Any = {}


for _kind, _pattern in {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"-?(0|[1-9][0-9]{0,30})",
    "float": r"-?(\d{1,30}\.\d{0,30}|\.\d{1,30}|\d{1,30}(?=[eE]))([eE][-+]?\d{1,2})?",
    "merge": r"<<",
}.items():
    PlainLoader.add_implicit_resolver(_TAG + _kind, re.compile(f"({_pattern})$"), None)
PlainLoader.add_constructor(f"{_TAG}float", lambda _, node: Fraction(str(node.value)))
