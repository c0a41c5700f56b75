"""A small repository of reports on the simulated GitHub, and desks that triage it."""

import random
import shutil
from pathlib import Path

import httpx
import pytest
from msgspec.structs import replace

from perftriage.core.clock import DAY
from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.refresh import fresh_assessment, refresh
from perftriage.core.desk.issues.stored import assessment_of, issue_of
from perftriage.core.desk.writes import apply, approve
from perftriage.core.home import Home
from perftriage.core.intake.render import write_body, write_title
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange, Config, FiledTest, Filing
from perftriage.core.model.issue import Issue, IssueRef, IssueSource
from perftriage.core.model.plan import Plan, Rule
from perftriage.core.model.series import Series
from perftriage.core.store.facts import add_evidence
from perftriage.core.units import Quantity
from tests.support.clock import START, FakeClock
from tests.support.github import ControlledGitHub
from tests.support.records import sha

API = "http://127.0.0.1:9"
ISSUES, CODE = "demo/reports", "demo/code"
PULL = IssueRef(CODE, 77)
AUTHOR = "demo-dev"
FILED = 40
SHAPES = {
    "noise": [100] * FILED + [130] + [100] * 19,
    "recovered": [100] * FILED + [130] * 14 + [100] * 26,
    "regression": [100] * FILED + [130] * 20,
    "unclear": [100] * FILED + [130],
    "improvement": [100] * FILED + [70] * 20,
    "small": [100] * FILED + [130] + [103] * 24,
    "small, young": [100] * FILED + [130] + [103] * 5,
    "small, bad newest": [100] * FILED + [130] + [103] * 24 + [140],
    "small, grown": [100] * FILED + [130] + [103] * 24 + [112] * 12,
    "small, wavering": [100] * FILED + [130] + [103] * 24 + [104.9] * 12,
}


def configure(folder, api_url=API, **github):
    limits = "".join(f"{name} = {value}\n" for name, value in github.items())
    folder.mkdir(exist_ok=True)
    (folder / "config.toml").write_text(
        f'[github]\napi_url = "{api_url}"\nissues = "{ISSUES}"\ncode = "{CODE}"\n{limits}'
        '[hosts.box]\nplatforms = ["Linux/x64"]\n[hosts.arm]\nplatforms = ["Linux/arm64"]\n'
        '[history]\norigins = []\n[actions]\nregression_labels = ["performance"]\n'
    )


def series(shape):
    wobble, levels = random.Random(1), SHAPES[shape]
    return Series(
        tuple(level + wobble.uniform(-1, 1) for level in levels),
        "ns",
        tuple(START - (100 - i) * DAY / 4 for i in range(len(levels))),
        tuple(sha(i) for i in range(len(levels))),
    )


def report(shape, names, arch="x64"):
    values = series(shape).values
    before, after = (Quantity(round(values[i], 2), "ns") for i in (FILED - 1, FILED))
    commits, config = CommitRange(sha(FILED - 1), sha(FILED)), Config("ubuntu 22.04", arch, "Queue")
    tests = tuple(FiledTest(name, before, after, commits, config) for name in names)
    filing = Filing(tests, f"Linux/{arch}", START - DAY)
    return write_title(filing), write_body(filing), {test.id: series(shape) for test in tests}


class Triage:
    def __init__(self, folder: Path, clock=None, github=None):
        self.folder, self.clock = folder, clock or FakeClock()
        if not (folder / "config.toml").exists():
            configure(folder)
        self.github = github or ControlledGitHub(folder / "github.sqlite", self.clock)
        self.handle = self.github.handle  # a test may put itself in between
        self.desk = self.open_desk()

    def seed(self):
        self.github.add_repo(ISSUES, ["untriaged", "outside-cause", "area/gc #1", "os-linux"])
        self.github.add_repo(
            CODE, ["performance", "os-linux"], members=[AUTHOR], bot_label="untriaged"
        )
        self.github.add_pull(CODE, PULL.number)
        return self

    def open_desk(self, **options):
        transport = httpx.MockTransport(lambda request: self.handle(request))
        return Desk(Home.under(self.folder), clock=self.clock, transport=transport, **options)

    def close(self):
        for store in (self.desk.cache, self.desk.journal, self.github):
            store.close()

    def copy_to(self, folder):
        """Call `close` first."""
        shutil.copytree(self.folder, folder, dirs_exist_ok=True)
        return Triage(folder, FakeClock(self.clock.now()))

    def colleague(self, folder):
        """Another triager's home, on the same GitHub."""
        return Triage(folder, self.clock, self.github)

    def file(self, shape, *names, arch="x64"):
        names = names or [f"Shop.Basket{len(self.github.issues(ISSUES))}.{shape.title()}"]
        title, body, histories = report(shape, names, arch)
        ref = self.github.add_issue(ISSUES, title, body, labels=["untriaged", "os-linux", "lab"])
        self.admit(self.github.issue(ref), histories)
        return ref

    def draft(self):
        title, body, histories = report("regression", ["Shop.Basket.Drafted"])
        self.admit(Issue("draft:1234abcd", title, body, IssueSource.DRAFT), histories, "drafts:1")
        return "draft:1234abcd"

    def admit(self, issue, histories, scope=ISSUES):
        inputs.store_with_histories(self.desk, issue, scope, histories)
        refresh(self.desk)

    def becomes(self, ref, shape, **by_test):
        """New points change the history's shape."""
        tests = self.assessment(ref).tests
        issue = issue_of(self.desk, str(ref))
        self.admit(issue, {t.filed.id: series(by_test.get(t.filed.id, shape)) for t in tests})

    def witness(self, ref, finding=Finding.CULPRIT, author=AUTHOR, test=""):
        blame = Blame(sha(FILED), "Rework the basket", PULL.number, (author,))
        commit = None if finding is Finding.OUTSIDE_CAUSE else blame
        evidence = Evidence(Level.CONFIRMED, finding, test, commit, at=self.clock.now())
        add_evidence(self.desk.journal, str(ref), evidence)
        fresh_assessment(self.desk, str(ref))
        return ref

    def assessment(self, ref):
        refresh(self.desk)
        return assessment_of(self.desk, str(ref))

    def proposal(self, ref, rule=None):
        plan = propose(self.desk, self.assessment(ref))
        assert rule in (None, plan.rule), plan.reason
        return plan

    def by_hand(self, ref, *steps, **fields):
        verdict = self.assessment(ref).verdict
        return replace(Plan(str(ref), ref, Rule.BY_HAND, "By hand.", steps, verdict), **fields)

    def approve(self, *plans_or_refs):
        plans = [p if isinstance(p, Plan) else self.proposal(p) for p in plans_or_refs]
        receipt = approve.approve(self.desk, plans)
        assert len(receipt.approved) == len(plans), receipt
        return receipt.approved

    def apply(self):
        return apply.apply(self.desk)

    def execute(self, *plans_or_refs):
        self.approve(*plans_or_refs)
        return self.apply().approvals[-1]

    def world(self):
        """Everything on GitHub that a write can change."""
        issues = [*self.github.issues(ISSUES), *self.github.issues(CODE), self.github.issue(PULL)]
        return {
            "labels": (self.github.labels(ISSUES), self.github.labels(CODE)),
            **{
                issue.key: (
                    (issue.is_open, issue.state_reason, self.github.original_of(issue.ref)),
                    (sorted(issue.labels), issue.assignees, issue.body),
                    [comment.body for comment in issue.comments],
                )
                for issue in issues
            },
        }


@pytest.fixture
def triage(home_dir, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", "test-token")
    return Triage(home_dir).seed()
