"""The keys of a flow file."""

import keyword
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from cockpit.layout.schema import Flag, Name, Seconds, Section, Text, Texts, Variables

MAX_STEPS = 500
MAX_ROUNDS = 100

_OF_KIND = {
    "role": {"text", "images", "fresh", "everyone", "expect"},
    "run": {"stdin", "env", "timeout", "expect"},
    "approve": {"expect"},
    "stories": set[str](),
    "steps": set[str](),
}


def _identifier(name: str) -> str:
    if not name.isidentifier() or keyword.iskeyword(name) or name.startswith("_"):
        raise ValueError(f"{name!r} cannot be used in a text. Use letters, digits and _")
    return name


Identifier = Annotated[Text, AfterValidator(_identifier)]
Option = bool | int | float | str | None


class Stories(Section):
    plan: Text
    builder: Name = "builder"
    reviewer: Name = "reviewer"
    planner: Name = "planner"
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
    run: Text | None = None
    stdin: Text = ""
    env: Variables = {}
    timeout: Seconds = 600
    approve: Text | None = None
    stories: Stories | None = None
    steps: "dict[Identifier, Step]" = {}
    expect: Literal["list", "json", "plan"] | None = None

    needs: Texts = []
    when: Text | None = None
    each: Text | list[Text] | None = None
    repeat: Text | None = None
    until: Text | None = None
    optional: Flag = False

    @property
    def kind(self) -> str:
        return next(kind for kind in _OF_KIND if getattr(self, kind))

    @property
    def roles(self) -> list[str]:
        if stories := self.stories:
            return [stories.planner, stories.builder, stories.reviewer]
        inner = [role for step in self.steps.values() for role in step.roles]
        return [self.role] if self.role else inner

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
        if self.until and not self.repeat:
            raise ValueError("until needs repeat, which is the most rounds that it may take")
        return self


class Flow(Section):
    about: Text = ""
    options: dict[Identifier, Option] = {}
    stand_ins: dict[Name, Texts] = {}
    steps: Annotated[dict[Identifier, Step], Field(min_length=1)]
    result: Text | None = None

    @property
    def roles(self) -> list[str]:
        return list(dict.fromkeys(role for step in self.steps.values() for role in step.roles))
