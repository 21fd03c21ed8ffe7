"""What a client can ask for. Importing a module here adds its operations to the socket."""

from cockpit.supervisor.operations import (
    branches,
    events,
    models,
    observer,
    panes,
    runs,
    shift,
    tasks,
)
from cockpit.supervisor.operations.request import OPERATIONS, Request

__all__ = [
    "OPERATIONS",
    "Request",
    "branches",
    "events",
    "models",
    "observer",
    "panes",
    "runs",
    "shift",
    "tasks",
]
