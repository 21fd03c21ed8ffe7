"""The client's end of the supervisor's socket. It starts a supervisor when there is none."""

import errno
import fcntl
import os
import signal
import socket
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from cockpit import __version__
from cockpit.core import wire
from cockpit.core.detach import start_detached
from cockpit.core.errors import CockpitError, NotRunning, StartOver, error_named
from cockpit.core.paths import Paths
from cockpit.core.records import CALLER_VARIABLE

_TRIES = 8
_WITHOUT_PANES = ("down", "write_off", "diff", "path", "merge", "discard", "keep_lesson")
_NOT_TWICE = ("keys", "restart", "approve")


class Connection:
    def __init__(self, paths: Paths, tell: Callable[[str], None]) -> None:
        self.token = os.environ.get(CALLER_VARIABLE)
        self._paths = paths
        self._tell = tell
        self._socket: socket.socket | None = None
        self._has_hung_up = False

    def call(self, op: str, **arguments: object) -> Any:
        """If the supervisor dies meanwhile, the next one is asked: requests are safe to repeat."""
        sender = {"token": self.token, "version": __version__}
        request = wire.encode({"op": op, "arguments": arguments, **sender})
        if op in _NOT_TWICE:  # on an old socket, a supervisor that died long ago looks the same
            self.close()
        for _ in range(_TRIES):
            if not self._socket and not self._has_hung_up:
                self._socket = self._connect(op)
            if self._has_hung_up or not self._socket:
                self.close()
                raise CockpitError(f"`{op}` was given up.")
            try:
                return self._exchange(self._socket, request)
            except StartOver:
                # Not for its lock, which the next one may take first.
                with suppress(ConnectionError):
                    self._socket.recv(1)
                self.close()
            except ConnectionError:
                self.close()
                if op in _NOT_TWICE:
                    break
            except KeyboardInterrupt:
                self.close()  # its reply must not be taken for the next request's
                raise
        raise CockpitError(f"The supervisor ended without an answer. See {self._paths.log}")

    @contextmanager
    def preparing(self, op: str) -> Iterator[None]:
        """A supervisor starts while the request is made up, and leaves if that fails."""
        self._socket = self._socket or self._connect(op)
        try:
            yield
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None

    def hang_up(self) -> None:
        self._has_hung_up = True
        if supervisor := self._socket:
            with suppress(OSError):
                supervisor.shutdown(socket.SHUT_RDWR)

    def await_exit(self) -> None:
        """Until the supervisor, which is known to be leaving, has gone."""
        self.close()
        with (self._paths.state / "supervisor.lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)

    def _exchange(self, supervisor: socket.socket, request: bytes) -> Any:
        supervisor.sendall(request)
        with supervisor.makefile("rb") as replies:
            while (line := replies.readline()).endswith(b"\n"):
                reply = wire.decode(line)
                if "note" in reply:
                    self._tell(reply["note"])
                elif "error" in reply:
                    raise error_named(reply["kind"], reply["error"])
                else:
                    return reply["result"]
        raise ConnectionResetError

    def _connect(self, op: str) -> socket.socket:
        paths = self._paths
        paths.check_runtime()
        if supervisor := self._try_socket():
            return supervisor
        if not (
            op == "up" or paths.shift.exists() or (op in _WITHOUT_PANES and paths.ledger.exists())
        ):
            raise NotRunning(f"No cockpit is running in {paths.root}. Start one: cockpit up")
        paths.create()
        with (paths.state / "start.lock").open("a") as turn:
            fcntl.flock(turn, fcntl.LOCK_EX)
            return self._try_socket() or self._start()

    def _try_socket(self) -> socket.socket | None:
        supervisor = socket.socket(socket.AF_UNIX)
        if not (error := supervisor.connect_ex(str(self._paths.socket))):
            return supervisor
        supervisor.close()
        if error in (errno.EPERM, errno.EACCES):
            raise CockpitError(
                "A sandbox keeps this command from cockpit's socket. Use the `cockpit` tools, or "
                "run it outside the sandbox."
            )
        return None

    def _start(self) -> socket.socket:
        """The socket listens before the supervisor runs, so nobody has to poll for it."""
        paths = self._paths
        with (
            (paths.state / "supervisor.lock").open("a+") as lock,
            socket.socket(socket.AF_UNIX) as door,
        ):
            self._take_over(lock)
            paths.create()
            paths.socket.unlink(missing_ok=True)
            door.bind(str(paths.socket))
            door.listen(socket.SOMAXCONN)
            handed = door.fileno(), lock.fileno()
            command = [sys.executable, "-P", "-m", "cockpit.supervisor", paths.root, paths.home]
            supervisor = socket.socket(socket.AF_UNIX)
            supervisor.connect(str(paths.socket))
            argv = [*map(str, [*command, *handed])]
            started = start_detached(argv, _own_environment(), paths.log, handed)
            lock.truncate(0)
            lock.write(str(started.pid))
            return supervisor

    def _take_over(self, lock: TextIO) -> None:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            # The holder is on its way out, or has had its socket cleaned away and is of no use.
            lock.seek(0)
            if not self._paths.socket.exists() and (pid := lock.read()):
                with suppress(ProcessLookupError):
                    os.kill(int(pid), signal.SIGTERM)
            fcntl.flock(lock, fcntl.LOCK_EX)


def _own_environment() -> dict[str, str]:
    """What Python needs to start. The rest comes with `up`, not from whoever happens to call."""
    needed = ("PATH", "HOME", "LANG", "LC_", "PYTHON", "TZ", "LD_LIBRARY_PATH")
    env = {name: value for name, value in os.environ.items() if name.startswith(needed)}
    if CALLER_VARIABLE in os.environ:  # a pane's has its worktree's modules
        env.pop("PYTHONPATH", None)
    return env
