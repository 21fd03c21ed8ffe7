"""The environment that panes get."""

import os
import re
import shlex
import site
import sys
from collections.abc import Mapping
from pathlib import Path

from cockpit import processes, push
from cockpit.agents import SESSION_VARIABLES
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Plan
from cockpit.core.records import CALLER_VARIABLE, PANE_VARIABLE
from cockpit.core.secrets import secret_values
from cockpit.models.keys import withheld_from_panes
from cockpit.mux import MUX_VARIABLES

# These describe the terminal, or the agent, that `up` was run from.
_OF_THE_CALLER = re.compile(
    rf"COLUMNS|LINES|PWD|OLDPWD|STY|TERM_PROGRAM(_VERSION)?|{SESSION_VARIABLES}"
)
_LOOPBACK = "127.0.0.1"


def shared_environment(plan: Plan, env: Mapping[str, str]) -> dict[str, str]:
    """The user's, without the proxy's keys and the addresses for notifications."""
    file_secrets = secret_values(plan.keys)
    withheld = {*MUX_VARIABLES, processes.OWNER, PANE_VARIABLE, CALLER_VARIABLE}
    withheld |= {*withheld_from_panes(plan, env), *push.variables(plan)}
    withheld |= {name for name, value in plan.keys.items() if value in file_secrets}
    return {
        name: value
        for name, value in env.items()
        if name not in withheld and not _OF_THE_CALLER.fullmatch(name)
    }


def write_command(paths: Paths) -> Path:
    """`cockpit` for the panes: this very version, also where it is not on PATH.

    It ignores PYTHONPATH, on which a worktree has the project's modules.
    """
    home = shlex.quote(str(paths.home))
    command = shlex.join([sys.executable, "-EP", "-m", "cockpit.cli"])
    script = f'#!/bin/sh\nCOCKPIT_HOME={home} exec {command} "$@"\n'
    (path := write_private(paths.runtime / "bin" / "cockpit", script)).chmod(0o700)
    return path


def pane_environment(
    pane: PanePlan, shared: dict[str, str], paths: Paths, token: str | None
) -> dict[str, str]:
    env = shared | {"PWD": pane.cwd} | pane.env
    if pane.agent:  # what the human leaves running in their own shell is theirs
        env |= processes.owner_mark(paths) | {PANE_VARIABLE: pane.name}
        env["PATH"] = os.pathsep.join([str(paths.runtime / "bin"), env.get("PATH", os.defpath)])
    if "HOME" in pane.env and Path(__file__).is_relative_to(site.getusersitepackages()):
        env.setdefault("PYTHONUSERBASE", site.getuserbase())  # where `pip install --user` put us
    if token:
        env[CALLER_VARIABLE] = token
    if pane.model:
        direct = ",".join(filter(None, [env.get("NO_PROXY") or env.get("no_proxy"), _LOOPBACK]))
        env |= {"NO_PROXY": direct, "no_proxy": direct}
    return env
