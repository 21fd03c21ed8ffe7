import os
import shutil
import signal
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.harness import Model, Project
from tests.harness.repository import Scene
from tests.harness.stage import open_stage

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
# A shell's background job ignores Ctrl-C, and every command that a test runs would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    def applies(item):
        needs = [mark.args[0] for mark in item.iter_markers("only_if")]
        return all(getattr(item.callspec.params["shared_seat"], need) for need in needs)

    items[:] = filter(applies, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"In CI nothing may be skipped: {report.longrepr[2]}"
    if report.failed:
        for project in Project.open:
            report.sections.append((f"cockpit in {project.root}", project.describe()))
    return report


@pytest.fixture(scope="session", autouse=True)
def state_home():
    """The tests' own `Client`s must find the same state as the commands that they run."""
    home = Path(tempfile.mkdtemp(prefix="cockpit-state-"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COCKPIT_HOME", str(home))
        patch.delenv("COCKPIT_PANE", raising=False)
        yield home
    shutil.rmtree(home)


@pytest.fixture
def model():
    with Model() as scripted:
        yield scripted


@pytest.fixture
def project():
    with Project() as scratch:
        yield scratch


@pytest.fixture
def scene(tmp_path):
    return Scene(tmp_path)


@pytest.fixture(scope="session")
def stage():
    """For the group `shipped flows`."""
    with open_stage() as opened:
        yield opened
