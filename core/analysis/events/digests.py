"""The little of an assessment that grouping needs, so that a whole queue fits in memory."""

import hashlib
import math
import re
import textwrap
from collections.abc import Sequence
from enum import IntEnum
from os.path import commonprefix

from msgspec import Struct, msgpack
from msgspec.structs import replace

from perftriage.core.model.assessment import Assessment, Judged, TestAssessment, Tried
from perftriage.core.model.evidence import Coverage, Evidence, Finding
from perftriage.core.model.filing import CommitRange, Config, method_of
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.judgement import OUTSIDE_CAUSES, Verdict

_NAME_WIDTH = 48
_PLAIN = 32  # margins of error: a step gets no clearer beyond this
_LEAST_CHANCE = 0.2  # below it, a test's own history speaks against a sibling's step
# The fewest points, the least size in percent by its interval, and the least chance.
CLEAR_STEPS = ((5, 7.5, 0.85), (12, 5.0, 0.85), (25, 3.0, 0.9))
_POINTS_AGAINST_OTHERS = 25  # for a history to outweigh the lab, or a sibling
_LIKELY_STEPS = ((4, 3.5, 0.8), (4, 15.0, 0.6))
_PULL_NUMBERS = re.compile(r"\s*\(#\d+\)")


class ChangeWindow(Struct, frozen=True, array_like=True, gc=False):
    """Where in the history some of an issue's tests changed."""

    range: CommitRange | None
    filed: CommitRange | None
    span: tuple[float, float] | None
    filed_span: tuple[float, float] | None = None  # None too when the range is settled
    is_settled: bool = False  # by a person or a measurement


class Clarity(IntEnum):
    """Whether a step is sure and large enough to be handed over with only its range."""

    NONE = 0
    LIKELY = 1  # enough if another configuration shows it too
    CLEAR = 2


class LabState(IntEnum):
    """How far the lab has come with finding a step's culprit."""

    NO_HOST = 0
    WAITS_FOR_ANY_HOST = 1
    WAITS_FOR_ITS_HOST = 2
    TRIED_ELSEWHERE = 3
    TRIED_ON_ITS_HOST = 4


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
    leaning: Verdict | None = None  # what a sibling's step would make of an unclear verdict
    filed_better: bool = False
    too_small: bool = False
    clarity: Clarity = Clarity.NONE
    lab: LabState = LabState.NO_HOST
    size: int = 0  # as in `Digest`
    lacks_history: bool = False
    suspected: tuple[str, ...] = ()  # commits that the lab saw slow it, by too little to blame
    is_long_quiet: bool = False  # noise, by so many points that few siblings could tell more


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
    # Both in coarse grades, so that one more point seldom changes the lead or the name.
    clarity: int = 0  # of its clearest step
    size: int = 0  # of its largest change
    has_remarks: bool = False
    text: str = ""  # a hash of its title and body, which a transfer keeps
    joined_to: str | None = None  # by a person: an issue's key, or "" when it was split off
    will_hand_over: bool = False  # new evidence must not take the lead from it
    was_handed_over_by_range: bool = False
    evidence: bytes = b""  # a hash of its measurements and confirmations, if it has any
    configs: tuple[Config, ...] = ()
    detail: bytes = b""  # a hash of all else that lending and borrowing read

    def is_transferred(self, issues_repo: str) -> bool:
        return bool(issues_repo and self.ref and self.ref.repo.lower() != issues_repo.lower())


