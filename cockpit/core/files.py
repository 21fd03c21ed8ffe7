"""The files that people bring: texts, and images for a task or a question."""

import sys
from pathlib import Path

from cockpit.core.errors import BadInput, CockpitError
from cockpit.core.paths import replace_file
from cockpit.core.text import MAX_BYTES

MAX_IMAGE_BYTES = 20 << 20
_SIGNATURES = {"png": b"\x89PNG", "jpeg": b"\xff\xd8\xff", "gif": b"GIF8", "webp": b"WEBP"}
_IMAGES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


def read_text(path: Path | None) -> str:
    """None is standard input."""
    name = path or "Standard input"
    try:
        with path.open("rb") if path else sys.stdin.buffer as source:
            data = source.read(MAX_BYTES + 1)
        if len(data) > MAX_BYTES:
            raise BadInput(f"{name} is over the limit of 1 MiB. Shorten it.")
        return data.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"{name} cannot be read: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise BadInput(f"{name} is not UTF-8 text. Save it as UTF-8.") from None


def save_text(path: Path, text: str) -> None:
    """For a file of the user's: it keeps its mode, and a link to it stays a link."""
    path = path.resolve()
    try:
        path.parent.mkdir(exist_ok=True)
        mode = path.stat().st_mode if path.exists() else None
        replace_file(path, text, mode or 0o666, durable=True)
        if mode:  # the umask may have taken some of it
            path.chmod(mode)
    except OSError as error:
        raise CockpitError(f"{path} cannot be written: {error.strerror}.") from None


def image_suffix(path: Path) -> str | None:
    """Such as `.png`, by what a file without a name of its own starts with."""
    with path.open("rb") as file:
        start = file.read(12)
    heads = start, start[8:] if start.startswith(b"RIFF") else b""
    return next(
        (f".{k}" for k, mark in _SIGNATURES.items() for h in heads if h.startswith(mark)), None
    )


def image_type(path: Path) -> str | None:
    """Such as `image/png`, or None if the name is no image's."""
    if (kind := _IMAGES.get(path.suffix.lower())) is None:
        return None
    try:
        with path.open("rb") as image:
            start, size = image.read(12), image.seek(0, 2)
    except OSError as error:
        raise BadInput(f"{path} cannot be read: {error.strerror}.") from None
    if size > MAX_IMAGE_BYTES:
        raise BadInput(f"{path} is over the limit of 20 MiB. Scale it down.")
    if _SIGNATURES[kind] not in start:
        raise BadInput(f"{path} is not the {kind.upper()} image that its name says. Save it again.")
    return f"image/{kind}"
