"""The keys of a flow file."""

import keyword
from collections.abc import Iterable, Iterator, Set
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cockpit.core.errors import BadInput
from cockpit.core.records import Json
from cockpit.core.text import headline
from cockpit.flows.templates import Scope, evaluate
from cockpit.layout.schema import Flag, Name, Seconds, Section, Text, Texts, Variables

MAX_STEPS = 500
MAX_ROUNDS = 100

_READING = {"expect", "shape", "objection"}
_OF_KIND: dict[str, Set[str]] = {
    "role": {"text", "images", "fresh", "everyone", "writes", "check", "env", *_READING},
    "run": {"stdin", "env", "timeout", "writes", *_READING},
    "approve": {"expect"},
    "ask": frozenset[str](),
    "value": {"expect"},
    "stories": frozenset[str](),
    "steps": frozenset[str](),
    "flow": {"goal", "set"},
}
OFF = "false"


def _identifier(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        raise ValueError(f"{name!r} cannot be used in a text. Use letters, digits and _")
    return name


Identifier = Annotated[Text, AfterValidator(_identifier)]
Option = bool | int | float | str | list[Text] | None
"""A list is the choices, and its first the default."""


class Stories(Section):
    plan: Text
    builder: Name = "builder"
    reviewer: Name = "reviewer"
    planner: Name = "planner"
    specialities: Texts = []
    never: Texts = []
    build: Text
    review: Text
    replan: Text
    stagger: Text = "0"


class Step(Section):
    role: Name | None = None
    text: Text | None = None
    images: Texts = []
    fresh: Flag = False
    everyone: Flag = False
    check: bool | str = True
    writes: Texts | None = None
    run: Text | None = None
    stdin: Text = ""
    env: dict[Identifier, Text] = {}
    timeout: Seconds | None = None
    approve: Text | None = None
    ask: Text | None = None
    value: Text | None = None
    stories: Stories | None = None
    steps: "dict[Identifier, Step]" = {}
    flow: "str | Flow | None" = None
    """A name, until it is loaded."""
    goal: Text = "{{ goal }}"
    set: Variables = {}

    expect: Literal["list", "json", "plan", "review"] | None = None
    shape: Json | None = None
    objection: Text = ""

    needs: Texts = []
    when: Text | None = None
    each: Text | list[Text] | None = None
    most: Annotated[int, Field(ge=1, le=MAX_STEPS)] | None = None
    repeat: Text | None = None
    until: Text | None = None
    optional: Flag = False

    @property
    def kind(self) -> str:
        return next(kind for kind in _OF_KIND if getattr(self, kind))

    @property
    def is_off(self) -> bool:
        return self.when == OFF

    @property
    def inner(self) -> "dict[str, Step]":
        return self.flow.steps if isinstance(self.flow, Flow) else self.steps

    @property
    def roles(self) -> list[str]:
        if stories := self.stories:
            return [stories.planner, stories.builder, stories.reviewer]
        return [self.role] if self.role else []

    def items(self, scope: Scope) -> list[object]:
        items = evaluate(self.each, scope) if isinstance(self.each, str) else self.each
        if isinstance(items, str | None):
            return [line for line in (items or "").split("\n") if line.strip()]
        if not isinstance(items, Iterable):
            raise BadInput(f"`each` is no list, but {headline(repr(items))}")
        return list(items)

    def rounds(self, scope: Scope) -> int:
        most = evaluate(self.repeat or "", scope)
        if not isinstance(most, int) or not 1 <= most <= MAX_ROUNDS:
            given = headline(repr(most))
            raise BadInput(f"`repeat` must be a number from 1 to {MAX_ROUNDS}, not {given}")
        return most

    @model_validator(mode="after")
    def _is_of_one_kind(self) -> Self:
        if sum(bool(getattr(self, kind)) for kind in _OF_KIND) != 1:
            raise ValueError(f"a step has exactly one of {', '.join(_OF_KIND)}")
        foreign = {key for keys in _OF_KIND.values() for key in keys} - _OF_KIND[self.kind]
        for key in sorted(foreign & self.model_fields_set):
            raise ValueError(f"a step with {self.kind} has no use for {key}. Remove it")
        if self.role and not self.text:
            raise ValueError("a step with a role needs a text")
        if self.each is not None and self.repeat:
            raise ValueError("a step has each or repeat. For both, nest it in `steps`")
        if self.most and self.each is None:
            raise ValueError("most is the most items of each. Add that, or remove it")
        if self.role and self.env and not isinstance(self.check, str):
            raise ValueError("a task's env is for its own check. Add that, or remove it")
        if self.until and not self.repeat:
            raise ValueError("until needs repeat, which is the most rounds that it may take")
        return self


class Flow(Section):
    about: Text = ""
    options: dict[Identifier, Option] = {}
    data: dict[Identifier, Any] = {}
    stand_ins: dict[Name, Texts] = {}
    branch: Flag = False
    steps: Annotated[dict[Identifier, Step], Field(min_length=1)]
    result: Text | None = None
    fails_with: Text = ""

    @property
    def constants(self) -> Json:
        return {**self.data, **self.options}

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(role for step, _ in self.active() for role in step.roles))

    def active(self, on_branch: bool = False) -> Iterator[tuple[Step, bool]]:
        """Each step that may run, inner ones too, and whether it works on the run's branch."""
        ahead, on_branch = list(self.steps.values()), on_branch or self.branch
        while ahead:
            if not (step := ahead.pop(0)).is_off:
                yield step, on_branch
                ahead[:0] = step.steps.values()
                if isinstance(step.flow, Flow):
                    yield from step.flow.active(on_branch)


Step.model_rebuild()