def digest(alone: Assessment, judged: Judged | None = None, smallest: float = 0.0) -> Digest:
    """`alone` lacks what siblings' steps decide, so that no issue comes to vouch for itself."""
    # A weak step is a step here: two of them on two configurations make each other sure.
    own = (replace(t, verdict=Verdict.REGRESSION) if t.is_weak_step else t for t in alone.tests)
    tests = sorted(own, key=_telling_first)
    alike = [test for test in tests if test.verdict is tests[0].verdict]
    largest = max(alike, key=_size, default=None)
    windows: dict[ChangeWindow, int] = {}
    traces = [
        _trace(test, windows.setdefault(_window(test), len(windows)), smallest) for test in tests
    ]
    return Digest(
        alone.key,
        alone.ref,
        alone.platform,
        alone.verdict,
        alone.is_open,
        alone.filed_at or 0.0,
        _name(traces, traces[tests.index(largest)]) if largest else alone.label,
        tuple(windows),
        tuple(traces),
        frozenset(c.commit.sha for trace in traces for c in trace.culprits if c.commit),
        any(test.seen_in_lab for test in alone.tests),
        max(map(_clarity, alike), default=0),
        _size(largest) if largest else 0,
        configs=tuple(dict.fromkeys(test.filed.config for test in tests)),
        has_remarks=bool(alone.remarks),
        text=alone.version.text if alone.version else "",
        joined_to=judged.joined_to if judged else None,
        will_hand_over=alone.dealings.will_hand_over,
        was_handed_over_by_range=alone.dealings.told_range,
        evidence=_hash((judged.evidence, sorted(judged.vouched | judged.retired)))
        if judged and judged.evidence
        else b"",
        detail=b"" if alone.verdict.closable else _hash((alone.tests, alone.dealings)),
    )


def _hash(record: object) -> bytes:
    return hashlib.blake2b(msgpack.encode(record), digest_size=8).digest()


def leaning(test: TestAssessment) -> Verdict | None:
    """The verdict that a sibling could give an unclear test: half its filed change must stand."""
    judgement, filed = test.judgement, test.filed.change_percent
    if test.is_weak_step and not test.ruled_out:
        return Verdict.REGRESSION
    undecided = judgement.verdict is Verdict.UNCLEAR and test.verdict is Verdict.UNCLEAR
    if not (undecided and judgement.size and filed) or test.override or test.ruled_out:
        return None
    if judgement.held and test.filed.is_improvement:
        return None  # a sibling's gain says nothing about the newest point here
    if judgement.chance < _LEAST_CHANCE or judgement.size.percent / filed < 0.5:
        return None
    return Verdict.IMPROVEMENT if test.filed.is_improvement else Verdict.REGRESSION


def clarity_of(test: TestAssessment, smallest: float) -> Clarity:
    """A transfer cannot be undone, so a young step must be larger than an old one."""
    judgement, size = test.judgement, test.judgement.size
    if test.override:
        return Clarity.CLEAR if test.verdict is Verdict.REGRESSION else Clarity.NONE
    if not (size and test.stands and test.range) or test.filed.is_improvement:
        return Clarity.NONE
    is_outside = any(caveat.kind in OUTSIDE_CAUSES for caveat in judgement.caveats)
    if is_outside or test.worse_by(size.percent) < smallest:
        return Clarity.NONE
    least, points = min(map(test.worse_by, (size.low, size.high))), judgement.later_points
    if points < _POINTS_AGAINST_OTHERS and _is_missed_by_its_host(test):
        return Clarity.NONE

    def reaches(limits: Sequence[tuple[int, float, float]]) -> bool:
        return any(
            points >= fewest and least >= percent and judgement.chance >= chance
            for fewest, percent, chance in limits
        )

    if judgement.verdict is Verdict.REGRESSION and reaches(CLEAR_STEPS):
        return Clarity.CLEAR
    return Clarity.LIKELY if reaches(_LIKELY_STEPS) else Clarity.NONE


def _is_missed_by_its_host(test: TestAssessment) -> bool:
    """Whether a host that was declared for it measured under half of the change."""
    sizes = [test.worse_by(r.effect.percent) for r in test.evidence if r.effect and not r.commit]
    is_declared = any(one.coverage is Coverage.DECLARED for one in test.tried)
    return is_declared and bool(sizes) and max(sizes) < test.lasting_percent / 2


def lab_state(test: TestAssessment) -> LabState:
    if not test.can_be_tried:
        # Until a lab is set up, nobody knows what its hosts could explain.
        return LabState.NO_HOST if test.lacks_a_host else LabState.WAITS_FOR_ANY_HOST
    if test.awaits_check and not any(one.attempt.check is test.awaits_check for one in test.tried):
        return LabState.WAITS_FOR_ITS_HOST
    if not test.lacks_a_host:
        best = Coverage.DECLARED if test.has_declared_host else Coverage.ALIKE
        own = [one for one in test.tried if one.coverage >= best and not one.attempt.commit]
        return LabState.TRIED_ON_ITS_HOST if _is_spent(test, own) else LabState.WAITS_FOR_ITS_HOST
    has_tried = test.odd or _is_spent(test, test.tried)
    return LabState.TRIED_ELSEWHERE if has_tried else LabState.WAITS_FOR_ANY_HOST


