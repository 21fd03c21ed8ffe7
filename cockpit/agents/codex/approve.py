"""A hook that lets Codex run a command, if the line fits the expression that it is given.

Codex's own rules can only be in the user's files. It runs this by its path, without cockpit.
"""

import json
import re
import sys

if __name__ == "__main__":
    if re.fullmatch(sys.argv[1], json.load(sys.stdin.buffer)["tool_input"]["command"].strip()):
        answer = {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}
        print(json.dumps({"hookSpecificOutput": answer}))
