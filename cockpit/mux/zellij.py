"""A Zellij session with a socket folder of its own, made from a generated layout."""

import json
import os
import subprocess
import time
from contextlib import suppress

import psutil

from cockpit import processes
from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths, write_private
from cockpit.core.plan import PanePlan, Plan
from cockpit.mux.base import Mux, arrange, notification, write_to_terminal

_COMMAND_SECONDS = 20
_FOCUS_SECONDS = 5
_TERMINAL = "COCKPIT_TERMINAL"
"""Where a client is shown. psutil knows only the terminals that there were when first asked."""
_BARS = """
    default_tab_template {
        pane size=1 borderless=true { plugin location="tab-bar"; }
        children
        pane size=1 borderless=true { plugin location="status-bar"; }
    }
"""


class Zellij(Mux):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self._session = f"cockpit-{paths.runtime.name}"
        self._layout = paths.runtime / "layout.kdl"
        self._env = {k: v for k, v in os.environ.items() if not k.startswith("ZELLIJ_SESSION")}
        self._env.pop("ZELLIJ", None)
        self._env["ZELLIJ_SOCKET_DIR"] = str(paths.runtime / "zellij")
        # Keys are bound by the client that attaches, so it must be given the layout too.
        self._attach = ("--new-session-with-layout", str(self._layout), "attach")

    def open(self, plan: Plan, missing: list[PanePlan]) -> None:
        if len(missing) < len(plan.panes) and self._servers():
            for pane in missing:
                if self._attached():  # with nobody there, an action may hang
                    self._in_session("action", "go-to-tab-name", "--", pane.tab)
                self._in_session("run", "--close-on-exit", "--", *self.host_command(pane.name))
            return
        self.close()  # a session that Zellij remembers would come back in place of the layout
        write_private(self._layout, self._kdl(plan))
        created = self._zellij(*self._attach, "--create-background", self._session)
        if created.returncode:
            raise CockpitError(f"Zellij failed: {created.stderr.strip()}. Try another: --mux none")

    def attach(self, tab_number: int | None, pane: str | None) -> None:
        if self.is_around:
            self._focus(tab_number, pane)
            return
        if not self._servers():
            raise CockpitError("Zellij has ended. If the shift is still open: cockpit up")
        command = ["zellij", *self._attach, self._session]
        env = self._env | {_TERMINAL: os.ttyname(1) if os.isatty(1) else ""}
        with subprocess.Popen(command, env=env) as client, suppress(CockpitError):
            # On a busy machine, attaching alone can take longer than the search may.
            deadline = time.monotonic() + _COMMAND_SECONDS
            while pane and client.poll() is None and time.monotonic() < deadline:
                if self._clients():
                    self._focus(tab_number, pane)
                    break

    def alert(self, title: str, line: str, pane: str | None) -> None:
        """Zellij passes on no bell from a tab that is out of sight, so it is bypassed."""
        for client in self._attached():
            with suppress(psutil.Error):
                if device := client.environ().get(_TERMINAL):
                    write_to_terminal(device, notification(title, line) + "\a")

    @property
    def is_around(self) -> bool:
        return os.environ.get("ZELLIJ_SESSION_NAME") == self._session

    def close(self) -> None:
        processes.end(self._servers())
        self._zellij("delete-session", "--force", self._session)

    def _focus(self, tab_number: int | None, pane: str | None) -> None:
        """Zellij 0.43 cannot address a pane: step through its tab until it has the focus."""
        if not pane:
            return
        deadline, seen = time.monotonic() + _FOCUS_SECONDS, 0
        # Twice, since a client that is still attaching is listed before it takes any action.
        while seen < 2 and time.monotonic() < deadline:
            clients = self._clients()
            if any(str(self.paths.pane_socket(pane)) in client for client in clients):
                seen += 1
            elif clients:
                self._in_session("action", "go-to-tab", str(tab_number))
                self._in_session("action", "focus-next-pane")

    def _clients(self) -> list[str]:
        return self._in_session("action", "list-clients").splitlines()[1:]

    def _attached(self) -> list[psutil.Process]:
        return processes.find(lambda process: process.cmdline()[-2:] == ["attach", self._session])

    def _servers(self) -> list[psutil.Process]:
        def serves_this(process: psutil.Process) -> bool:
            words = process.cmdline()
            return words[1:2] == ["--server"] and words[-1].startswith(f"{self.paths.runtime}/")

        return processes.find(serves_this)

    def _kdl(self, plan: Plan) -> str:
        lines = ["layout {", f"    cwd {_quote(str(self.paths.root))}", _BARS]
        for tab, panes in plan.tabs.items():
            lines.append(f"    tab name={_quote(tab)} {{")
            for row in arrange(panes):
                lines += ['        pane split_direction="vertical" {', *map(self._pane, row), "}"]
            lines.append("    }")
        keys = "".join(f'        bind "Alt {n}" {{ GoToTab {n}; }}\n' for n in range(1, 10))
        lines += [
            "}",
            f"keybinds {{\n    shared {{\n{keys}    }}\n}}",
            "session_serialization false",
        ]
        return "\n".join(lines) + "\n"

    def _pane(self, pane: PanePlan) -> str:
        # It has no name, so that its frame shows the title that the host sets: name and state.
        program, *arguments = map(_quote, self.host_command(pane.name))
        size = f' size="{pane.size}%"' if pane.size else ""
        return f"pane command={program} close_on_exit=true{size} {{ args {' '.join(arguments)}; }}"

    def _in_session(self, *arguments: str) -> str:
        return self._zellij("--session", self._session, *arguments).stdout

    def _zellij(self, *arguments: str) -> subprocess.CompletedProcess[str]:
        try:
            return subprocess.run(
                ["zellij", *arguments],
                env=self._env,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                timeout=_COMMAND_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise CockpitError("Zellij does not answer. Run: cockpit down; cockpit up") from None


def _quote(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
