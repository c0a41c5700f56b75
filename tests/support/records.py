"""Builders of assessments, for tests that need no analysis behind them."""

import hashlib

from perftriage.core.analysis.events.causes import with_causes
from perftriage.core.analysis.events.digests import digest
from perftriage.core.analysis.events.group import into_events
from perftriage.core.clock import HOUR
from perftriage.core.derive.conclude import conclude, in_event
from perftriage.core.derive.judge import judge
from perftriage.core.derive.standards import Lab
from perftriage.core.model.assessment import Assessment, Judged, TestAssessment
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.facts import IssueFacts
from perftriage.core.model.filing import CommitRange, Config, FiledTest
from perftriage.core.model.judgement import RISK, Judgement, Shape, Verdict, worst
from perftriage.core.settings import Settings
from perftriage.core.settings.actions import ActionSettings
from perftriage.core.settings.lab import LabSettings
from perftriage.core.units import Quantity
from tests.support.clock import START

ISSUES, CODE = "dotnet/perf-autofiling-issues", "dotnet/runtime"
LINUX = Config(
    "ubuntu 22.04", "x64", "Queue", (("CompilationMode", "tiered"), ("RunKind", "micro"))
)
LAB = Lab(Settings(lab=LabSettings(run="bench", platforms=("*",))), "", (), ())
NAME = "Shop.Tests.Basket.Add(Items: 8)"


def sha(position):
    return hashlib.sha1(str(position).encode()).hexdigest()


def date(position):
    return START + (position - 200) * HOUR


def commits(first, last):
    return CommitRange(sha(first), sha(last))


def filed(name=NAME, between=(10, 20), values=(100.0, 130.0), unit="ns", config=LINUX):
    baseline, compare = (Quantity(value, unit) for value in values)
    return FiledTest(name, baseline, compare, commits(*between), config)


def blamed(position=15, level=Level.MEASURED, finding=Finding.CULPRIT, *, blame=None, **fields):
    known = {"title": "Rework the basket (#77)", "pull": 77, "authors": ("demo-dev",)}
    return Evidence(level, finding, commit=Blame(sha(position), **known | (blame or {})), **fields)


def judged(
    verdict="regression",
    name=NAME,
    between=(10, 20),
    *,
    evidence=(),
    dated=True,
    judgement=None,
    config=LINUX,
    **fields,
):
    verdict = Verdict(verdict)
    span = tuple(map(date, between)) if dated else None
    reason = f"The history says {verdict}."
    return TestAssessment(
        filed(name, between, config=config),
        Judgement(verdict, Shape.STEP, reason, span=span, **judgement or {}),
        verdict,
        reason,
        commits(*between),
        points=100 if dated else 0,
        evidence=tuple(evidence),
        culprits=tuple(record for record in evidence if record.finding is Finding.CULPRIT),
        **fields,
    )


def assessed(*tests, number=1, repo=ISSUES, **fields):
    defaults = {
        "title": f"[Perf] Linux/x64: {len(tests)} Regressions",
        "url": f"https://github.test/{repo}/issues/{number}",
        "platform": "Linux/x64",
        "labels": ("untriaged", "perf-regression"),
        "filed_at": START + number,
    }
    return Assessment(
        key=f"{repo}#{number}",
        verdict=worst(test.verdict for test in tests),
        tests=tests,
        repo=repo,
        number=number,
        **defaults | fields,
    )


def grouped(*assessments, groupings=None, holds=lambda commits, sha: None):
    """The same assessments, each with its event."""
    wishes = groupings or {}
    digests = [digest(one, Judged(one, joined_to=wishes.get(one.key))) for one in assessments]
    events = with_causes(digests, into_events(digests, ISSUES, holds), ISSUES, {})
    return [in_event(one, events[one.key]) for one in assessments]


def assess(issue, filing, histories, risk=RISK, **facts):
    """The derivation of one issue alone."""
    settings = Settings(actions=ActionSettings(closable_chance=risk))
    return conclude(judge(issue, filing, histories, IssueFacts(**facts), settings, START), settings)
