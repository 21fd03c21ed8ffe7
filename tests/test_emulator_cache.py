"""Whatever is in the cache, a host gets a working emulator."""

import subprocess
import sys

USE = """
import sys, pathlib
from cockpit.pane.preload import preload_emulator
preload_emulator(pathlib.Path(sys.argv[1]))
from cockpit.pane.screen import Screen
screen = Screen(20, 2, print)
screen.feed(b"\\x1b]2;name\\x07\\x1b[2mhi\\x1b[6n")
print(screen.rows[0], screen.title, screen.style(0, 0)["faint"], screen.render(b"a\\r\\nb").split())
print("parsed" if "pycparser" in sys.modules else "cached")
"""


def load(cache):
    *shown, how = subprocess.check_output(
        [sys.executable, "-c", USE, cache], text=True
    ).splitlines()
    assert shown == [r"b'\x1b[1;3R'", "hi name True ['a', 'b']"]
    return how


def test_the_declarations_are_parsed_once_and_again_if_half_written(tmp_path):
    assert load(tmp_path) == "cached"
    (kept,) = tmp_path.iterdir()
    written = kept.stat()
    assert load(tmp_path) == "cached" and kept.stat().st_mtime_ns == written.st_mtime_ns
    kept.write_bytes(kept.read_bytes()[:5000])
    assert load(tmp_path) == "cached" and kept.stat().st_size == written.st_size


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path):
    (tmp_path / "file").touch()
    assert load(tmp_path / "file") == "parsed"
