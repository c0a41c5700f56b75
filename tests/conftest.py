import gc
import os
import runpy
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from perftriage.core.environment import spare_the_cores
from perftriage.core.store.cache import Cache
from perftriage.core.store.journal import Journal
from tests.support.clock import FakeClock

pytest_plugins = [
    "tests.support.lab",
    "tests.support.fleet",
    "tests.support.night",
    "tests.support.perf",
    "tests.support.runtime_repository",
    "tests.support.team",
    "tests.support.triage",
]

GUARD = Path(__file__).parent / "guard"
runpy.run_path(str(GUARD / "sitecustomize.py"))

spare_the_cores()
gc.set_threshold(1_000_000)  # garbage is collected between tests, when little else is alive
# Only a power cut could tell. The processes that tests start, and kill, still wait for the disk.
Journal.synchronous = Cache.synchronous = "OFF"

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=50,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Long tests start first, so that no core idles while the last of them runs."""
    items.sort(key=lambda item: not item.get_closest_marker("long"))


def pytest_collection_finish():
    gc.freeze()  # what is loaded by now stays, so no collection needs to look at it


def pytest_runtest_setup():
    young, collections, _ = gc.get_count()
    if young > 50_000:
        gc.collect(0 if collections < 10 else 1)


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """No test sees the developer's tokens, proxies, git settings or colours."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().endswith(("_PROXY", "_TOKEN")) or name in ("NO_COLOR", "VISUAL"):
                patch.delenv(name)
        patch.delenv("PYTEST_XDIST_WORKER", raising=False)  # it turns a project's benchmarks off
        patch.delenv("SSL_CERT_FILE", raising=False)  # no test needs one, and they are slow to load
        patch.setenv("SSL_CERT_DIR", str(tmp_path_factory.mktemp("certificates")))
        patch.setenv("COLORTERM", "truecolor")
        patch.setenv("PYTHONPATH", str(GUARD))
        patch.setenv("GH_CONFIG_DIR", str(tmp_path_factory.mktemp("gh")))
        patch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
        patch.setenv("GIT_CONFIG_NOSYSTEM", "1")
        yield


@pytest.fixture(autouse=True)
def home_dir(tmp_path, monkeypatch):
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("PERFTRIAGE_HOME", str(folder))
    monkeypatch.setenv("PERFTRIAGE_QUEUE_DIR", str(tmp_path / "queue"))
    return folder


@pytest.fixture
def clock():
    return FakeClock()


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def cli(capsys):
    """Runs a command in this process: cli("list", "--json") has status, out, err and json."""
    from perftriage.tui.cli import main
    from tests.support.commands import Outcome

    def run(*arguments):
        capsys.readouterr()
        status = main([str(argument) for argument in arguments])
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def world(home_dir, clock, monkeypatch):
    from tests.support.world import World

    monkeypatch.setenv("GH_TOKEN", "world-token")
    return World(home_dir, clock)


@pytest.fixture
def served_world(home_dir, monkeypatch):
    """On loopback and the real clock, so that commands and workers can reach it."""
    from perftriage.core.clock import Clock
    from tests.support.server import serve
    from tests.support.world import World

    monkeypatch.setenv("GH_TOKEN", "world-token")
    served = World(home_dir, Clock())
    with serve(served.transport) as origin:
        served.configure(origin=origin)
        yield served
