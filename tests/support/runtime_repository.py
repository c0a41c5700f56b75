"""A small runtime's history, a server for it, and an issue about it."""

import httpx
import pytest

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.inputs import store_with_histories
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.home import Home
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.sandbox.github.commits import CommitRoutes, People
from perftriage.core.units import Quantity
from tests.support.history_builder import HistoryBuilder

ISSUES, CODE = "dotnet/perf-autofiling-issues", "dotnet/runtime"
TIERED = (("CompilationMode", "tiered"), ("RunKind", "micro"))
ARM = Config("ubuntu 22.04", "arm64", "Queue", TIERED)
X64 = Config("Windows 10.0", "x64", "Queue", TIERED)
INTERPRETED = Config("ubuntu 22.04", "arm64", "Queue", (*TIERED, ("R2RType", "r2r_interpreter")))
MONO = Config("ubuntu 22.04", "x64", "Queue", (("RunKind", "micro_mono"),))
CORELIB = "src/libraries/System.Private.CoreLib/src/System"
ARCHIVE = "System.Formats.Tar.Tests.Perf_Archive.WriteLongEntry"
OWNERS = """Prose comes first.

| Area | Lead | Owners | Notes |
|---|---|---|---|
| area-CodeGen-coreclr   | @demo-lead | @demo-jit-dev  @dotnet/demo-jit | Consultants: @demo-guest |
| area-System.Formats    | @demo-lead | @demo-formats-dev | |
"""
BENCHMARK = """namespace System.Formats.Tar.Tests
{
    public class Perf_Archive
    {
        [Benchmark]
        public void WriteLongEntry()
        {
            _writer.Put(new LongNameRecord("name"));
        }

        public void Other() => Unrelated();
    }
}
"""


def lines(count, word="step"):
    return "".join(f"    {word}({number});\n" for number in range(count))


CHANGES = {
    "docs": ("Explain tar entries and arrays", {"docs/design/tar.md": lines(300)}),
    "x64": ("JIT: cost array stores on xarch", {"src/coreclr/jit/lowerxarch.cpp": lines(400)}),
    "helper": (
        'Reapply "Drop the hand-written store helper" (#90)',
        {"src/coreclr/vm/arm64/helpers.S": lines(20), "src/coreclr/jit/morph.cpp": lines(60)},
    ),
    "interpreter": ("Track live slots", {"src/coreclr/interpreter/compiler.cpp": lines(25)}),
    "pool": ("Wake workers last in", {f"{CORELIB}/Threading/LowLevelSemaphore.cs": lines(200)}),
    "tar": (
        "Keep attributes in step",
        {
            "src/libraries/System.Formats.Tar/src/Header.cs": "public class LongNameRecord\n"
            + lines(40),
            "src/libraries/System.Formats.Tar/tests/Cases.cs": lines(90),
            "src/libraries/Common/src/Aaa.cs": lines(3),
        },
    ),
    "http": ("Pool header strings", {"src/libraries/System.Net.Http/src/Headers.cs": lines(500)}),
    "mono": ("Fold bounds checks", {"src/mono/mono/mini/checks.c": lines(80)}),
    "ci": ("Run [/x] nightly \x1b[31m", {"eng/pipelines/nightly.yml": lines(5)}),
}
PULLS = {name: 101 + at for at, name in enumerate(CHANGES)}
PEOPLE = {number: People(f"demo-{name}-dev") for name, number in PULLS.items()} | {
    PULLS["pool"]: People(
        "helper[bot]", ("helper[bot]", "demo-steward"), ("area-System.Threading",)
    ),
    PULLS["x64"]: People("Copilot"),
    PULLS["http"]: People("demo-http-dev", labels=("bug", "area-Meta")),
}


class Runtime:
    def __init__(self, folder):
        self.folder = folder
        history = HistoryBuilder(folder)
        history.commit("Start", {"docs/area-owners.md": OWNERS, "benchmarks/Tar.cs": BENCHMARK})
        for name, (title, files) in CHANGES.items():
            history.commit(f"{title} (#{PULLS[name]})", files)
        self.start, *shas = history.write()
        self.sha = dict(zip(CHANGES, shas, strict=True))
        self.name = {sha: name for name, sha in self.sha.items()}
        self.range = CommitRange(self.start, shas[-1])

    def order(self, ranking):
        return [self.name[candidate.commit.sha] for candidate in ranking.candidates]

    def candidate(self, ranking, name):
        return next(c for c in ranking.candidates if c.commit.sha == self.sha[name])


class Server:
    """`refusal` answers in place of the API while it returns something."""

    def __init__(self, folder, repo=CODE, people=PEOPLE):
        self.apis = [CommitRoutes(repo, folder, people)]
        self.asked = []
        self.refusal = lambda request: None
        self.transport = httpx.MockTransport(self._handle)

    def go_offline(self):
        self.refusal = lambda request: httpx.Response(401, json={"message": "Bad credentials"})

    def _handle(self, request):
        self.asked.append(request.url.path)
        replies = (handle(request) for handle in (self.refusal, *(a.handle for a in self.apis)))
        return next(filter(None, replies), httpx.Response(404, json={"message": "Not Found"}))


def open_desk(home_dir, clock, server, clone=""):
    (home_dir / "config.toml").write_text(
        f'[github]\napi_url = "http://127.0.0.1:9"\n[history]\norigins = []\n'
        f'[code]\nclone = "{clone}"\n[lab]\nrun = "echo 1"\n'
    )
    return Desk(Home.under(home_dir), clock=clock, transport=server.transport)


def file_issue(desk, span, *names, config=ARM, number=1, histories=None, source_url=""):
    before, after = Quantity(100.0, "ns"), Quantity(150.0, "ns")
    tests = tuple(
        FiledTest(name, before, after, span, config, source_url=source_url) for name in names
    )
    filing = Filing(tests, f"{config.os_family}/{config.arch}", desk.clock.now(), len(tests))
    key = f"{ISSUES}#{number}"
    place = {"repo": ISSUES, "number": number, "labels": ("untriaged",)}
    issue = Issue(key, write_title(filing), write_body(filing), **place)
    store_with_histories(desk, issue, ISSUES, histories or {})
    refresh(desk)
    return assessment_of(desk, key)


@pytest.fixture(scope="session")
def runtime(tmp_path_factory):
    return Runtime(tmp_path_factory.mktemp("runtime") / "clone")


@pytest.fixture
def server(runtime):
    return Server(runtime.folder)


@pytest.fixture
def desk(home_dir, clock, server, runtime):
    return open_desk(home_dir, clock, server, runtime.folder)


@pytest.fixture
def api_desk(home_dir, clock, server):
    return open_desk(home_dir, clock, server)
