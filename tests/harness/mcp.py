"""`cockpit mcp`, through the SDK's own client."""

import json
from contextlib import contextmanager
from functools import partial

from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tests.harness.waiting import PATIENCE


class Tools:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client
        self.names = {tool.name for tool in portal.call(client.list_tools).tools}

    def start(self, tool, **arguments):
        return self._portal.start_task_soon(partial(self._client.call_tool, tool, arguments))

    def texts(self, tool, *, fails=False, **arguments):
        result = self.start(tool, **arguments).result(PATIENCE)
        assert result.is_error == fails, result
        return [part.text for part in result.content]

    def __call__(self, tool, **arguments):
        return json.loads(self.texts(tool, **arguments)[0])


@contextmanager
def connected(project, **env):
    arguments = ["mcp", "-C", str(project.root)]
    server = StdioServerParameters(command="cockpit", args=arguments, env=project.env | env)
    with (
        start_blocking_portal() as portal,
        portal.wrap_async_context_manager(Client(server)) as client,
    ):
        yield Tools(portal, client)
