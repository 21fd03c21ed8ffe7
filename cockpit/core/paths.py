"""Where a project's cockpit keeps its files."""

import os
import stat
from hashlib import blake2s
from pathlib import Path
from typing import Self

from cockpit.core.errors import BadInput, CockpitError

LAYOUT_FILE = "cockpit.yaml"
LAYOUT_SCHEMA = Path(__file__).parent.parent / "layout" / "schema.json"


def state_home() -> Path:
    if chosen := os.environ.get("COCKPIT_HOME"):
        return Path(os.path.expanduser(chosen)).resolve()
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "cockpit"


def _digest(path: Path) -> str:
    return blake2s(bytes(path), digest_size=6).hexdigest()


class Paths:
    """`state` outlasts the shift. `runtime` has the sockets and keys, and goes with it."""

    def __init__(self, root: Path, home: Path | None = None) -> None:
        self.root = root
        self.home = home or state_home()
        self.state = self.home / f"{root.name[:40]}-{_digest(root)}"
        # A socket's path holds about 100 bytes, and TMPDIR differs between a user's terminals.
        self.runtime = Path(f"/tmp/cockpit-{os.getuid()}") / _digest(self.state)
        self.cache = self.home / "cache"
        self.ledger = self.state / "ledger.db"
        self.log = self.state / "supervisor.log"
        self.choice = self.state / "layout.json"
        """The layout and multiplexer that the open shift was started with."""
        self.last_choice = self.state / "last-layout.json"
        self.worktrees = self.state / "worktrees"
        self.accounts = self.state / "accounts"
        self.socket = self.runtime / "supervisor"
        self.gate = self.runtime / "gate"
        """The socket on which the gate's hooks ask."""
        self.shift = self.runtime / "shift.json"

    @classmethod
    def find(cls, start: Path) -> Self:
        """The project that `start` lies in."""
        try:
            start = start.resolve(strict=True)
        except OSError:
            raise BadInput(f"The folder {start} is gone. Go to a folder of your project.") from None
        for folder in start.parents:
            if folder.name == "worktrees" and (note := folder.parent / "project").is_file():
                paths = cls(Path(os.fsdecode(note.read_bytes())), folder.parent.parent)
                if paths.worktrees == folder:
                    return paths
        checkout = None
        for folder in (start, *start.parents):
            paths = cls(folder)
            git = folder / ".git"
            if (folder / LAYOUT_FILE).exists() or paths.ledger.exists() or git.is_dir():
                return paths
            if checkout is None and git.exists():  # a worktree, or a submodule of what is above
                checkout = paths
        return checkout or cls(start)

    def pane_files(self, pane: str) -> Path:
        return self.state / "panes" / pane

    def shift_files(self, shift: int) -> Path:
        """Its log and its reports."""
        return self.state / "shifts" / str(shift)

    def pane_socket(self, pane: str) -> Path:
        return self.runtime / f"{pane}.host"

    def pane_bell(self, pane: str) -> Path:
        return self.runtime / f"{pane}.bell"

    def create(self) -> None:
        for folder in (self.state, self.runtime.parent, self.runtime):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.check_runtime()
        if not (note := self.state / "project").exists():  # the way back from a worktree
            write_private(note, bytes(self.root))

    def check_runtime(self) -> None:
        """Anyone can make a folder in /tmp, and would be handed the keys through its sockets."""
        folder = self.runtime.parent
        try:
            found = folder.lstat()
        except FileNotFoundError:
            return
        if found.st_uid != os.getuid() or found.st_mode & 0o077 or not stat.S_ISDIR(found.st_mode):
            raise CockpitError(f"{folder} is not a private folder of yours. Remove it and retry.")


def write_private(path: Path, content: str | bytes, *, durable: bool = False) -> Path:
    """Readable by its owner alone."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    return replace_file(path, content, 0o600, durable=durable)


def replace_file(
    path: Path, content: str | bytes, mode: int = 0o666, *, durable: bool = False
) -> Path:
    """In one step, so that neither a reader nor a full disk leaves half of it."""
    draft = path.with_name(f".{os.urandom(4).hex()}.new")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content.encode() if isinstance(content, str) else content)
            if durable:
                file.flush()
                os.fsync(file.fileno())
        return draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise


def is_shipped(path: Path) -> bool:
    """Whether it is one of cockpit's own role or flow files."""
    return path.resolve().is_relative_to(shipped("protocols").resolve())


def shipped(folder: str) -> Path:
    """A folder of ready files: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent.parent
    return package / folder if (package / folder).is_dir() else package.parent / folder


def ready_files(root: Path, folder: str, suffix: str) -> dict[str, Path]:
    """By name. The project's own win over those that cockpit ships."""
    folders = shipped(folder), root / folder
    return {path.stem: path for each in folders for path in sorted(each.glob(f"*{suffix}"))}
