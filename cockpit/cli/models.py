"""Commands about models."""

import click

from cockpit.cli import options, output
from cockpit.client import Client
from cockpit.core.errors import ExitCode
from cockpit.core.text import span


@click.command()
@options.directory
@options.as_json
def health(as_json: bool) -> int:
    """Send one small, real request to each model.

    Example: cockpit health
    """
    with Client() as client, output.working("Asking each model"):
        found = client.health()
    if as_json:
        output.print_json(found)
    elif not found["models"]:
        output.print_text("The layout has no models: each agent uses its own login.")
    else:
        output.print_table(
            ["model", "state", "took", "error"],
            [
                [
                    m["name"],
                    "healthy" if m["healthy"] else "unhealthy",
                    span(m["seconds"]),
                    m["error"],
                ]
                for m in found["models"]
            ],
        )
        output.print_text(
            f"\n{found['healthy_count']} healthy, {found['unhealthy_count']} unhealthy"
        )
    return ExitCode.FAILED if found["unhealthy_count"] else ExitCode.OK
