"""A flow's texts are Jinja templates. What is put into one is never read as a template again."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache

from jinja2 import StrictUndefined, Template, TemplateError, Undefined, meta
from jinja2.environment import TemplateExpression

from cockpit.core.errors import BadInput
from cockpit.core.secrets import Redactor
from cockpit.core.text import headline, quoted, span
from cockpit.flows.sandbox import Sandbox, charged, renew_allowance

Scope = Mapping[str, object]


def as_text(value: object) -> str:
    """Texts one after the other, named ones under their names, and other data as JSON."""
    if isinstance(value, list) and all(isinstance(item, str | None) for item in value):
        return "\n\n".join(filter(None, value))
    if isinstance(value, dict) and all(isinstance(item, str | None) for item in value.values()):
        return "\n\n".join(f"## {name}\n{text or ''}" for name, text in value.items())
    if isinstance(value, list | dict):
        return json.dumps(value, indent=2, ensure_ascii=False)
    return "" if value is None else str(value)


class _Environment(Sandbox):
    def getattr(self, obj: object, attribute: str) -> object:
        """`plan.items` is the key of that name, where there is one."""
        if isinstance(obj, dict) and attribute in obj:
            return obj[attribute]
        return super().getattr(obj, attribute)


_FILTERS: dict[str, Callable[..., str]] = {
    "quoted": lambda value, heading: quoted(heading, as_text(value)),
    "one_line": lambda value: headline(as_text(value), 300),
    "redacted": lambda value: Redactor()(as_text(value)),
    "span": span,
}
_JINJA = _Environment(
    _FILTERS, undefined=StrictUndefined, finalize=as_text, trim_blocks=True, lstrip_blocks=True
)
BUILT_IN = {*_JINJA.globals, "self", "loop", "true", "false", "none"}

# A template is a program, and its mistakes come out as Python's.
_MISTAKES = (
    *(TemplateError, SyntaxError, RecursionError, AssertionError),
    *(TypeError, ValueError, ArithmeticError, LookupError, AttributeError),
)


@contextmanager
def _explained() -> Iterator[None]:
    renew_allowance()
    try:
        yield
    except _MISTAKES as error:
        raise BadInput(f"its template is wrong: {headline(str(error), 300)}") from None


@cache
def _compiled(template: str) -> Template:
    return _JINJA.from_string(template)


@cache
def _expression(expression: str) -> TemplateExpression:
    return _JINJA.compile_expression(bare(expression), undefined_to_none=False)


def names_in(template: str) -> set[str]:
    with _explained():
        return meta.find_undeclared_variables(_JINJA.parse(template))


def render(template: str, scope: Scope) -> str:
    with _explained():
        return str(charged(_compiled(template).render(scope))).strip()


def bare(expression: str) -> str:
    """An expression may be written with or without its braces."""
    return expression.strip().removeprefix("{{").removesuffix("}}")


def braced(expression: str) -> str:
    return "{{ " + bare(expression) + " }}"


def evaluate(expression: str, scope: Scope) -> object:
    with _explained():
        value = _expression(expression)(scope)
        return str(value) if isinstance(value, Undefined) else value
