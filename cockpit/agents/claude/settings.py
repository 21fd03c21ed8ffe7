"""What Claude Code gets for one run, on top of the user's own settings."""

import re
import shlex
from contextlib import suppress
from pathlib import Path

from cockpit.agents.base import Seat
from cockpit.core.paths import write_private
from cockpit.worktrees import main_checkout

_MODE_FLAG = re.compile(r"--permission-mode|--dangerously-skip-permissions")
_MODEL_VARIABLES = [
    "ANTHROPIC_MODEL",
    "CLAUDE_CODE_SUBAGENT_MODEL",
    *(f"ANTHROPIC_DEFAULT_{tier}_MODEL" for tier in ("HAIKU", "SONNET", "OPUS", "FABLE")),
]


def config_folder(seat: Seat) -> Path:
    env = seat.env
    return Path(env.get("CLAUDE_CONFIG_DIR") or Path(env.get("HOME", "/"), ".claude"))


def mode_is_chosen(seat: Seat, command: list[str]) -> bool:
    """Left to itself Claude starts in auto mode, which would approve tools for the user."""
    if any(map(_MODE_FLAG.search, command[1:] + seat.plan.args)):
        return True
    cwd = Path(seat.plan.cwd)
    files = [config_folder(seat) / "settings.json", cwd / ".claude/settings.json"]
    # In a worktree too, it reads the local settings of the main checkout.
    files += [folder / ".claude/settings.local.json" for folder in (cwd, main_checkout(cwd))]
    for path in files:
        with suppress(OSError):
            if b'"defaultMode"' in path.read_bytes():
                return True
    return False


def routing(seat: Seat) -> dict[str, str]:
    if not (route := seat.route):
        return {}
    variables = dict.fromkeys(_MODEL_VARIABLES, route.model) | {
        "ANTHROPIC_BASE_URL": route.url,
        "ANTHROPIC_AUTH_TOKEN": route.key,
        "ANTHROPIC_API_KEY": "",
        "CLAUDE_CODE_USE_BEDROCK": "",
        "CLAUDE_CODE_USE_VERTEX": "",
        # The proxy retries too; Claude's usual ten would hide an error for minutes.
        "CLAUDE_CODE_MAX_RETRIES": "2",
    }
    return variables | {name: value for name, value in seat.plan.env.items() if name in variables}


def write_editor(seat: Seat, handover: Path) -> str:
    """An editor that hands over the waiting task if there is one, and else is the user's."""
    handover.unlink(missing_ok=True)
    users = seat.env.get("VISUAL") or seat.env.get("EDITOR") or "vi"
    waiting = shlex.quote(str(handover))
    # It appends, as the task's images are in the box by then.
    hand_over = f'cat {waiting} >>"$1" && exec rm {waiting}'
    script = f'#!/bin/sh\n[ -f {waiting} ] && {hand_over}\nexec {users} "$@"\n'
    # Claude splits the variable at spaces. The bell's folder has none.
    path = write_private(seat.bell.with_suffix(".editor"), script)
    path.chmod(0o700)
    return str(path)
