"""The little of an assessment that grouping needs, so that a whole queue fits in memory."""

import re
import textwrap
from collections.abc import Sequence
from os.path import commonprefix

from msgspec import Struct

from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence, Finding, Level
from perftriage.core.model.filing import CommitRange
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.names import method_of

_NAME_WIDTH = 48
_PULL_NUMBERS = re.compile(r"\s*\(#\d+\)")


class ChangeWindow(Struct, frozen=True, array_like=True, gc=False):
    """Where in the history some of an issue's tests changed."""

    range: CommitRange | None
    filed: CommitRange | None
    span: tuple[float, float] | None


class TestDigest(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One test."""

    id: str
    family: str  # its benchmark class; "" when its name has none
    window: int
    verdict: Verdict
    overridden: bool = False
    culprits: tuple[Evidence, ...] = ()  # measured or confirmed
    cleared: tuple[str, ...] = ()
    ruled_out: bool = False


class Digest(Struct, frozen=True, array_like=True, gc=False):
    key: str
    ref: IssueRef | None
    platform: str
    verdict: Verdict
    is_open: bool
    filed_at: float
    name: str
    windows: tuple[ChangeWindow, ...]
    tests: tuple[TestDigest, ...]  # the most telling first
    culprits: frozenset[str]
    seen_in_lab: bool = False


def digest(assessment: Assessment) -> Digest:
    windows: dict[ChangeWindow, int] = {}
    traces = []
    for test in sorted(assessment.tests, key=_telling_first):
        window = ChangeWindow(test.range, test.filed.range, test.judgement.span)
        traces.append(_trace(test, windows.setdefault(window, len(windows))))
    return Digest(
        assessment.key,
        assessment.ref,
        assessment.platform,
        assessment.verdict,
        assessment.is_open,
        assessment.filed_at or 0.0,
        _name(traces) or assessment.label,
        tuple(windows),
        tuple(traces),
        frozenset(c.commit.sha for trace in traces for c in trace.culprits if c.commit),
        any(test.seen_in_lab for test in assessment.tests),
    )


def certainty(verdict: Verdict) -> int:
    """0 for a lasting step, 1 for what may be one, 2 for what is not."""
    return 2 if verdict.closable else int(verdict is Verdict.UNCLEAR)


def _firm(test: TestAssessment) -> tuple[Evidence, ...]:
    return tuple(record for record in test.culprits if record.level is not Level.GUESSED)


def _telling_first(test: TestAssessment) -> tuple[int, int, bool, float]:
    change = abs(test.filed.change_percent or 0)
    return certainty(test.verdict), test.verdict.rank, not _firm(test), -change


def _trace(test: TestAssessment, window: int) -> TestDigest:
    cleared = (e.commit.sha for e in test.evidence if e.finding is Finding.CLEARED and e.commit)
    family = method_of(test.filed.name).rpartition(".")[0] or method_of(test.filed.group)
    return TestDigest(
        test.filed.id,
        family,
        window,
        test.verdict,
        test.override is not None,
        () if test.verdict.closable else _firm(test),
        tuple(cleared),
        test.ruled_out is not None,
    )


def _name(traces: Sequence[TestDigest]) -> str:
    if not traces:
        return ""
    titles = (c.commit.title for trace in traces for c in trace.culprits if c.commit)
    if title := _PULL_NUMBERS.sub("", next(titles, "")):
        return textwrap.shorten(title, _NAME_WIDTH, placeholder=" …")
    first = traces[0]
    families = [trace.family.split(".") for trace in traces if trace.verdict is first.verdict]
    shared = commonprefix(families)
    # One shared word, such as "System", names nothing.
    parts = list(shared) if len(shared) > 1 else (first.family or method_of(first.id)).split(".")
    while len(parts) > 1 and len(".".join(parts)) > _NAME_WIDTH:
        del parts[0]
    return ".".join(parts)
