"""A layout after it has been checked and expanded: one entry for each pane that runs."""

from dataclasses import asdict, dataclass, field
from typing import Self

from cockpit.core.records import Json


@dataclass(frozen=True)
class Role:
    """A pane's role files, joined."""

    names: list[str] = field(default_factory=list)
    text: str = ""
    delegates: bool = False
    reviews: bool = False
    writes: list[str] | None = None
    waivers: dict[str, str] = field(default_factory=dict)
    """Each reason for which it may edit past its `writes`, and what that means."""
    tools: list[str] | None = None
    """The only tools that it has, if its file lists any."""
    model: str | None = None
    """The agent's own name for a model, if its file has one."""
    tier: str | None = None
    """`routine` or `hard`: how able a model its work needs."""
    confined: bool = False
    """Whether it may address only the layout's `test_targets`."""
    redacts: list[str] = field(default_factory=list)
    """Patterns for the files that are rid of secrets before they are committed."""
    sources: list[str] = field(default_factory=list)
    """Its names and paths as the layout has them, to be read again when the pane restarts."""


@dataclass(frozen=True)
class Recipe:
    """How a checkout is prepared, and how work in it is checked."""

    check: str | None = None
    check_timeout: float = 600
    setup: str | None = None
    setup_files: list[str] = field(default_factory=list)


@dataclass
class PanePlan:
    """All parts of a supervisor share one. Only `role` and `writes` change, at a restart."""

    name: str
    tab: str
    cwd: str
    agent: str | None = None
    pool: str | None = None
    model: str | None = None
    command: list[str] = field(default_factory=list)
    args: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    size: int | None = None
    """Percent of its tab."""
    timeout: float | None = None
    restart: str = "never"
    budget: float | None = None
    prompt: str | None = None
    markers: dict[str, list[str]] = field(default_factory=dict)
    """Pane state -> the plain texts that show it."""
    role: Role = field(default_factory=Role)
    worktree: str | None = None
    """The top of its own checkout, in which `cwd` then lies."""
    recipe: Recipe = field(default_factory=Recipe)
    escalate_to: str | None = None
    writes: list[str] | None = None
    """Patterns for all that it may change. None if it is not gated."""
    writes_by_role: bool = False
    """Whether those are its role's, and not the layout's."""
    allow: list[str] = field(default_factory=list)
    """Commands that need no approval, with any further arguments."""
    mcp: dict[str, Json] = field(default_factory=dict)
    """Name -> `command`, `args` and `env`, or `url` and `headers`."""
    delegable: bool = True
    """Whether an orchestrator may send it tasks."""

    def answers_to(self, target: str | None) -> bool:
        """Whether that is its name, or its pool's."""
        return target is not None and target in (self.name, self.pool)

    @classmethod
    def from_json(cls, data: Json) -> Self:
        return cls(**{**data, "role": Role(**data["role"]), "recipe": Recipe(**data["recipe"])})


@dataclass(frozen=True)
class ProxyPlan:
    config: Json = field(default_factory=dict)
    """The user's own config for the proxy."""
    folder: str | None = None
    """Where that config's file is."""
    port: int | None = None
    url: str | None = None
    """Of a proxy that someone else runs."""
    api_key: str | None = None


@dataclass(frozen=True)
class Plan:
    mux: str
    panes: list[PanePlan]
    models: dict[str, Json] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    """Variables that only the proxy may see."""
    proxy: ProxyPlan = field(default_factory=ProxyPlan)
    budget: float | None = None
    recipe: Recipe = field(default_factory=Recipe)
    checks_at_once: int = 2
    merge: str = "orchestrator"
    """Who may merge besides the human; `human` for nobody."""
    notify: list[str] = field(default_factory=list)
    """Apprise URLs, or the variables that hold them."""
    roles: dict[str, str] = field(default_factory=dict)
    """Who plays each role of a flow."""
    observer: str | None = None
    """The pane, pool or model that writes the report's narrative."""
    test_targets: list[str] | None = None
    """The only addresses for confined work: each a host, host:port or URL."""
    rule_files: list[str] = field(default_factory=list)
    """The layout and role files that are in force."""

    @property
    def has_proxy(self) -> bool:
        return bool(self.models or self.proxy.config or self.proxy.url)

    @property
    def tabs(self) -> dict[str, list[PanePlan]]:
        tabs: dict[str, list[PanePlan]] = {}
        for pane in self.panes:
            tabs.setdefault(pane.tab, []).append(pane)
        return tabs

    def to_json(self) -> Json:
        return asdict(self)

    @classmethod
    def from_json(cls, data: Json) -> Self:
        parts: Json = {
            "panes": [PanePlan.from_json(pane) for pane in data["panes"]],
            "proxy": ProxyPlan(**data["proxy"]),
            "recipe": Recipe(**data["recipe"]),
        }
        return cls(**data | parts)

    def differences(self, new: "Plan") -> list[str]:
        """What `new` would change, in words that hold no values: those may be keys."""
        found = [
            f"{name} changed"
            for name in vars(self)
            if name not in ("panes", "models", "rule_files")
            and getattr(self, name) != getattr(new, name)
        ]
        found += _compare("model", self.models, new.models)
        found += _compare("pane", *({p.name: vars(p) for p in plan.panes} for plan in (self, new)))
        return found or ([] if self.panes == new.panes else ["the order of the panes changed"])


def _compare(noun: str, old: dict[str, Json], new: dict[str, Json]) -> list[str]:
    found = [f"{noun} {name} was removed" for name in old if name not in new]
    for name, settings in new.items():
        if (before := old.get(name)) is None:
            found.append(f"{noun} {name} was added")
        elif changed := [key for key in before | settings if before.get(key) != settings.get(key)]:
            found.append(f"{noun} {name} has a new {', '.join(changed)}")
    return found
