"""The command that an MCP client starts."""

from pathlib import Path

from cockpit.cli.parsing import command


@command
def mcp() -> None:
    """Offer the commands as tools to an MCP client, on standard input and output.

    They are send, wait, show, tasks, status, peek, cancel, retry, diff, path, merge and waive.
    Started outside a pane, it has your rights, and discard and restart too. Answers and diffs are
    cut to 30,000 characters.

    Example: claude mcp add cockpit -- cockpit mcp
    """
    from cockpit.mcp_server import serve  # takes a second, which its help must not

    serve(Path.cwd())
