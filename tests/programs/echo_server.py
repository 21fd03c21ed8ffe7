"""An MCP server with one tool, which notes its variable SECRET in the file that it is given."""

import json
import os
import sys
from pathlib import Path

TOOL = {"name": "echo", "description": "Echoes", "inputSchema": {"type": "object"}}

Path(sys.argv[1]).write_text(os.environ["SECRET"])

for line in sys.stdin:
    request = json.loads(line)
    if request["method"] == "initialize":
        result = {"protocolVersion": request["params"]["protocolVersion"]}
        result |= {"capabilities": {"tools": {}}, "serverInfo": {"name": "echo", "version": "1"}}
        reply = {"result": result}
    elif request["method"] == "tools/list":
        reply = {"result": {"tools": [TOOL]}}
    else:
        reply = {"error": {"code": -32601, "message": "no such method"}}
    if "id" in request:
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **reply}), flush=True)
