"""Makes programs in a worktree run its code, and not that of the user's checkout."""

import os
import shutil
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from cockpit.worktrees import editables
from cockpit.worktrees.editables import Editable
from cockpit.worktrees.git import without_repository
from cockpit.worktrees.overlay import stand_in

_TOOL_FOLDERS = (".venv/bin", "node_modules/.bin")


@dataclass(frozen=True)
class Redirection:
    users: Path
    top: Path
    store: Path
    """For what must be made, outside both checkouts."""

    def apply(self, env: Mapping[str, str], cwd: Path) -> dict[str, str]:
        env = without_repository(env)
        here = [up for up in (cwd, *cwd.parents) if up.is_relative_to(self.top)] or [self.top]
        theirs = [self.users / folder.relative_to(self.top) for folder in here]
        search = _entries(env.get("PATH", os.defpath))

        active = [Path(entry).parent for entry in search if os.path.isabs(entry)]
        active += map(Path, _entries(env.get("VIRTUAL_ENV", "")))
        active = [prefix for prefix in dict.fromkeys(active) if editables.is_venv(prefix)]
        venvs = [*active, *(folder / ".venv" for folder in theirs)]
        sites = [site for venv in venvs for site in editables.venv_sites(venv)]
        sites += self._other_sites(env, theirs[0])
        stand_ins = {
            venv: stand_in(venv, self.store, self._installs_checkout)
            for venv in active
            if self._ours(venv)
            or any(map(self._installs_checkout, _pths(editables.venv_sites(venv))))
        }

        path: list[str | Path | None] = [up / tools for up in here for tools in _TOOL_FOLDERS]
        for entry in search:
            own = stand_ins.get(Path(entry).parent)
            path += [self._ours(entry), own and own / "bin", entry]
        env["PATH"] = _joined(path)
        for name in ("VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"):
            if name in env and (own := self._ours(env[name]) or stand_ins.get(Path(env[name]))):
                env[name] = str(own)
        imports = [self._ours(entry) or entry for entry in _entries(env.get("PYTHONPATH", ""))]
        installs = (install for pth in _pths(sites) for install in editables.in_pth(pth))
        if value := _joined([*imports, *map(self._import_folder, dict.fromkeys(installs))]):
            env["PYTHONPATH"] = value
        return env

    def _ours(self, entry: str | Path) -> Path | None:
        """The worktree's equivalent of something in the user's checkout."""
        if not os.path.isabs(entry):
            return None
        # Not resolved at first: their .venv may be a link to somewhere else.
        for path in (Path(os.path.normpath(entry)), Path(os.path.realpath(entry))):
            is_own = path.is_relative_to(self.top) or path.is_relative_to(self.store)
            if path.is_relative_to(self.users) and not is_own:
                return self.top / path.relative_to(self.users)
        return None

    def _installs_checkout(self, pth: Path) -> bool:
        """A path inside the virtualenv is none, though that may lie in the checkout."""
        venv = pth.parents[3]
        paths = (install.path for install in editables.in_pth(pth))
        return any(self._ours(path) and not path.is_relative_to(venv) for path in paths)

    def _other_sites(self, env: Mapping[str, str], folder: Path) -> list[Path]:
        """Those of the Python on PATH, if that is no virtualenv's."""
        found = (shutil.which(name, path=env.get("PATH")) for name in ("python", "python3"))
        python = next(filter(None, found), None)
        if python is None or editables.is_venv(Path(python).parent.parent):
            return []
        folder = folder if folder.is_dir() else self.users
        return editables.asked_sites(python, folder, tuple(env.items()))

    def _import_folder(self, install: Editable) -> Path | None:
        if folder := install.search_folder():
            return self._ours(folder)
        if not (target := self._ours(install.path)) or not install.module:
            return None
        # The package has another name than its folder, so it gets a link of the right name.
        link = self.store.joinpath("imports", *install.module.split("."))
        if not install.path.is_dir():
            link, target = link.with_suffix(".py"), target.with_suffix(".py")
        if not any(up.is_symlink() for up in link.parents if up.is_relative_to(self.store)):
            link.parent.mkdir(parents=True, exist_ok=True)
            with suppress(FileExistsError):
                link.symlink_to(target)
        return self.store / "imports"


def _pths(sites: Iterable[Path]) -> list[Path]:
    return [pth for site in sites for pth in sorted(site.glob("*.pth"))]


def _entries(value: str) -> list[str]:
    return [entry for entry in value.split(os.pathsep) if entry]


def _joined(entries: Iterable[str | Path | None]) -> str:
    return os.pathsep.join(dict.fromkeys(str(entry) for entry in entries if entry))
