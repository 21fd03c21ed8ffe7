"""The command that shows the dashboard."""

from cockpit.cli import output
from cockpit.cli.parsing import command
from cockpit.core.errors import BadInput


@command
def dash() -> int | None:
    """Watch and steer the shift: panes, tasks, spend and screens.

    Example: cockpit dash
    """
    if not output.is_interactive():
        raise BadInput("The dashboard needs a terminal. For a script: cockpit status --json")
    from cockpit.dashboard.app import Dashboard

    (dashboard := Dashboard()).run()
    return dashboard.return_code
