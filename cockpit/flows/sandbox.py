"""Jinja with an allowance, so that a wrong template cannot fill the supervisor's memory.

Each value that it makes is charged by its size. What multiplies a size is charged beforehand.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence, Sized
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2 import TemplateRuntimeError, nodes, pass_context
from jinja2.compiler import CodeGenerator, Frame
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.visitor import NodeTransformer

from cockpit.core.text import MAX_EXPANDED

_ALLOWANCE = 8 * MAX_EXPANDED
_OF_A_STEP, _OF_AN_ITEM = 512, 64
_PADDING = {"center", "ljust", "rjust", "zfill", "expandtabs", "indent", "tojson", "wordwrap"}
_PADDING |= {"batch", "slice", "translate", "to_bytes", "urlize"}
_FORMATTING = {"%", "format", "format_map"}
_WIDTH = re.compile(r"(?:%(?:\(\w*\))?|:)[^\w\s]{0,3}(\d*)(?:\.(\d+))?")
_WIDTH_BY_ARGUMENT = re.compile(r"%\S{0,3}\*|:\S{0,3}\{")

_left = ContextVar("left", default=_ALLOWANCE)


def renew_allowance() -> None:
    _left.set(_ALLOWANCE)


def _charge(amount: int) -> None:
    _left.set(left := _left.get() - amount - _OF_A_STEP)
    if amount > MAX_EXPANDED or left < 0:
        raise TemplateRuntimeError("it goes over the limit of 16 MiB of text, or loops too long")


def _size(value: object) -> int:
    """About its length in print. The count stops where it is past the limit."""
    size, ahead = 0, [value]
    while ahead and size <= MAX_EXPANDED:
        match ahead.pop():
            case str() | bytes() as text:
                size += len(text)
            case int() as number:  # the work on a long one grows by the square
                size += (number.bit_length() // 8) ** 2
            case dict() | list() | tuple() as items:
                size += len(items) * _OF_AN_ITEM
                ahead += [*items, *items.values()] if isinstance(items, dict) else items
    return size


def charged(value: object) -> object:
    value = list(value) if isinstance(value, Iterator) else value
    _charge(_size(value))
    return value


def _growth(operation: str, subject: Any, given: Sequence[Any]) -> int:
    """The most that an operator, filter or method may add to what it is given."""
    numbers = sum(abs(each) for each in given if isinstance(each, int))
    match operation:
        case "*" if isinstance(subject, int) and isinstance(given[0], Sized):
            return _growth(operation, given[0], [subject])
        case "*" if isinstance(subject, Sized):
            return _size(subject) * numbers
        case "**" if isinstance(subject, int):
            return (subject.bit_length() * numbers // 8) ** 2
        case "join" if given and isinstance(subject, Sized):
            return len(subject) * len(str(given[0]))
        case "replace" if len(given) > 1:
            return str(subject).count(str(given[0])) * len(str(given[1]))
    if operation in _PADDING:
        return max(_size(subject), 1) * (numbers + sum(map(_size, given)))
    if operation in _FORMATTING and isinstance(subject, str):
        widths = [int(width or 0) for found in _WIDTH.findall(subject) for width in found]
        each_field = _size(given) + (numbers if _WIDTH_BY_ARGUMENT.search(subject) else 0)
        return sum(widths) + (subject.count("%") + subject.count("{")) * each_field
    return 0


def _metered(name: str, function: Callable[..., object]) -> Callable[..., object]:
    @wraps(function)
    def metered(*args: object, **named: object) -> object:
        subject, *given = args[hasattr(function, "jinja_pass_arg") :]
        _charge(_growth(name, subject, [*given, *named.values()]))
        return charged(function(*args, **named))

    return metered


class _Metering(NodeTransformer):
    """Puts a charge on what Jinja does with no operator, filter or call."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        match node := super().generic_visit(node):
            case nodes.Output() | nodes.Concat():
                node.nodes = [*map(self._charging, node.nodes)]
            case nodes.For():
                node.test = self._charging(node.test or nodes.Const(True))
            case (
                nodes.List()
                | nodes.Dict()
                | nodes.Tuple(ctx="load")
                | nodes.Getitem(arg=nodes.Slice())
            ):
                return self._charging(node)
        return node

    def _charging(self, node: nodes.Node) -> nodes.Expr:
        return nodes.Filter(node, "_charged", [], [], None, None, lineno=1)


class _Generator(CodeGenerator):
    def visit_Template(self, node: nodes.Template, frame: Frame | None = None) -> None:
        super().visit_Template(_Metering().visit(node).set_environment(self.environment), frame)


class Sandbox(ImmutableSandboxedEnvironment):
    code_generator_class = _Generator
    intercepted_binops = frozenset({"+", "*", "**", "%"})

    def __init__(self, filters: Mapping[str, Callable[..., object]], **settings: Any) -> None:
        super().__init__(optimized=False, **settings)
        del self.globals["lipsum"]
        self.filters = {name: _metered(name, f) for name, f in {**self.filters, **filters}.items()}
        # With the context, or Jinja would charge a constant just once, as it compiles.
        self.filters["_charged"] = pass_context(lambda _, value: charged(value))

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> object:
        if operator == "+" and isinstance(left, list) and isinstance(right, list):
            charged(min(left, right, key=len))  # a loop that collects pays for each item once
            return left + right
        _charge(_growth(operator, left, right if isinstance(right, tuple) and right else [right]))
        return charged(super().call_binop(context, operator, left, right))

    def call(self, context: Context, function: Any, /, *args: Any, **named: Any) -> object:
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        if isinstance(subject := getattr(method, "__self__", None), str | bytes | int):
            given = [*args, *(value for key, value in named.items() if not key.startswith("_"))]
            if method.__name__ == "join" and args:  # the filter has them the other way round
                subject, given = args[0], [subject]
            _charge(_growth(method.__name__, subject, given))
        return charged(super().call(context, function, *args, **named))
