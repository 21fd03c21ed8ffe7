"""What the client does around `up`: it reads the layout, and checks the set-up."""

import json
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from cockpit import doctor, processes
from cockpit.core.gaps import Gap
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import Plan
from cockpit.core.records import Json
from cockpit.layout import load_plan
from cockpit.models.ollama import Ollama


def start(
    paths: Paths,
    call_up: Callable[..., Json],
    layout: str | None,
    mux: str | None,
    offer_pull: Callable[[Ollama, str], None],
    *,
    fresh: bool,
) -> tuple[Json, list[Gap]]:
    """`fresh` says that no pane is open, so the set-up has yet to be checked."""
    if paths.choice.exists():  # an open shift goes on as it was started
        before = json.loads(paths.choice.read_bytes())
        layout, mux = layout or before["layout"], mux or before["mux"]
    plan, env = load_plan(paths.root, layout, mux), dict(os.environ)
    try:
        gaps = doctor.prepare(plan, paths, env, offer_pull) if fresh else []
        with ThreadPoolExecutor() as meanwhile:
            others = fresh and meanwhile.submit(doctor.other_gaps, plan, paths.root, env)
            started = call_up(plan=plan.to_json(), env=env)
    finally:
        if not paths.shift.exists():  # Ollama may have been started for nothing
            processes.end(processes.owned(paths))
    if others:
        gaps += others.result()
        layout = os.path.abspath(layout) if layout and os.path.isfile(layout) else layout
        write_private(paths.choice, json.dumps({"layout": layout, "mux": mux}))
    return started, gaps


def last_plan(paths: Paths) -> Plan:
    """From the layout that the last shift was started with, as that file is now."""
    chosen = next((path for path in (paths.choice, paths.last_choice) if path.exists()), None)
    layout = json.loads(chosen.read_bytes())["layout"] if chosen else None
    return load_plan(paths.root, layout, "none")
