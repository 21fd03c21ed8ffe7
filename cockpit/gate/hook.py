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

# `socket` and `os` are built on these, and take longer to load than all the rest of this.
import _socket
import posix
import sys

_GREETING_SECONDS = 0.5
_ANSWER_SECONDS = 10
_STOP = 2


def _ask(address: str, question: list[str], payload: bytes) -> str | None:
    """None if the supervisor is dead, stopped or too busy."""
    supervisor, answer = _socket.socket(_socket.AF_UNIX), b""
    try:
        # Anyone can make a folder in /tmp.
        if posix.lstat(address.rsplit("/", 2)[0]).st_uid != posix.getuid():
            return None
        supervisor.settimeout(_GREETING_SECONDS)
        supervisor.connect(address)
        supervisor.recv(1)  # or one that wakes later would decide, and report, a second time
        supervisor.settimeout(_ANSWER_SECONDS)
        words = "\0".join(question).encode(sys.getfilesystemencoding(), "surrogateescape")
        supervisor.sendall(words + b"\0" + payload)
        supervisor.shutdown(_socket.SHUT_WR)
        while more := supervisor.recv(65536):
            answer += more
    except OSError:
        return None
    finally:
        supervisor.close()
    return answer[:-1].decode() if answer.endswith(b"\0") else None


def _decide_alone(question: list[str], payload: bytes) -> str:
    import os

    # This file is run by its path and without `site`, to start sooner.
    sys.path.append(os.path.dirname(os.path.dirname(os.path.dirname(__file__))))
    from cockpit.gate.decisions import decide

    return decide(question, payload, os.environ)


def main(address: str, *words: str) -> int:
    home = posix.environ.get(b"HOME", b"").decode(sys.getfilesystemencoding(), "surrogateescape")
    question, payload = [posix.getcwd(), home, *words], sys.stdin.buffer.read()
    if (message := _ask(address, question, payload)) is None:
        message = _decide_alone(question, payload)
    if message:
        print(message, file=sys.stderr, flush=True)
    return _STOP if message else 0


if __name__ == "__main__":
    posix._exit(main(*sys.argv[1:]))  # Python's own way out takes another millisecond or two
