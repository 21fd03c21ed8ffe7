"""Imports pyghostty without parsing its C declarations again, which is most of a host's start."""

import fcntl
import marshal
import os
import sys
from binascii import crc32
from contextlib import suppress
from importlib import import_module
from importlib.machinery import PathFinder
from io import StringIO
from pathlib import Path
from types import ModuleType, SimpleNamespace
from typing import Any

import _cffi_backend

_CHECKSUM_BYTES = 4


def preload_emulator(cache: Path) -> None:
    """Where `cache` cannot be used, this does nothing, and the ordinary import does the work."""
    if "pyghostty" in sys.modules:
        return
    code = None
    with suppress(OSError):
        cache.mkdir(mode=0o700, exist_ok=True)
        kept = cache / f"emulator-{_version():08x}"
        with open(os.open(kept, os.O_RDWR | os.O_CREAT, 0o600), "rb") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # of many hosts that start at once, one parses
            code = _read(kept) or _renew(kept)
    if code:
        _import_with(code)


def _version() -> int:
    """Differs whenever what is kept would: with Python, cffi, or the declarations."""
    spec = PathFinder.find_spec("pyghostty")
    if not (spec and spec.origin):
        raise FileNotFoundError
    sources = (Path(spec.origin).with_name(name).read_bytes() for name in ("_cdef.py", "_ffi.py"))
    return crc32(b"".join([f"{sys.version} {_cffi_backend.__version__}".encode(), *sources]))


def _checksum(code: bytes) -> bytes:
    return crc32(code).to_bytes(_CHECKSUM_BYTES)


def _read(kept: Path) -> bytes | None:
    content = kept.read_bytes()
    code = content[_CHECKSUM_BYTES:]
    return code if content[:_CHECKSUM_BYTES] == _checksum(code) else None


def _renew(kept: Path) -> bytes | None:
    """In another process, since the parser's memory would stay with this one."""
    import subprocess

    command = [sys.executable, "-P", "-m", __name__, str(kept)]
    subprocess.run(command, input=b"", capture_output=True)
    return _read(kept)


def _write(kept: Path) -> None:
    """The declarations as what cffi calls an out-of-line module, compiled."""
    from cffi.recompiler import make_py_source
    from pyghostty import ffi

    make_py_source(ffi, "declarations", source := StringIO())
    code = marshal.dumps(compile(source.getvalue(), "declarations", "exec"))
    kept.write_bytes(_checksum(code) + code)


def _import_with(code: bytes) -> None:
    """pyghostty asks cffi for an empty `FFI`, and gets one that knows everything already."""
    module: dict[str, Any] = {}
    exec(marshal.loads(code), module)
    methods = {name: getattr(module["ffi"], name) for name in dir(module["ffi"]) if name[0] != "_"}
    sys.modules["cffi"] = stand_in = ModuleType("cffi")
    vars(stand_in)["FFI"] = lambda: SimpleNamespace(**methods, cdef=lambda _: None)
    try:
        import_module("pyghostty")
    finally:
        del sys.modules["cffi"]


if __name__ == "__main__":
    _write(Path(sys.argv[1]))
