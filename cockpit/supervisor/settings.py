"""What a shift was started with."""

import json
import secrets
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Self

from cockpit import push
from cockpit.core.gaps import refuse_if_fatal
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import Json
from cockpit.core.secrets import Redactor, secret_values
from cockpit.environment import pane_environment, shared_environment
from cockpit.models.catalog import REFERENCE, Catalog
from cockpit.models.keys import named_keys, proxy_variables, unset_keys
from cockpit.models.proxy import Access


@dataclass(frozen=True)
class Settings:
    """What a new supervisor needs to take over. It holds keys, so it is a runtime file."""

    plan: Plan
    env: dict[str, str]
    access: Access | None
    tokens: dict[str, str]
    """By which each pane is known when it calls."""

    @classmethod
    def new(cls, plan: Plan, env: dict[str, str]) -> Self:
        refuse_if_fatal(unset_keys(plan, env))
        tokens = {pane.name: secrets.token_hex(16) for pane in plan.panes if pane.agent}
        return cls(plan, env, Access.new(plan, env) if plan.has_proxy else None, tokens)

    @classmethod
    def load(cls, paths: Paths) -> Self:
        saved: Json = json.loads(paths.shift.read_bytes())
        access = saved["access"] and Access(**saved["access"])
        return cls(Plan.from_json(saved["plan"]), saved["env"], access, saved["tokens"])

    def save(self, paths: Paths) -> None:
        write_private(paths.shift, json.dumps(asdict(self)))

    def environments(self, paths: Paths) -> Callable[[PanePlan | None], dict[str, str]]:
        """Each pane's, and for None what they all share."""
        shared = shared_environment(self.plan, self.env)
        return lambda pane: (
            pane_environment(pane, shared, paths, self.tokens.get(pane.name)) if pane else shared
        )

    def redactor(self) -> Redactor:
        plan, env = self.plan, proxy_variables(self.plan, self.env)
        places: list[Mapping[str, object]] = [env, plan.keys, *(pane.env for pane in plan.panes)]
        places += [deployment.params for deployment in Catalog(plan).deployments]
        servers = [server for pane in plan.panes for server in pane.mcp.values()]
        places += [server.get("env", {}) for server in servers]
        values = filter(None, map(env.get, named_keys(plan)))
        named = [value for value in values if "://" not in value]  # an `api_base` is no secret
        named += [value for server in servers for value in server.get("headers", {}).values()]
        named += push.addresses(plan, self.env)
        own = [*(self.access.keys.values() if self.access else ()), *self.tokens.values()]
        found = (value for place in places for value in secret_values(place))
        return Redactor(each for each in (*named, *own, *found) if not each.startswith(REFERENCE))
