"""A person's terminal: a real PTY with an emulator behind it."""

import os
import select
import threading

from cockpit.pane.process import Process
from cockpit.pane.screen import Screen
from cockpit.pane.tty import Tty
from tests.harness.waiting import wait_for


class Terminal:
    def __init__(self, argv, env, cwd, columns=160, rows=45):
        self._tty = Tty(columns, rows)
        self._process = Process(self._tty, [*map(str, argv)], env, str(cwd))
        self._screen = Screen(columns, rows, self._tty.write)
        self.output = bytearray()
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.end()
        self._reader.join()
        self._tty.close()

    @property
    def text(self):
        with self._lock:
            return "\n".join(self._screen.rows)

    @property
    def title(self):
        with self._lock:
            return self._screen.title

    @property
    def paste_mode(self):
        with self._lock:
            return self._screen.paste_mode

    def type(self, keys):
        os.write(self._tty.master, keys.encode())

    def resize(self, columns, rows):
        with self._lock:
            self._screen.resize(columns, rows)
            self._tty.resize(columns, rows)

    def wait_for(self, text):
        try:
            wait_for(lambda: text in self.text, f"the terminal to show {text!r}")
        except AssertionError:
            print(self.text)
            raise

    def wait_for_exit(self):
        wait_for(lambda: self._process.exit_code is not None, "the command to exit")
        return self._process.exit_code

    def _read(self):
        while self._process.exit_code is None:
            ready, _, _ = select.select([self._tty.master, self._process.reports], [], [])
            with self._lock:
                while data := self._tty.read():
                    self.output += data
                    self._screen.feed(data)
            if self._process.reports in ready:
                self._process.read_report()
