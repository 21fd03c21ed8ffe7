"""Runs the agent under a small session leader, as a shell would.

Without a leader above it, Ctrl-Z could not stop the agent, and nothing would end an agent that
ignores SIGHUP when its host is killed. The leader also keeps the terminal open until the agent is
gone: at an end of file, a program would act on the half of a line that it has read.
"""

import fcntl
import os
import signal
import socket
import termios
import threading
from contextlib import suppress
from itertools import pairwise
from typing import NoReturn

from cockpit.pane.tty import Tty

GRACE_SECONDS = 2
_CANNOT_RUN = 127
_RESET_SIGNALS = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGPIPE,
    signal.SIGXFSZ,
    signal.SIGTSTP,
    signal.SIGTTIN,
    signal.SIGTTOU,
)


class Process:
    def __init__(self, tty: Tty, argv: list[str], env: dict[str, str], cwd: str) -> None:
        self.exit_code: int | None = None
        self.stop_signal: int | None = None
        self.reports, report = (end.detach() for end in socket.socketpair())
        self._leader = os.fork()
        if not self._leader:
            try:
                _lead(tty, report, argv, env, cwd)
            finally:
                os._exit(0)
        os.close(report)
        self.pid = self._next_report() or self._leader

    @property
    def running(self) -> bool:
        return self.exit_code is None and self.stop_signal is None

    def read_report(self) -> None:
        """Call when `reports` is readable."""
        status = self._next_report()
        if status is not None and os.WIFSTOPPED(status):
            self.stop_signal = os.WSTOPSIG(status)
            return
        self.stop_signal = None
        if status is None or not os.WIFCONTINUED(status):
            self.exit_code = (
                -signal.SIGKILL if status is None else os.waitstatus_to_exitcode(status)
            )
            _signal_group(self.pid, signal.SIGKILL)  # a launcher's child must not run on unseen
            os.waitpid(self._leader, 0)
            os.close(self.reports)

    def resume(self) -> None:
        _signal_group(self.pid, signal.SIGCONT)

    def end(self) -> None:
        if self.exit_code is None:
            os.kill(self._leader, signal.SIGHUP)

    def _next_report(self) -> int | None:
        report = os.read(self.reports, 4)
        return int.from_bytes(report) if report else None


def _signal_group(pid: int, number: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(pid, number)


def _lead(tty: Tty, report: int, argv: list[str], env: dict[str, str], cwd: str) -> None:
    signal.set_wakeup_fd(-1)
    for number in _RESET_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGHUP, signal.SIGALRM])
    os.setsid()
    fcntl.ioctl(tty.slave, termios.TIOCSCTTY, 0)
    for standard in (0, 1, 2):
        os.dup2(tty.slave, standard)
    for low, high in pairwise([2, *sorted([tty.master, report]), 1024]):
        os.closerange(low + 1, high)

    agent = os.fork()
    if not agent:
        _become_agent(argv, env, cwd)
    with suppress(OSError):  # both sides do it, so that neither has to wait for the other
        os.setpgid(agent, agent)

    def hang_up(*_: object) -> None:
        signal.signal(signal.SIGHUP, signal.SIG_IGN)  # another must not put off the alarm
        _signal_group(agent, signal.SIGHUP)
        _signal_group(agent, signal.SIGCONT)
        signal.alarm(GRACE_SECONDS)

    def tell(value: int) -> None:
        with suppress(ConnectionError):
            os.write(report, value.to_bytes(4))

    def outlive_host() -> None:
        with suppress(ConnectionError):
            os.read(report, 1)
        signal.pthread_kill(threading.main_thread().ident or 0, signal.SIGHUP)

    signal.signal(signal.SIGHUP, hang_up)
    signal.signal(signal.SIGALRM, lambda *_: _signal_group(agent, signal.SIGKILL))
    threading.Thread(target=outlive_host, daemon=True).start()  # it keeps both signals blocked
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP, signal.SIGALRM])
    tell(agent)
    while True:
        _, status = os.waitpid(agent, os.WUNTRACED | os.WCONTINUED)
        tell(status)
        if os.WIFEXITED(status) or os.WIFSIGNALED(status):
            _signal_group(agent, signal.SIGKILL)
            return


def _become_agent(argv: list[str], env: dict[str, str], cwd: str) -> NoReturn:
    try:
        os.setpgid(0, 0)
        os.tcsetpgrp(0, os.getpid())
        for number in _RESET_SIGNALS:
            signal.signal(number, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_SETMASK, [])
        os.chdir(cwd)
        os.execvpe(argv[0], argv, env)
    except OSError as error:
        os.write(2, f"cannot run {argv[0]} in {cwd}: {error.strerror}\n".encode())
    finally:
        os._exit(_CANNOT_RUN)
