"""What a pane's program lacks, found without changing a file or using the network.

What is particular to an agent is in a module named `checkup` beside its adapter's module, whose
`CHECKUP` is a subclass of `Checkup`. Where something cannot be told, nothing is reported.
"""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import ClassVar

from cockpit.agents import agent_class, agent_names
from cockpit.core.gaps import Gap
from cockpit.core.plan import PanePlan
from cockpit.core.records import Json

_VERSION_SECONDS = 20
_VERSION = re.compile(r"(\d+)\.(\d+)\.(\d+)")


@dataclass(frozen=True)
class Server:
    """An MCP server that the agent would start."""

    name: str
    settings: Json
    """Its `command`, and its `env` and `cwd` if it has them."""
    file: Path
    remove: str | None = None
    """The agent's command that takes it out of that file."""


class Checkup:
    title: ClassVar[str]
    tested: ClassVar[str]
    install: ClassVar[str]
    """The makers' command, with `{}` for the version."""
    log_in: ClassVar[str] = ""

    def __init__(self, pane: PanePlan, env: Mapping[str, str]) -> None:
        self.env = env
        self.args = [*pane.command[1:], *pane.args]
        self.home = Path(env.get("HOME") or Path.home())
        self.cwd = Path(pane.cwd).resolve()
        upwards = [self.cwd, *self.cwd.parents]
        self.root = next((f for f in upwards if os.path.exists(f / ".git")), self.cwd)
        self.folders = upwards[upwards.index(self.root) :: -1]
        """From the repository's top down to the pane's folder."""
        self.unreadable: dict[Path, str] = {}

    def read_settings(self) -> None:
        """`read` each of the agent's files. It is called before the two methods below."""

    def servers(self) -> Iterable[Server]:
        return ()

    def is_logged_out(self) -> bool:
        """True only if that is certain."""
        return False

    def elsewhere(self, scratch: str) -> dict[str, str]:
        """Variables that send what `--version` writes to `scratch`.

        HOME itself stays, since version managers and `pip --user` find the program through it.
        """
        return {}

    def read(self, file: Path, parse: Callable[[str], object] = json.loads) -> Json:
        """Empty if the file is missing or broken. `parse` raises a `ValueError` with no values."""
        try:
            text = file.read_text(encoding="utf-8-sig", errors="replace") if file.is_file() else ""
            settings = parse(text) if text.strip() else {}
        except OSError as error:
            self.unreadable[file] = error.strerror or "cannot be opened"
        except ValueError as error:
            self.unreadable[file] = str(error)
        else:
            if isinstance(settings, dict):
                return settings
            self.unreadable[file] = "it does not hold names with values"
        return {}

    def folder(self, variable: str, default: Path) -> Path:
        return self.cwd / (self.env.get(variable) or default)

    def has_flag(self, *flags: str) -> bool:
        return any(argument.startswith(flags) for argument in self.args)


def agent_gaps(pane: PanePlan, env: Mapping[str, str]) -> list[Gap]:
    """Blocks while the agent prints its version. `env` is the pane's environment."""
    usual, kind = _describe(pane.agent)
    program = pane.command[0] if pane.command else usual
    if not program or program == "cockpit":  # a pane gets this very one, on PATH or not
        return []
    path = _find(program, env.get("PATH", os.defpath), Path(pane.cwd))
    if not path:
        return [_missing(program, Path(pane.cwd))]
    # A wrapper may bring its own login, settings and programs, as a container does.
    if not kind or Path(program).name != usual:
        return []
    checkup = kind(pane, env)
    checkup.read_settings()
    gaps = [] if pane.command else _version_gaps(checkup, path)
    if pane.model is None and is_logged_out(pane, env):
        gaps.append(Gap(f"{kind.title} is not logged in", kind.log_in))
    gaps += _server_gaps(checkup)
    for file, why in checkup.unreadable.items():
        gaps.append(Gap(f"{kind.title} cannot read {file}: {why}", _edit(file, env)))
    return gaps


def is_logged_out(pane: PanePlan, env: Mapping[str, str]) -> bool:
    """True only if that is certain."""
    if not (kind := _describe(pane.agent)[1]):
        return False
    (checkup := kind(pane, env)).read_settings()
    return not checkup.unreadable and checkup.is_logged_out()


