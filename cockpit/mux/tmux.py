"""A private tmux server. It reads the user's tmux.conf, and their other servers never see it."""

import os
import re
import subprocess

from cockpit.core.errors import CockpitError
from cockpit.core.paths import Paths
from cockpit.core.plan import PanePlan, Plan
from cockpit.mux.base import Mux, arrange, notification, write_to_terminal

# Until someone attaches, agents get room enough whatever terminal `up` was run from.
_SIZE = ("-x", "240", "-y", "64")
_OVERRIDES = {
    "destroy-unattached": "off",
    "exit-unattached": "off",
    "renumber-windows": "off",
    "remain-on-exit": "on",
    "allow-rename": "off",
    "allow-set-title": "on",
    "pane-border-status": "top",
    "pane-border-format": "#{?pane_active,#[bold],}"
    "#{?#{m/r:(blocked|limited|stopped|dead|unknown)$,#{pane_title}},#[reverse],}"
    " #{?pane_dead,#{@pane} · dead,#{pane_title}} #[default]",
}


class Tmux(Mux):
    def __init__(self, paths: Paths) -> None:
        super().__init__(paths)
        self._socket = str(paths.runtime / "tmux")
        self._session = re.sub(r"[^\w-]", "_", paths.root.name)[:7] or "cockpit"
        self._folder = ("-c", str(paths.root).replace("#", "##") + "/")

    def open(self, plan: Plan, missing: list[PanePlan]) -> None:
        for number, panes in enumerate(plan.tabs.values(), start=1):
            shown = self._panes()
            for pane in panes:
                if pane.name not in shown:
                    neighbours = [shown[other.name] for other in panes if other.name in shown]
                    shown[pane.name] = self._add(pane, number, neighbours)
                elif pane in missing:
                    command = self.host_command(pane.name)
                    self._run("respawn-pane", "-k", "-t", shown[pane.name], *command)
            if any(pane in missing for pane in panes):
                self._lay_out(panes, shown)

    def attach(self, tab_number: int | None, pane: str | None) -> None:
        if pane and (target := self._panes().get(pane)):
            self._run("select-window", "-t", target, ";", "select-pane", "-t", target)
        if self.is_around:
            return
        env = {name: value for name, value in os.environ.items() if name != "TMUX"}
        command = ["tmux", "-S", self._socket, "attach-session", "-t", f"={self._session}"]
        if subprocess.call(command, env=env):
            raise CockpitError("tmux has ended. If the shift is still open: cockpit up")

    def alert(self, title: str, line: str, pane: str | None) -> None:
        # A bell in the pane also marks its tab, and tmux passes it on.
        live = self._listed("list-panes", "-a", "-F", "#{@pane} #{pane_dead} #{pane_tty}")
        own = [row.split()[-1] for row in live if pane and row.startswith(f"{pane} 0 ")]
        for device in own:
            write_to_terminal(device, "\a")
        for device in self._listed("list-clients", "-F", "#{client_tty}"):
            write_to_terminal(device, notification(title, line) + ("" if own else "\a"))

    @property
    def is_around(self) -> bool:
        return os.environ.get("TMUX", "").startswith(self._socket + ",")

    def close(self) -> None:
        self._attempt("kill-server")

    def _add(self, pane: PanePlan, tab_number: int, neighbours: list[str]) -> str:
        report = ("-d", "-P", "-F", "#{pane_id}", *self._folder)
        command = self.host_command(pane.name)
        window = f"={self._session}:{tab_number}"
        if neighbours:
            room = ("select-layout", "-t", neighbours[-1], "tiled", ";")
            (new,) = self._run(*room, "split-window", "-t", neighbours[-1], *report, *command)
        elif self._attempt("has-session", "-t", f"={self._session}").returncode == 0:
            (new,) = self._run("new-window", "-t", window, "-n", pane.tab, *report, *command)
        else:
            start = ["start-server", ";", "set-option", "-g", "base-index", str(tab_number), ";"]
            for option, value in _OVERRIDES.items():
                start += ["set-option", "-gq", option, value, ";"]
            for number in range(1, 10):
                start += ["bind-key", "-n", f"M-{number}", "select-window", "-t", f":{number}", ";"]
            session = ("new-session", "-s", self._session, "-n", pane.tab, *_SIZE)
            new = self._run(*start, *session, *report, *command)[-1]
        self._run("set-option", "-p", "-t", new, "@pane", pane.name)
        return new

    def _lay_out(self, panes: list[PanePlan], shown: dict[str, str]) -> None:
        """Now, and whenever the window is resized: tmux would not keep the proportions."""
        first = shown[panes[0].name]
        grid = "tiled" if len(arrange(panes)) > 1 else "even-horizontal"
        steps = [f"select-layout -t {first} {grid}"]
        steps += [f"resize-pane -t {shown[p.name]} -x {p.size}%" for p in panes if p.size]
        script = " ; ".join(steps)
        self._run(*script.split())
        again = f"if-shell -F -t {first} '#{{?window_zoomed_flag,0,1}}' '{script}'"
        self._attempt("set-hook", "-w", "-t", first, "window-resized", again)

    def _panes(self) -> dict[str, str]:
        listed = self._listed("list-panes", "-a", "-F", "#{@pane} #{pane_id}")
        return {name: pane_id for name, _, pane_id in (line.rpartition(" ") for line in listed)}

    def _listed(self, *command: str) -> list[str]:
        """Nothing if there is no server."""
        return self._attempt(*command).stdout.splitlines()

    def _run(self, *command: str) -> list[str]:
        result = self._attempt(*command)
        if result.returncode:
            raise CockpitError(f"tmux failed: {result.stderr.strip()}. Try another: --mux none")
        return result.stdout.splitlines()

    def _attempt(self, *command: str) -> subprocess.CompletedProcess[str]:
        # Not libtmux, whose import would be a twentieth of `up`.
        argv = ["tmux", "-S", self._socket, *command]
        try:
            return subprocess.run(argv, input="", capture_output=True, text=True, errors="replace")
        except FileNotFoundError:
            return subprocess.CompletedProcess(argv, 127, "", "it is not on PATH")
