"""Carries bytes between the human and the agent, and keeps track of what passed."""

import os
import signal
import time
from pathlib import Path
from typing import TYPE_CHECKING

from cockpit.pane.display import RESET_MODES, Display
from cockpit.pane.keyboard import Keyboard
from cockpit.pane.preload import preload_emulator
from cockpit.pane.process import Process
from cockpit.pane.recording import Recording
from cockpit.pane.tty import Tty
from cockpit.pane.view import PROTOCOL, Program, View

if TYPE_CHECKING:
    from cockpit.pane.screen import Screen

_READS_AT_ONCE = 64
_TERMINAL_VARIABLES = ("TERM", "COLORTERM", "TERM_PROGRAM", "TERM_PROGRAM_VERSION")


class Relay:
    def __init__(self, cache: Path) -> None:
        self.display = Display()
        self.keyboard = Keyboard()
        self.tty: Tty | None = None
        self.process: Process | None = None
        self.screen: Screen | None = None
        self.output = 0
        self.held: bytearray | None = None
        """Input for the agent that waits until a delivery is over."""
        self._cache = cache
        self._narrowest = 0
        self._fault: str | None = None
        self._recording: Recording | None = None
        self._output_at = time.monotonic()
        self._human_enter = -1
        self._label = b""
        self._due = b""

    def spawn(self, run: Program) -> None:
        if self.process and self.process.exit_code is None:
            return
        if self.process:
            self.display.write(b"\x1b[2J\x1b[H")
        self._narrowest = run.narrowest
        inherited = [*_TERMINAL_VARIABLES, *run.inherit]
        env = run.env | {name: os.environ[name] for name in inherited if name in os.environ}
        preload_emulator(self._cache)  # ahead of the fork, so that the leader shares its pages
        from cockpit.pane.screen import Screen

        self.tty = Tty(*self._size)
        self.process = Process(self.tty, run.argv, env, run.cwd)
        self.keyboard.forget_line()
        self._recording = Recording(self.output) if run.record else None
        self._output_at = time.monotonic()
        self._fault = None
        self.screen = Screen(*self._size, None if self.display.present else self._to_agent)

    def resize(self) -> None:
        if self.tty and self.screen:
            self.screen.resize(*self._size)
            self.tty.resize(*self._size)

    def from_agent(self) -> None:
        for _ in range(_READS_AT_ONCE):
            if not self.tty or not (data := self.tty.read()):
                return
            self.output += len(data)
            self._output_at = time.monotonic()
            if self._recording:
                self._recording.add(data)
            # It may have set a title of its own. tmux also takes any APC sequence for one.
            if b"\x1b]" in data or b"\x1b_" in data or data.endswith(b"\x1b"):
                self._due = self._due or self._label
            self._show(data)

    def from_human(self, data: bytes) -> None:
        before = self.keyboard.keys
        self.keyboard.feed(data, time.monotonic())
        if self.process and self.process.stop_signal == signal.SIGTSTP:
            if self.keyboard.keys != before:
                self.keyboard.forget_line()
                self.process.resume()
            return
        self._to_agent(data)

    def from_process(self) -> None:
        assert self.process and self.tty
        self.process.read_report()
        self.from_agent()
        if self.process.stop_signal == signal.SIGTSTP:
            self.notice("Suspended. Press any key to go on.")
        elif self.process.exit_code is not None:
            self.tty.close()
            self.tty = None

    def release(self) -> None:
        held, self.held = self.held, None
        if held:
            self._to_agent(bytes(held))

    def label(self, text: str) -> None:
        """Multiplexers show a pane's title on its border."""
        self._due = self._label = f"\x1b]2;{text}\x1b\\".encode()
        self._show(b"")

    def notice(self, text: str) -> None:
        """Tell the human. It is no part of the agent's screen, so the emulator is not told."""
        modes = b"" if self.tty else RESET_MODES
        lines = text.replace("\n", "\r\n").encode()
        self.display.write(modes + b"\r\n\x1b[J\x1b[7m" + lines + b"\x1b[27m\r\n")

    def transcript(self, start: int, end: int) -> str | None:
        """The text of a stretch of output, or None if that is no longer kept."""
        output = self._recording.between(start, end) if self._recording else None
        return self.screen.render(output) if self.screen and output is not None else None

    def view(self, *, catch_up: bool = True) -> View:
        if catch_up:
            self.from_agent()
        now = time.monotonic()
        view = View(PROTOCOL, os.getpid(), fault=self._fault, output=self.output)
        view.silent_for = now - self._output_at
        view.keys, view.typed = self.keyboard.keys, self.keyboard.typed
        view.letters, view.interrupts = self.keyboard.letters, self.keyboard.interrupts
        view.untouched_for = min(now - self.keyboard.last_key_at, 3600)
        view.enters, view.human_enter = self.keyboard.enters, self._human_enter
        view.canonical = bool(self.tty and self.tty.canonical)
        if process := self.process:
            view.pid, view.exit_code = process.pid, process.exit_code
            view.stop_signal = process.stop_signal
        if screen := self.screen:
            view.rows, view.title, view.paste_mode = screen.rows, screen.title, screen.paste_mode
            view.cursor_x, view.cursor_y = screen.cursor
        return view

    @property
    def _size(self) -> tuple[int, int]:
        columns, rows = self.display.size
        return max(columns, self._narrowest), rows

    def _to_agent(self, data: bytes) -> None:
        if self.held is not None:
            self.held += data
        elif self.tty:
            if b"\r" in data or b"\n" in data:
                self._human_enter = self.output
            self.tty.write(data)

    def _show(self, data: bytes) -> None:
        self.display.write(data)
        try:
            if self.screen:
                self.screen.feed(data)
            if self._due and (not self.screen or self.screen.between_sequences):
                self.display.write(self._due)
                self._due = b""
        except Exception as error:  # noqa: BLE001 - the human keeps their agent whatever this does
            self._fault = f"the terminal emulator failed: {error}"
