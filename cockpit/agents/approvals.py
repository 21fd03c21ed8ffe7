"""Which shell commands a pane may run without asking."""

import re

from cockpit.core.plan import PanePlan

_WORDS = re.compile(r"""(?:\\.|'[^']*'|"(?:\\.|[^"\\])*"|[<>]&|&>|[^;&|\n])+""", re.DOTALL)
# Nothing that any shell takes for an operator, a substitution, an escape or a comment.
_ARGUMENTS = r"""(?: (?:[^;&|<>()$`\\'"#\r\n]|'[^'\\]*'|"[^"$`\\]*")*)?"""


def commands_in(line: str) -> list[str]:
    return [part.strip() for part in _WORDS.findall(line) if part.strip()]


def approved_lines(plan: PanePlan) -> str | None:
    """For the whole of a line: the check, an allowed command, or a chain of those.

    For agents whose own rules cannot say it. Python and JavaScript read the expression alike.
    """
    commands = [re.escape(command.strip()) + _ARGUMENTS for command in plan.allow]
    if plan.recipe.check:
        commands.append(re.escape(plan.recipe.check.strip()))
    one = f"(?:{'|'.join(commands)})(?: 2>&1)?"
    return rf"{one}(?: *(?:&&|\|\||[;|]) *{one})*" if commands else None
