"""The command that an MCP client starts."""

from pathlib import Path

import click

from cockpit.cli import options


@click.command()
@options.directory
def mcp() -> None:
    """Offer the commands as tools to an MCP client, on standard input and output.

    Example: claude mcp add cockpit -- cockpit mcp
    """
    from cockpit.mcp_server import serve  # takes a second, which `cockpit --help` must not

    serve(Path.cwd())
