"""A layout after it has been checked and expanded: one entry for each pane that runs."""

from dataclasses import asdict, dataclass, field
from typing import Self

from cockpit.core.records import Json


@dataclass(frozen=True)
class PanePlan:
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
    role: str | None = None
    """The role's text."""
    prompt: str | None = None
    markers: dict[str, list[str]] = field(default_factory=dict)
    """Pane state -> the plain texts that show it."""


@dataclass(frozen=True)
class ProxyPlan:
    config: Json = field(default_factory=dict)
    folder: str | None = None
    """The user's own LiteLLM config, and where it is."""
    port: int | None = None
    url: str | None = None
    api_key: str | None = None
    """Of a proxy that someone else runs."""


@dataclass(frozen=True)
class Plan:
    mux: str
    panes: list[PanePlan]
    models: dict[str, Json] = field(default_factory=dict)
    keys: dict[str, str] = field(default_factory=dict)
    """Variables that only the proxy may see."""
    proxy: ProxyPlan = field(default_factory=ProxyPlan)
    budget: float | None = None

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
        panes = [PanePlan(**pane) for pane in data["panes"]]
        return cls(**{**data, "panes": panes, "proxy": ProxyPlan(**data["proxy"])})

    def differences(self, new: "Plan") -> list[str]:
        """What `new` would change, in words that hold no values: those may be keys."""
        found = [
            f"{name} changed"
            for name in ("mux", "keys", "proxy", "budget")
            if getattr(self, name) != getattr(new, name)
        ]
        found += _compare("model", self.models, new.models)
        found += _compare("pane", *({p.name: vars(p) for p in plan.panes} for plan in (self, new)))
        return found or ([] if self == new else ["the order of the panes changed"])


def _compare(noun: str, old: dict[str, Json], new: dict[str, Json]) -> list[str]:
    found = [f"{noun} {name} was removed" for name in old if name not in new]
    for name, settings in new.items():
        if (before := old.get(name)) is None:
            found.append(f"{noun} {name} was added")
        elif changed := [key for key in before | settings if before.get(key) != settings.get(key)]:
            found.append(f"{noun} {name} has a new {', '.join(changed)}")
    return found
