"""The keys of a layout file."""

import re
import shlex
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cockpit.core.addresses import host_and_port

MAX_PANES = 200


def _text(value: object) -> object:
    return str(value).lower() if isinstance(value, bool | int | float) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _name(value: str) -> str:
    if not re.fullmatch(r"\w[\w.-]*", value) or len(value.encode()) > 48:
        raise ValueError(f"{value!r} is no name. Use up to 48 letters, digits, _, . and -")
    return value


def _title(value: str) -> str:
    if not re.fullmatch(r"\w[\w .&+-]{0,39}", value):
        raise ValueError(f"{value!r} is no tab name. Use up to 40 letters, digits and spaces")
    return value


def _words(value: object) -> object:
    return shlex.split(value) if isinstance(value, str) else value


def _one_or_more(value: object) -> object:
    return value if isinstance(value, list) else [value]


def _seconds(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not re.fullmatch(r"(\d+(\.\d+)? ?(s|m|min|h) ?)+|[\d.]+", value):
        raise ValueError(f"{value!r} is no duration. Write seconds, or 90s, 30m, 1h30m")
    parts = re.findall(r"([\d.]+) ?([smh]?)", value)
    return sum(float(amount) * {"m": 60, "h": 3600}.get(unit, 1) for amount, unit in parts)


def _percent(value: object) -> object:
    return value.removesuffix("%") if isinstance(value, str) else value


def _dollars(value: object) -> object:
    return value.removeprefix("$") if isinstance(value, str) else value


def _regex(value: str) -> str:
    try:
        re.compile(value)
    except re.error as error:
        raise ValueError(f"{value!r} is no regular expression: {error}") from None
    return value


def _target(value: str) -> str:
    try:
        host_and_port(value)
    except ValueError:
        raise ValueError(
            f"{value!r} is no test target. Write a host, host:port or URL, such as localhost:8000"
        ) from None
    return value


Text = Annotated[str, BeforeValidator(_text)]
Keyword = Annotated[str, BeforeValidator(_lower)]
Name = Annotated[Text, AfterValidator(_name)]
Words = Annotated[list[Text], BeforeValidator(_words)]
Dollars = Annotated[float, BeforeValidator(_dollars), Field(ge=0, allow_inf_nan=False)]
Texts = Annotated[list[Annotated[Text, Field(min_length=1)]], BeforeValidator(_one_or_more)]
Targets = Annotated[list[Annotated[Text, AfterValidator(_target)]], BeforeValidator(_one_or_more)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0)]
Flag = Annotated[bool, BeforeValidator(_lower)]
Variables = dict[Text, Annotated[Text, BeforeValidator(lambda v: "" if v is None else v)]]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _skip_empty_keys(cls, data: object) -> object:
        return {k: v for k, v in data.items() if v is not None} if isinstance(data, dict) else data


class Model(Section):
    """Every other key is one of LiteLLM's `litellm_params`."""

    model_config = ConfigDict(extra="allow")

    model: Text
    fallback: Text | None = None


class Recipe(Section):
    """The keys that a pane has from the layout, unless it has its own."""

    check: Text | None = None
    check_timeout: Seconds | None = None
    setup: Text | None = None
    setup_files: Texts | None = None


class McpServer(Section):
    command: Words = []
    args: Words = []
    env: Variables = {}
    url: Annotated[Text, Field(pattern=r"^https?://")] | None = None
    headers: Variables = {}

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server has either a command or a url")
        return self


class Pane(Recipe):
    name: Name
    agent: Keyword | None = None
    model: Text | None = None
    count: Annotated[int, Field(ge=1, le=MAX_PANES)] | None = None
    pool: Name | None = None
    command: Words = []
    args: Words = []
    cwd: Text = "."
    env: Variables = {}
    size: Annotated[int, BeforeValidator(_percent), Field(ge=5, le=95)] | None = None
    timeout: Seconds | None = None
    restart: Annotated[Literal["never", "on-failure"], BeforeValidator(_lower)] = "never"
    budget: Dollars | None = None
    role: Texts = []
    worktree: Flag | None = None
    escalate_to: Name | None = None
    writes: Texts | None = None
    allow: Texts = []
    mcp: dict[Name, McpServer] = {}
    delegable: Flag | None = None
    prompt: Annotated[Text, AfterValidator(_regex)] | None = None
    busy: Texts = []
    limited: Texts = []
    blocked: Texts = []


class Tab(Section):
    name: Annotated[Text, AfterValidator(_title)]
    panes: Annotated[list[Pane], Field(min_length=1)]


class Proxy(Section):
    config: Text | None = None
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    url: Annotated[Text, Field(pattern=r"^https?://")] | None = None
    api_key: Text | None = None


class Layout(Recipe):
    mux: Keyword | None = None
    roles: dict[Name, Texts] = {}
    checks_at_once: Annotated[int, Field(ge=1)] = 2
    merge: Annotated[Literal["orchestrator", "human"], BeforeValidator(_lower)] = "orchestrator"
    observer: Text | None = None
    env_file: Text | None = None
    budget: Dollars | None = None
    notify: Texts = []
    test_targets: Targets | None = None
    proxy: Proxy = Proxy()
    models: dict[Name, Model] = {}
    tabs: Annotated[list[Tab], Field(min_length=1)]
