"""A generated backlog, served on loopback by a process of its own at 50 ms a request."""

import multiprocessing
import random
import subprocess
import time
import zlib
from contextlib import contextmanager

import httpx

from perftriage.core.clock import DAY, HOUR, Clock
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.series import Series
from perftriage.core.sandbox.history_pages import page_url, write_page
from perftriage.core.units import Quantity
from tests.support.github import ControlledGitHub
from tests.support.server import serve

LATENCY = 0.05
POINTS = 300
TESTS_PER_ISSUE = 5
WIDEST_ISSUE = 150
DIFF_LINES = 20_000
REPO = "demo/reports"
SHAPES = 400
WIDE_STEP = 250  # where the 150-test issue steps, at the commit with the long diff
CONFIGS = [
    Config("ubuntu 22.04", "x64"),
    Config("ubuntu 22.04", "arm64"),
    Config("Windows 11", "x64"),
]


def make_clone(folder):
    """A commit for every point. Returns their hashes."""
    script = []
    for index in range(POINTS):
        lines = DIFF_LINES if index == WIDE_STEP else 3
        body = "".join(f"    int f{n}(int x) => x * {n} + {index}; // step\n" for n in range(lines))
        title = f"Change {index} (#{index + 1})"
        script.append(
            f"commit refs/heads/main\ncommitter Demo <demo@example.invalid> {10**9 + index} +0000\n"
            f"data {len(title)}\n{title}\nM 644 inline src/F{index}.cs\ndata {len(body)}\n{body}\n"
        )
    git = ["git", "-C", str(folder)]
    subprocess.run(["git", "init", "-q", "--bare", str(folder)], check=True)
    subprocess.run([*git, "fast-import", "--quiet"], input="".join(script).encode(), check=True)
    return subprocess.check_output([*git, "rev-list", "--reverse", "main"], text=True).split()


def _shape(number, commits):
    """Shape 0 is the wide issue's. Of the rest, one in five lasts and the others are spikes."""
    dice = random.Random(number)
    filed = dice.randrange(200, 290) if number else WIDE_STEP
    size, lasts = dice.uniform(1.1, 1.6), number % 5 == 0
    values = tuple(
        round(400 * dice.gauss(1, 0.01) * (size if i == filed or lasts and i > filed else 1), 3)
        for i in range(POINTS)
    )
    dates = tuple(time.time() - (POINTS - i) * 4 * HOUR for i in range(POINTS))
    return filed, Series(values, "ns", dates, tuple(commits), (commits[0],) * POINTS)


def _issues(count, origin, shapes):
    """Three neighbours share their tests, as one cause on three configurations does."""
    for number in range(count):
        family, config = (number + 2) // 3, CONFIGS[number % 3]
        shape = 1 + zlib.crc32(str(family).encode()) % (SHAPES - 1) if number else 0
        filed, series = shapes[shape]
        ends = [Quantity(value, "ns") for value in series.values[filed - 1 : filed + 1]]
        span = CommitRange(*series.commits[filed - 1 : filed + 1])
        group = f"System.Area{family % 40}.Tests.Perf_Family{family}"
        names = [
            f"{group}.Run{n}(Size: 512, Shape: {shape})"
            for n in range(TESTS_PER_ISSUE if number else WIDEST_ISSUE)
        ]
        tests = tuple(
            FiledTest(name, *ends, span, config, group, history_url=page_url(origin, config, name))
            for name in names
        )
        filing = Filing(tests, f"{config.os_family}/{config.arch}", series.dates[filed], len(tests))
        moment = time.time() - DAY - (count - number) * 60
        title, body = write_title(filing), write_body(filing)
        yield Issue("", title, body, labels=("untriaged",), created_at=moment, updated_at=moment)


def _run(folder, count, commits, pipe, counters):
    github = ControlledGitHub(folder / "github.sqlite", Clock())
    shapes = [_shape(number, commits) for number in range(SHAPES)]
    pages = [write_page(series).encode() for _, series in shapes]

    def handle(request):
        is_page = request.url.path.startswith("/reports/")
        with counters.get_lock():
            counters[is_page] += 1
        time.sleep(LATENCY)
        if not is_page:
            return github.handle(request)
        shape = request.url.path.rpartition("Shape: ")[2].partition(")")[0]
        return httpx.Response(200, content=pages[int(shape)])

    with serve(httpx.MockTransport(handle)) as origin:
        github.add_repo("demo/code")
        github.add_issues(REPO, _issues(count, origin, shapes))
        pipe.send(origin)
        pipe.recv()


@contextmanager
def served_backlog(folder, count):
    """Yields the settings that reach it, its address, and live counts of [API, page] requests."""
    commits = make_clone(folder / "clone")
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    counters = context.Array("q", 2)
    server = context.Process(target=_run, args=(folder, count, commits, theirs, counters))
    server.start()
    try:
        origin = ours.recv()
        settings = (
            f'[github]\napi_url = "{origin}"\nissues = "{REPO}"\ncode = "demo/code"\n'
            f'[history]\norigins = ["{origin}"]\n[lab]\nrun = "true"\n'
            f'[code]\nclone = "{folder / "clone"}"\nbenchmarks = ""\n'
        )
        yield settings, origin, counters
    finally:
        server.terminate()
