"""A small repository of reports with history pages, for tests of the desk and the console."""

import hashlib
import random

import httpx

from perftriage.core.clock import DAY, HOUR
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.queue import stored_rows
from perftriage.core.desk.issues.sync import sync
from perftriage.core.home import Home
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.series import Series
from perftriage.core.sandbox.github.api import FILER
from perftriage.core.sandbox.history_pages import page_url, write_page
from perftriage.core.units import Quantity
from tests.support.github import ControlledGitHub

REPO, CODE = "demo/reports", "demo/code"
ORIGIN = "https://world.invalid"
FILED = 60
SETTINGS = """
[github]
api_url = "{origin}"
issues = "demo/reports"
code = "demo/code"
writes_per_minute = 60000
writes_per_hour = 1000000

[history]
origins = ["{origin}"]

[lab]
recipe = ""
"""
LABELS = ("untriaged", "perf-regression", "needs-data")


def sha(index):
    return hashlib.sha1(str(index).encode()).hexdigest()


def values(shape, later=30, seed=0, before=FILED):
    """A quiet history that meets a spike, a lasting step, or an improvement."""
    jitter = random.Random(seed)
    after = {"spike": [130] + [100] * later, "step": [130] * later, "faster": [70] * later}[shape]
    return tuple(round(v * jitter.gauss(1, 0.005), 3) for v in [100] * before + after[:later])


class World:
    def __init__(self, folder, clock):
        self.home, self.clock = Home.under(folder), clock
        self.github = ControlledGitHub(folder / "github.sqlite", clock)
        self.github.add_repo(REPO, LABELS)
        self.github.add_repo(CODE, ["perf-regression", "tenet-performance-benchmarks"])
        self.pages, self.page_requests, self.offline = {}, [], False
        self.transport = httpx.MockTransport(self._handle)
        self.began = clock.now() - 40 * DAY
        self.configure()

    def configure(self, extra="", origin=ORIGIN):
        self.origin = origin
        self.home.config.write_text(SETTINGS.format(origin=origin) + extra)

    def desk(self, **options):
        return Desk(self.home, clock=self.clock, transport=self.transport, **options)

    def sync(self, **options):
        return sync(self.desk(), REPO, **options)

    def rows(self):
        return {row.number: row for row in stored_rows(self.desk())}

    def report(self, tests, *, arch="x64", labels=("untriaged",), title=None):
        """An issue, not yet filed. `tests` maps each name to its values, or to a page's text."""
        config = Config("ubuntu 22.04", arch, "DemoQueue")
        filed = [self.publish(name, history, config) for name, history in tests.items()]
        filing = Filing(tuple(filed), f"Linux/{arch}", self.began, len(filed))
        return Issue(
            "", title or write_title(filing), write_body(filing), author=FILER, labels=labels
        )

    def file(self, tests, repo=REPO, **options):
        return self.github.add_issues(repo, [self.report(tests, **options)])[0]

    def publish(self, name, history, config=None):
        config = config or Config("ubuntu 22.04", "x64", "DemoQueue")
        url = page_url(self.origin, config, name)
        points = values("step") if isinstance(history, str) else history
        count = range(len(points))
        dates = tuple(self.began + 6 * HOUR * index for index in count)
        series = Series(points, "ns", dates, tuple(map(sha, count)), (sha("b"),) * len(points))
        self.pages[httpx.URL(url).path] = (
            history if isinstance(history, str) else write_page(series)
        )
        ends = Quantity(points[FILED - 1], "ns"), Quantity(points[FILED], "ns")
        span = CommitRange(sha(FILED - 1), sha(FILED))
        return FiledTest(name, *ends, span, config, name.rpartition(".")[0], history_url=url)

    def _handle(self, request):
        if self.offline:
            raise httpx.ConnectError("no route")
        if not request.url.path.startswith("/reports/"):
            return self.github.handle(request)
        self.page_requests.append(request)
        page = self.pages.get(request.url.path)
        return httpx.Response(200, html=page) if page else httpx.Response(404)
