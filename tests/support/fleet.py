"""A lab whose build cache and Helix are fakes, which other processes reach on loopback."""

import json
import os
import platform
import shutil
import subprocess
import sys
import tomllib
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core import settings
from perftriage.core.desk import Desk
from perftriage.core.desk.jobs import control
from perftriage.core.desk.jobs.prepare import prepare_range
from perftriage.core.desk.jobs.run import work
from perftriage.core.desk.jobs.status import job_of, log_path
from perftriage.core.home import Home
from perftriage.core.model.filing import architecture
from perftriage.core.model.job import Commands, JobKind
from perftriage.core.store.jobs import JobRecord
from tests.support import helix
from tests.support.build_cache import FakeBuildCache
from tests.support.clock import FakeClock
from tests.support.lab_scripts import make_benchmarks
from tests.support.server import serve

ARCH = architecture(platform.machine())
TEST = 'Demo.Parse<String>.Read(text: "a b; $(touch x) \\d*")'
SIBLING = 'Demo.Parse<String>.Read(text: "a b; $(touch x) \\d+")'
TIMED = 'awk "{print \\$1 * $MACHINE_FACTOR, \\"ms\\"}" built'


def _dotted(prefix, value):
    if not isinstance(value, dict):
        return f"{prefix} = {json.dumps(value)}\n"
    return "".join(_dotted(f'{prefix}."{key}"', inner) for key, inner in value.items())


# The profile's configurations, without its addresses.
_PROFILE = tomllib.loads(Path(settings.__file__).with_name("dotnet.toml").read_text())
_TABLES = {name: _PROFILE["lab"]["dotnet"][name] for name in ("configurations", "unsupported")}


class Fleet:
    def __init__(self, lab, stack):
        self.lab = lab
        self.clock = FakeClock()
        self.cache = FakeBuildCache()
        self.storage = helix.FakeStorage()
        self.helix = helix.FakeHelix(lab.folder / "machines", self.storage)
        self.helix.queues[helix.QUEUE] = ("linux", ARCH)
        self.cache_url, self.storage.url, self.helix_url = (
            stack.enter_context(serve(fake)) for fake in (self.cache, self.storage, self.helix)
        )
        self.publish_benchmarks({TEST: 1, SIBLING: 7})
        self.configure()

    def publish_benchmarks(self, benchmarks, **more):
        folder = self.lab.folder
        make_benchmarks(folder / "performance", benchmarks, folder / "calls", **more)

    def configure(self, more="", **dotnet):
        dotnet = {
            "build_cache": self.cache_url,
            "runtime": str(self.lab.clone),
            "benchmarks": str(self.lab.folder / "performance"),
            **dotnet,
        }
        self.lab.configure(
            f'github.api_url = "{self.cache_url}"\ncode.clone = "{self.lab.clone}"\n'
            f'hosts.fleet.helix_queue = "DemoUbuntu"\n{more}\nlab.recipe = "dotnet"\n'
            f'lab.helix.url = "{self.helix_url}"\n'
            f'lab.helix.storage = "{self.storage.url}/{{account}}"\n'
            f'lab.helix.queues.DemoUbuntu = "{helix.QUEUE}"\n'
            + _dotted("lab.dotnet", _TABLES | dotnet)
        )

    def plant(self, *speeds, uncached=(), kind="coreclr"):
        commits = self.lab.plant(*speeds)
        for number, commit in enumerate(commits):
            if number not in uncached:
                self.cache.publish(commit, speeds[number], ARCH, kind)
        return commits

    def desk(self):
        transport = httpx.MockTransport(self._route)
        return Desk(Home.under(self.lab.home), clock=self.clock, transport=transport)

    def _route(self, request):
        fakes = {
            self.cache_url: self.cache,
            self.storage.url: self.storage,
            self.helix_url: self.helix,
        }
        return fakes[f"http://{request.url.netloc.decode()}"].handle_request(request)

    def start(self, kind=JobKind.BISECT, host="fleet", run="", build="cp speed built", **request):
        """With the .NET recipe, unless it is given a command to run."""
        commits, commands = self.lab.commits, Commands(build, run) if run else Commands()
        plan = prepare_range(kind, self.lab.clone, commits[0], commits[-1], commands, host, TEST)
        request = replace(plan.request, recipe="" if run else "dotnet", **request)
        return self.job(control.start(self.desk(), replace(plan, request=request)).id)

    def job(self, number=1):
        return job_of(self.desk(), number)

    def runs(self, number=1):
        return JobRecord(self.desk().journal, number).runs()

    def log(self, number=1):
        return log_path(self.desk(), number).read_text()

    def calls(self, script):
        calls = map(json.loads, self.lab.lines("calls"))
        return [arguments for name, *arguments in calls if name == script]


@cache
def _host_python():
    """The system's own, as on a host, if it is new enough. It also starts sooner than ours."""
    system = shutil.which("python3", path=os.defpath)
    is_new = system and not subprocess.call([system, "-ISc", "str.removeprefix"])
    return system if is_new else sys.executable


@pytest.fixture
def served_fleet(lab, monkeypatch):
    """Jobs are real processes, on the real clock."""
    if sys.platform != "linux":
        pytest.skip("the build cache and Helix's work items are for Linux")
    (tools := lab.folder / "tools").mkdir()
    (tools / "python3").symlink_to(_host_python())
    monkeypatch.setenv("PATH", str(tools), prepend=os.pathsep)
    monkeypatch.setenv("HELIX_TOKEN", helix.TOKEN)
    with ExitStack() as stack:
        yield Fleet(lab, stack)
        lab.stop()


@pytest.fixture
def fleet(served_fleet, monkeypatch):
    """A job runs to its end as it is started, in this process, and waiting takes no time."""

    def work_here(desk, task, number, log):
        work(served_fleet.desk(), number)

    monkeypatch.setattr(control, "spawn", work_here)
    return served_fleet
