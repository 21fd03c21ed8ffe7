"""Branches outlast the shift, so with none open a request about them brings its own setting."""

import os

from cockpit.core.paths import Paths
from cockpit.core.records import Json


def setting_for(paths: Paths) -> Json | None:
    """The last shift's layout, and this environment. None if the supervisor has its own."""
    if paths.shift.exists() or not paths.ledger.exists():
        return None
    from cockpit.client.starting import last_plan

    return {"plan": last_plan(paths).to_json(), "env": dict(os.environ)}
