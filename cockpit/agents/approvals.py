"""Which shell commands a pane may run without asking."""

import re

from cockpit.core.plan import PanePlan

_WORDS = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&>|[^;&|\n])+""", re.DOTALL)
_REDIRECTIONS = re.compile(r"""(\s+[\d&]?[<>]+&?\s*[^\s'"<>]+)+$""")
_COMMANDS = "send wait show tasks status peek cancel retry diff path merge waive".split()  # noqa: SIM905
# Nothing that any shell takes for an operator, a substitution, an escape or a comment.
_ARGUMENTS = r"""(?: (?:[^;&|<>()$`\\'"#\r\n]|'[^'\\]*'|"[^"$`\\]*")*)?"""


def commands_in(line: str) -> list[str]:
    """The simple commands in a line, as agents compare them with their rules."""
    parts = filter(None, map(str.strip, _WORDS.findall(line)))
    return [_REDIRECTIONS.sub("", part) for part in parts]


def allowed(plan: PanePlan) -> list[str]:
    """The commands that may have any further arguments."""
    return [*plan.allow, *(f"cockpit {name}" for name in _COMMANDS if plan.role.delegates)]


def approved_lines(plan: PanePlan) -> str | None:
    """For the whole of a line: the check, an allowed command, or a chain of those.

    For agents whose own rules cannot say it. Python and JavaScript read the expression alike.
    """
    commands = [re.escape(command.strip()) + _ARGUMENTS for command in allowed(plan)]
    if plan.recipe.check:
        commands.append(re.escape(plan.recipe.check.strip()))
    one = f"(?:{'|'.join(commands)})(?: 2>&1)?"
    return rf"{one}(?: *(?:&&|\|\||[;|]) *{one})*" if commands else None
