"""The keys of a layout file. `make docs` makes the reference and the JSON Schema from them."""

import re
import shlex
import unicodedata
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from cockpit.core.addresses import host_and_port

MAX_PANES = 200
_LONGEST_COMMAND = 100_000


def _text(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) if isinstance(value, int | float) else value


def _lower(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


def _name(value: str) -> str:
    value = unicodedata.normalize("NFC", value)  # as a keyboard gives it
    if not re.fullmatch(r"\w[\w.-]*", value) or len(value.encode()) > 48:
        raise ValueError(f"{value!r} is no name. Use up to 48 letters, digits, _, . and -")
    return value


def _title(value: str) -> str:
    letters = "".join(each for each in value if unicodedata.category(each)[0] != "M")
    if not re.fullmatch(r"\w[\w .&+-]{0,39}", letters):
        raise ValueError(f"{value!r} is no tab name. Use up to 40 letters, digits and spaces")
    return value


def _words(value: object) -> object:
    if isinstance(value, str) and len(value) > _LONGEST_COMMAND:
        raise ValueError("it is over the limit of 100,000 characters. Put it in a script")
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
    except (re.error, OverflowError, RecursionError) as error:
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


ANY_CASE = BeforeValidator(_lower)
Text = Annotated[str, BeforeValidator(_text)]
Keyword = Annotated[str, ANY_CASE]
Name = Annotated[Text, AfterValidator(_name)]
Words = Annotated[list[Text], BeforeValidator(_words)]
Dollars = Annotated[float, BeforeValidator(_dollars), Field(ge=0, allow_inf_nan=False)]
Texts = Annotated[
    list[Annotated[Text, Field(min_length=1)]], Field(fail_fast=True), BeforeValidator(_one_or_more)
]
Targets = Annotated[list[Annotated[Text, AfterValidator(_target)]], BeforeValidator(_one_or_more)]
Seconds = Annotated[float, BeforeValidator(_seconds), Field(gt=0, allow_inf_nan=False)]
Flag = Annotated[bool, ANY_CASE]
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
    """LiteLLM's name for it, such as `deepseek/deepseek-flash` or `ollama_chat/qwen3:8b`."""
    fallback: Text | None = None
    """Another of `models`, which is asked when this one fails."""


class Recipe(Section):
    """The keys that a pane has from the layout, unless it has its own."""

    check: Text | None = None
    """A line of sh that must pass before a task that changed files is `complete`."""
    check_timeout: Seconds | None = None
    """How long `check` may take: seconds, or `30m`. The default is 10 minutes."""
    setup: Text | None = None
    """A line of sh that prepares a worktree. It may take 30 minutes."""
    setup_files: Texts | None = None
    """`setup` runs again when one of these changes. Globs work."""


class McpServer(Section):
    command: Words = []
    """What starts it: a list, or a string split as a shell would."""
    args: Words = []
    """Added to `command`."""
    env: Variables = {}
    """More variables for `command`."""
    url: Annotated[Text, Field(pattern=r"^https?://")] | None = None
    """Its address, in place of `command`."""
    headers: Variables = {}
    """Sent with each request to `url`. They expand `$VAR`."""

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("an MCP server has either a command or a url")
        way, others = ("url", ["args", "env"]) if self.url else ("command", ["headers"])
        if unused := [key for key in others if getattr(self, key)]:
            raise ValueError(f"an MCP server with a {way} has no use for {unused[0]}. Remove it")
        return self


class Pane(Recipe):
    name: Name
    """Up to 48 letters, digits, `_`, `.` and `-`."""
    agent: Keyword | None = None
    """Without it the pane runs your shell, or `command`, and takes no tasks."""
    model: Text | None = None
    """A name from `models`. Without it the agent uses its own login."""
    count: Annotated[int, Field(ge=1, le=MAX_PANES)] | None = None
    """`count: 4` makes `NAME-1` to `NAME-4`, and the pool `NAME`."""
    pool: Name | None = None
    """Groups any panes. A pool's task goes to the first member that is idle."""
    command: Words = []
    """Runs in place of the agent's usual program: a list, or a string split as a shell would."""
    args: Words = []
    """Added to the command line, after cockpit's own."""
    cwd: Text = "."
    """Relative to the project's root, in the pane's worktree if it has one."""
    env: Variables = {}
    """More variables. `env`, `cwd` and other paths expand `~` and `$VAR`."""
    size: Annotated[int, BeforeValidator(_percent), Field(ge=5, le=95)] | None = None
    """Percent of the tab's width. A tab with sizes, or up to three panes, is one row; others are a
    grid."""
    timeout: Seconds | None = None
    """The agent's time on each sent task, repairs included: seconds, or `30m`, `1h30m`."""
    restart: Annotated[Literal["never", "on-failure"], ANY_CASE] = "never"
    """`on-failure` starts it again after 0.5, 1, 2 and 4 s, and then gives up. A minute of steady
    running resets the count."""
    budget: Dollars | None = None
    """USD for this pane in one shift."""
    role: Texts = []
    """A shipped role's name or a Markdown file's path. A list joins them and keeps their powers."""
    worktree: Flag | None = None
    """Whether it works in a git worktree of its own, with a branch for each task."""
    escalate_to: Name | None = None
    """The pane or pool that gets what this one cannot do."""
    writes: Texts | None = None
    """All that it may change, in `.gitignore`'s syntax; `[]` is read-only. It gets a worktree."""
    allow: Texts = []
    """Commands that need no approval, with any further arguments. `check` needs none, nor do edits
    in the pane's own worktree."""
    mcp: dict[Name, McpServer] = {}
    """MCP servers for the agent, by name."""
    delegable: Flag | None = None
    """Whether an orchestrator may send it tasks. True, except for `repl` and `exec`."""
    prompt: Annotated[Text, AfterValidator(_regex)] | None = None
    """For `repl`: it is idle when this regular expression matches its line up to the cursor."""
    busy: Texts = []
    """For `repl` and `exec`: plain texts which show that it is still working."""
    limited: Texts = []
    """For `repl` and `exec`: plain texts which show a usage limit."""
    blocked: Texts = []
    """For `repl` and `exec`: plain texts which show that it needs you."""


class Tab(Section):
    name: Annotated[Text, AfterValidator(_title)]
    """Up to 40 letters, digits and spaces."""
    panes: Annotated[list[Pane], Field(min_length=1)]
    """What it shows, from left to right."""


class Proxy(Section):
    config: Text | None = None
    """A LiteLLM config of your own, which cockpit runs for the shift."""
    port: Annotated[int, Field(ge=1, le=65535)] | None = None
    """The loopback port of the proxy that cockpit runs. The default is a free one."""
    url: Annotated[Text, Field(pattern=r"^https?://")] | None = None
    """A proxy that someone else runs. Panes name its models."""
    api_key: Text | None = None
    """The key for `url`, as `os.environ/NAME`."""


class Layout(Recipe):
    mux: Keyword | None = None
    """The default is the first that is installed. `up --mux` overrides it."""
    roles: dict[Name, Texts] = {}
    """Who plays each role of a flow: `{judge: opus, voters: [aider, cheap]}`."""
    checks_at_once: Annotated[int, Field(ge=1)] = 2
    """How many checks may run at the same time."""
    merge: Annotated[Literal["orchestrator", "human"], ANY_CASE] = "orchestrator"
    """Who may merge. `human` keeps it for yourself."""
    observer: Text | None = None
    """A model or pane that writes the report's narrative."""
    env_file: Text | None = None
    """A dotenv file with keys for the proxy. Panes do not get them."""
    budget: Dollars | None = None
    """USD for one shift, for all that goes through cockpit's proxy."""
    notify: Texts = []
    """Apprise URLs that are told when you are needed, or `os.environ/NAME` for each."""
    test_targets: Targets | None = None
    """The only addresses for `confined` work, each a `host`, `host:port` or URL. This is a guard
    rail, and no sandbox."""
    proxy: Proxy = Proxy()
    """For those who have a LiteLLM config or proxy of their own."""
    models: dict[Name, Model] = {}
    """The proxy's models, by the names that panes use. With no `models` and no `proxy`, no proxy
    starts."""
    tabs: Annotated[list[Tab], Field(min_length=1)]
    """The first nine are on Alt+1 to Alt+9."""