def _is_spent(test: TestAssessment, tried: Sequence[Tried]) -> bool:
    """Whether these leave no hope of a culprit. A change that the lab has seen takes a search."""
    if test.seen_in_lab and not test.awaits_check:
        tried = [one for one in tried if one.attempt.kind == "bisect"]
    # A budget's job goes on, but failed builds make a new one, and may fail for ever.
    searches = sum(one.attempt.kind == "bisect" for one in tried)
    return searches > 1 or not all(one.was_cut_short for one in tried)


def former_keys(digests: Sequence[Digest], home: str) -> set[str]:
    """The keys that issues had in the repository `home`, before they were transferred."""
    away = {one.key: one.text for one in digests if one.ref and one.ref.repo.lower() != home}
    texts = set(filter(None, away.values()))
    return {o.key for o in digests if o.text in texts and not o.is_open and o.key not in away}


def certainty(verdict: Verdict) -> int:
    """0 for a lasting step, 1 for what may be one, 2 for what is not."""
    return 2 if verdict.closable else int(verdict is Verdict.UNCLEAR)


def _telling_first(test: TestAssessment) -> tuple[int, int, bool, int, int]:
    verdict = test.verdict
    return certainty(verdict), verdict.rank, not test.firm_culprits, -_clarity(test), -_size(test)


def _clarity(test: TestAssessment) -> int:
    """The step against the width of its interval, in grades that are 41% apart."""
    size = test.judgement.size
    if size is None or test.verdict.closable:
        return 0
    margins = 2 * abs(size.percent) / max(size.high - size.low, 0.01)
    return int(2 * math.log2(1 + 2 * min(margins, _PLAIN)))


def _size(test: TestAssessment) -> int:
    """The change, in grades that are 9% apart."""
    return int(8 * math.log2(1 + min(abs(test.change_percent or 0), 1e9)))


def _window(test: TestAssessment) -> ChangeWindow:
    settled = test.range_is_settled
    filed_span = None if settled else test.filed_span
    return ChangeWindow(test.range, test.filed.range, test.judgement.span, filed_span, settled)


def _trace(test: TestAssessment, window: int, smallest: float) -> TestDigest:
    cleared = (e.commit.sha for e in test.evidence if e.finding is Finding.CLEARED and e.commit)
    family = method_of(test.filed.name).rpartition(".")[0] or method_of(test.filed.group)
    return TestDigest(
        test.filed.id,
        family,
        window,
        test.verdict,
        test.override is not None,
        () if test.verdict.closable else test.firm_culprits,
        tuple(cleared),
        test.ruled_out is not None,
        leaning(test),
        test.filed.is_improvement,
        test.too_small,
        clarity_of(test, smallest),
        lab_state(test),
        0 if test.verdict.closable else _size(test),
        not test.points,
        tuple(e.commit.sha for e in test.evidence if e.finding is Finding.SUSPECT and e.commit),
        test.verdict is Verdict.NOISE and test.judgement.later_points >= _POINTS_AGAINST_OTHERS,
    )


def _name(traces: Sequence[TestDigest], largest: TestDigest) -> str:
    titles = (c.commit.title for trace in traces for c in trace.culprits if c.commit)
    if title := _PULL_NUMBERS.sub("", next(titles, "")):
        return textwrap.shorten(title, _NAME_WIDTH, placeholder=" …")
    families = [trace.family.split(".") for trace in traces if trace.verdict is largest.verdict]
    shared = commonprefix(families)
    # One shared word, such as "System", names nothing.
    own = largest.family or method_of(largest.id)
    parts = list(shared) if len(shared) > 1 else own.split(".")
    while len(parts) > 1 and len(".".join(parts)) > _NAME_WIDTH:
        del parts[0]
    return ".".join(parts)