def table(value: object, *keys: str) -> Json:
    """What is under those keys. Empty if the file has any other shape there."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def names(value: object) -> list[str]:
    return [item for item in value if isinstance(item, str)] if isinstance(value, list) else []


def _describe(agent: str | None) -> tuple[str | None, type[Checkup] | None]:
    if agent is None:
        return None, None
    adapter = agent_class(agent)
    package = adapter.__module__.rpartition(".")[0]
    if not (adapter.program and package and find_spec(name := f"{package}.checkup")):
        return adapter.program, None
    return adapter.program, getattr(import_module(name), "CHECKUP", None)


def _find(program: str, search: str, cwd: Path) -> str | None:
    """As a process that starts in `cwd` would."""
    if os.sep in program:
        return shutil.which(os.path.join(cwd, program))
    folders = (os.path.join(cwd, folder) for folder in search.split(os.pathsep))
    return shutil.which(program, path=os.pathsep.join(folders))


def _missing(program: str, cwd: Path) -> Gap:
    if os.sep in program and os.path.isfile(file := cwd / program):
        return Gap(f"{file} is not executable", shlex.join(["chmod", "+x", str(file)]))
    # An `exec` pane may well run one of the agents.
    for name in agent_names():
        with suppress(ImportError):  # someone else's adapter, which this layout may not use
            usual, kind = _describe(name)
            if kind and usual == program:
                return Gap(f"{kind.title} is not installed", kind.install.format(kind.tested))
    return Gap(f"{program} is not installed", f"Install {program}, or change the pane's `command`")


def _version_gaps(checkup: Checkup, path: str) -> list[Gap]:
    title, tested = checkup.title, checkup.tested
    install = checkup.install.format(tested)
    printed, failure = _ask_version(checkup, path)
    if failure:
        # A broken file stops some agents before they print it, and is reported by itself.
        return [] if checkup.unreadable else [Gap(f"{title} does not run: {failure}", install)]
    if not (found := _VERSION.search(printed)):
        return []
    have, want = ([int(part) for part in text.split(".")] for text in (found[0], tested))
    if have < want:
        return [Gap(f"{title} {found[0]} is older than the tested {tested}", install)]
    if have[0] > want[0]:
        return [Gap(f"{title} {found[0]} is a major version after the tested {tested}", install)]
    return []


def _ask_version(checkup: Checkup, path: str) -> tuple[str, str | None]:
    """What `--version` printed, and how it failed if it did."""
    asked = f"`{Path(path).name} --version`"
    # Files and not pipes, which a child that it leaves behind could hold open.
    with (
        tempfile.TemporaryDirectory(prefix="cockpit-", ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        quiet = {"TMPDIR": scratch, "PYTHONDONTWRITEBYTECODE": "1"} | checkup.elsewhere(scratch)
        try:
            process = subprocess.Popen(
                [path, "--version"],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=checkup.cwd if checkup.cwd.is_dir() else scratch,
                env={**checkup.env, **quiet},
                start_new_session=True,
            )
        except OSError as error:
            return "", f"{asked} could not start: {error.strerror}"
        try:
            code = process.wait(_VERSION_SECONDS)
        except subprocess.TimeoutExpired:
            return "", f"{asked} took over {_VERSION_SECONDS} s"
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        stdout.seek(0)
        stderr.seek(0)
        if code == 0:
            return stdout.read(), None
        lines = (stderr.read().strip() or stdout.read().strip()).splitlines()
    # Node ends a crash with its own version, so the last line is only the second choice.
    cause = [line for line in lines if "Error:" in line][-1:] or lines[-1:]
    return "", ": ".join([f"{asked} exited with {code}", *(line.strip()[:200] for line in cause)])


def _server_gaps(checkup: Checkup) -> Iterator[Gap]:
    for server in checkup.servers():
        command, cwd = server.settings.get("command"), str(server.settings.get("cwd") or ".")
        search = str(table(server.settings, "env").get("PATH", checkup.env.get("PATH", os.defpath)))
        # Each agent has its own rules for filling in variables.
        if not isinstance(command, str) or not command or re.search(r"[$~{]", command + cwd):
            continue
        if not re.search(r"[${]", search) and not _find(command, search, checkup.cwd / cwd):
            yield Gap(
                f"{checkup.title}'s MCP server {server.name} runs {command}, which is not "
                f"installed (set in {server.file})",
                server.remove or _edit(server.file, checkup.env),
            )


def _edit(file: Path, env: Mapping[str, str]) -> str:
    return f"{env.get('VISUAL') or env.get('EDITOR') or 'vi'} {shlex.quote(str(file))}"
