"""Puts an agent's tool call to the gate.

    GATE before [cwd=KEY] [path=KEY]... [patch=KEY]...    ahead of an edit
    GATE fetch url=KEY...                                 ahead of a fetch
    GATE shell-begins call=KEY command=KEY                ahead of a shell command
    GATE shell-ended call=KEY                             after it, also if it failed

GATE is `Seat.gate`. Standard input is a JSON object, and each KEY is a dotted way into it:

    path    a path or a list of them. If no `path` key leads to one, the edit is denied.
    patch   a text, or a list of them, that may hold an apply_patch. It may be absent.
    cwd     where relative paths start; by default, where the hook runs. Several are joined.
    url     a text that holds the URLs. If none does, a confined agent's fetch is denied.
    command a line of sh.
    call    any value that is the same before and after one call, and tells it from others.

Exit 0 is silent. Exit 2 has a message for the agent on standard error: a denial, or after a shell
command what has changed in the user's checkout. Agents go ahead when a hook fails in any other
way, so run it as `GATE ... || exit 2`.

The supervisor is asked first, since it has the gate's code loaded. Failing that, the hook loads it.
"""

import _socket  # `socket` takes longer to load than all the rest of this
import os
import sys

_GREETING_SECONDS = 0.5
_ANSWER_SECONDS = 10
_STOP = 2


def _ask(address: str, question: list[str], payload: bytes) -> str | None:
    """None if the supervisor is dead, stopped or too busy."""
    desk, answer = _socket.socket(_socket.AF_UNIX), b""
    try:
        # Anyone can make a folder in /tmp.
        if os.lstat(os.path.dirname(os.path.dirname(address))).st_uid != os.getuid():
            return None
        desk.settimeout(_GREETING_SECONDS)
        desk.connect(address)
        desk.recv(1)  # or one that wakes later would decide, and report, a second time
        desk.settimeout(_ANSWER_SECONDS)
        desk.sendall(b"\0".join([*map(os.fsencode, question), payload]))
        desk.shutdown(_socket.SHUT_WR)
        while more := desk.recv(65536):
            answer += more
    except OSError:
        return None
    finally:
        desk.close()
    return answer[:-1].decode() if answer.endswith(b"\0") else None


def main(address: str, *words: str) -> int:
    question = [os.getcwd(), os.path.expanduser("~"), *words]
    payload = sys.stdin.buffer.read()
    if (message := _ask(address, question, payload)) is None:
        # It is run by its path and without `site`, to start sooner.
        sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
        from cockpit.gate.decisions import decide

        message = decide(question, payload, os.environ)
    if message:
        print(message, file=sys.stderr)
    return _STOP if message else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
