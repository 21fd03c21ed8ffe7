"""Checks and setup lines: they run the worktree's code, and they end."""

import asyncio
import os
import sys
import tracemalloc

import psutil
import pytest

from cockpit.processes import is_alive
from cockpit.worktrees.shell import Outcome, run_line
from tests.harness import wait_for

SETUPTOOLS = """\
import sys
from importlib.util import spec_from_file_location
MAPPING: dict[str, str] = {{'shop': "{top}/{folder}"}}
NAMESPACES: dict[str, list[str]] = {{}}
class Finder:
    def find_spec(name, path=None, target=None):
        if name in MAPPING:
            return spec_from_file_location(name, MAPPING[name] + '/__init__.py')
def install():
    sys.meta_path.append(Finder)
"""
HATCHLING = """\
from editables.redirector import RedirectingFinder as F
F.install()
F.map_module('shop', "{top}/src/shop/__init__.py")
"""
REDIRECTOR = """\
import sys
from importlib.util import spec_from_file_location
class RedirectingFinder:
    install = classmethod(lambda cls: sys.meta_path.append(cls))
    map_module = (known := {{}}).__setitem__
    @classmethod
    def find_spec(cls, name, path=None, target=None):
        return spec_from_file_location(name, cls.known[name]) if name in cls.known else None
"""
FINDER = "__editable___shop_1_0_finder"
FINDER_PTH = {"__editable__.shop-1.0.pth": f"import {FINDER}; {FINDER}.install()"}
INSTALLS = {
    "pth": {"_shop.pth": "{top}/src"},
    "finder": FINDER_PTH | {f"{FINDER}.py": SETUPTOOLS.replace("{folder}", "src/shop")},
    "renamed": FINDER_PTH | {f"{FINDER}.py": SETUPTOOLS.replace("{folder}", "lib")},
    "strict": {"__editable__.shop-1.0.pth": "{top}/build/__editable__.shop-1.0-py3-none-any"},
    "hatchling": {
        "_shop.pth": "import _editable_impl_shop",
        "_editable_impl_shop.py": HATCHLING,
        "editables/redirector.py": REDIRECTOR,
    },
}


def run(line, cwd, env=None, seconds=200):
    return asyncio.run(run_line(line, cwd, env or {"PATH": os.defpath}, seconds))


def install(scene, venv, files):
    """The user's activated virtualenv, with the project and a tool that says where that is."""
    scene.sh(
        "mkdir -p src/shop lib; touch src/shop/__init__.py lib/__init__.py src/old.py\n"
        "git add .; git commit -qm shop; mkdir -p build/__editable__.shop-1.0-py3-none-any/shop\n"
        'ln -s "$PWD/src/shop/__init__.py" build/*/shop\n'
        f'"{sys.executable}" -m venv --without-pip "{venv}"'
    )
    site = next(venv.glob("lib/*/site-packages"))
    for name, text in {**files, "dependency.py": ""}.items():
        (site / name).parent.mkdir(exist_ok=True)
        (site / name).write_text(text.format(top=scene.top))
    (tool := venv / "bin/where").write_text(
        f"#!/bin/sh\n'''exec' \"{venv}/bin/python\" \"$0\" \"$@\"\n' '''\n"
        "import dependency, os, shop; print(os.path.realpath(shop.__file__))\n"
    )
    tool.chmod(0o755)
    return scene.env | {"PATH": f"{venv}/bin:{os.defpath}", "VIRTUAL_ENV": str(venv)}


@pytest.mark.parametrize(
    ("kind", "place"), [*((kind, "it's a project/.venv") for kind in INSTALLS), ("pth", "outside")]
)
def test_an_editable_install_imports_the_worktree(scene, kind, place):
    env = install(scene, venv := scene.folder / place, INSTALLS[kind])
    worktree = scene.worktree()
    assert run("where", worktree.path, env).output.startswith(str(scene.top))
    ours = worktree.environment(env, worktree.path)
    found = run(f'where; "{venv}/bin/where"', worktree.path, ours).output
    folder = "lib" if kind == "renamed" else "src/shop"
    assert found.splitlines() == [str(worktree.path / folder / "__init__.py")] * 2


def test_the_users_virtualenv_neither_takes_installs_nor_lends_deleted_code(scene):
    env = install(scene, venv := scene.folder / "outside", INSTALLS["pth"])
    worktree = scene.start("rm src/old.py")
    ours = worktree.environment(env, worktree.path)
    ask = "python -c 'import sysconfig; print(sysconfig.get_path(\"purelib\"))'"
    assert run(ask, worktree.path, ours).output.startswith(ours["VIRTUAL_ENV"])
    assert not ours["VIRTUAL_ENV"].startswith(str(venv))
    assert "No module named 'old'" in run("python -c 'import old'", worktree.path, ours).output


def test_an_editable_install_outside_any_virtualenv_is_found(scene):
    python = os.path.realpath(sys.executable)
    scene.sh(
        f"mkdir src ../bin; ln -s {python} ../bin/python\n"
        f"site=$({python} -m site --user-site || :)\n"
        'mkdir -p $site; echo "$PWD/src" > $site/shop.pth'
    )
    worktree = scene.worktree()
    ours = worktree.environment(scene.env | {"PATH": f"{scene.folder}/bin"}, worktree.path)
    assert ours["PYTHONPATH"] == str(worktree.path / "src")


def test_variables_point_at_the_worktree_before_the_checkout(scene):
    top, worktree = scene.top, scene.worktree()
    env = {
        "PATH": f"{top}/bin:/nowhere",
        "PYTHONPATH": f"{top}/src:{top}-other:relative",
        "VIRTUAL_ENV": f"{top}/env",
        "GIT_DIR": f"{top}/.git",
    }
    own = worktree.path
    tools = [
        f"{up}/{name}" for up in (own / "web", own) for name in (".venv/bin", "node_modules/.bin")
    ]
    assert worktree.environment(env, own / "web") == {
        "PATH": ":".join([*tools, f"{own}/bin", f"{top}/bin", "/nowhere"]),
        "PYTHONPATH": f"{own}/src:{top}-other:relative",
        "VIRTUAL_ENV": f"{own}/env",
    }


def test_a_line_gives_its_verdict_and_plain_output(tmp_path):
    line = r"cat; printf '\033[31mred\033[0m\007\r\n\033]0;title\007\033[2J'; echo é >&2; exit 3"
    assert run(line, tmp_path) == Outcome(False, "exited with 3", "red\né")
    assert run("true", tmp_path).passed
    assert run("kill -9 $$", tmp_path).summary == "was ended by signal 9"
    assert run("true", tmp_path / "missing").summary.startswith("could not start")


def test_only_the_ends_of_a_flood_are_kept(tmp_path):
    tracemalloc.start()
    output = run("echo first; yes | head -c 30000000; echo last", tmp_path).output
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert output.startswith("first\n") and output.endswith("\nlast")
    assert len(output) < 6100
    assert peak < 5_000_000


def test_a_daemon_does_not_hold_the_line_up(tmp_path):
    outcome = run("sleep 600 & echo $!", tmp_path)
    psutil.Process(int(outcome.output)).kill()
    assert outcome.passed


def test_a_line_ends_at_its_timeout(tmp_path):
    assert run("sleep 600", tmp_path, seconds=0.1).summary == "ran past its timeout of 0.1 s"


def test_cancelling_ends_all_that_the_line_started(tmp_path):
    async def cancel():
        line = "trap '' TERM; sleep 600 & echo $! > draft; mv draft pid; wait"
        running = asyncio.create_task(run_line(line, tmp_path, {"PATH": os.defpath}, 600))
        await asyncio.to_thread(wait_for, (tmp_path / "pid").exists, "the line to start")
        child = psutil.Process(int((tmp_path / "pid").read_text()))
        running.cancel()
        with pytest.raises(asyncio.CancelledError):
            await running
        return child

    child = asyncio.run(cancel())
    wait_for(lambda: not is_alive(child), "the child to end")
