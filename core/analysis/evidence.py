"""Which evidence about a test still stands."""

from collections.abc import Callable, Iterable, Sequence

from msgspec.structs import replace

from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import Config, same_commit, same_range
from perftriage.core.model.judgement import CaveatKind
from perftriage.core.model.suspects import Shortlist

_SHOWS_A_CHANGE = {Finding.CULPRIT, Finding.REPRODUCED, Finding.NARROWED}
# Two culprits' shares are noisy, so together they may explain a little more than everything.
_MOST_EXPLAINED = 1.25
# One 95% interval in forty lies above zero by chance, and an issue may have dozens.
_SMALLEST_SEEN_PERCENT = 0.5


def standing(records: Iterable[Evidence]) -> tuple[Evidence, ...]:
    """Oldest first. Of two that disagree the higher level stands, and within a level the later."""
    kept: list[Evidence] = []
    for record in records:
        rivals = [old for old in kept if _disagree(old, record)]
        if all(old.level.rank <= record.level.rank for old in rivals):
            kept = [old for old in kept if old not in rivals] + [record]
    return tuple(kept)


def culprits(records: Sequence[Evidence]) -> tuple[Evidence, ...]:
    named = [record for record in records if record.finding is Finding.CULPRIT and record.commit]
    highest = max((record.level.rank for record in named), default=0)
    return tuple(record for record in named if record.level.rank == highest)


def reproduction(records: Sequence[Evidence]) -> Evidence | None:
    """The latest measurement that saw the change."""
    for record in reversed(records):
        if record.level is Level.MEASURED and record.finding in _SHOWS_A_CHANGE:
            return record
    return None


def with_lab_results(
    test: TestAssessment, records: Sequence[Evidence], speaks: Callable[[Evidence, Config], bool]
) -> TestAssessment:
    """Notes whether the lab saw the change or ruled it out. `records` are all that were made."""
    own = [record for record in records if record.test == test.filed.id]
    if reproduction(own):
        return replace(test, seen_in_lab=True)
    named = (r for r in test.evidence if r.finding in (Finding.CULPRIT, Finding.OUTSIDE_CAUSE))
    if test.override or test.is_held or any(record.level is not Level.GUESSED for record in named):
        return test
    if any(_saw_a_change(record, test.filed.change_percent) for record in own):
        return test
    for record in (one for one in reversed(own) if _spans_the_step(one, test)):
        if _rules_out_half(record, test.filed.change_percent) and speaks(record, test.filed.config):
            return replace(test, ruled_out=record)
    return test


def _saw_a_change(record: Evidence, filed_percent: float | None) -> bool:
    """Whether its interval shows a change in the filed direction, or a large one against it.

    A comparison may end on one that is small beside the filed change, or too noisy to confirm.
    """
    if not (record.effect and filed_percent):
        return False
    shares = record.effect.low / filed_percent, record.effect.high / filed_percent
    return min(shares) * abs(filed_percent) > _SMALLEST_SEEN_PERCENT or max(shares) < -0.5


def _spans_the_step(record: Evidence, test: TestAssessment) -> bool:
    """Whether the measured ends still hold the step, which new points or a person may have moved.

    A job measures the picked range, or else the filed one widened to where the history steps.
    """
    best, measured = test.range, record.range
    filed = best if test.range_is_settled else test.filed.range or best
    if not (filed and best and measured):
        return False
    spans = [best, replace(filed, baseline=best.baseline), replace(filed, compare=best.compare)]
    if all(caveat.kind is not CaveatKind.OUTSIDE_FILED_RANGE for caveat in test.judgement.caveats):
        spans.append(filed)
    return any(same_range(span, measured) for span in spans)


def _rules_out_half(record: Evidence, filed_percent: float | None) -> bool:
    if record.finding is not Finding.NOT_REPRODUCED or record.stand_in or not filed_percent:
        return False
    bounds = [] if record.detectable_percent is None else [abs(record.detectable_percent)]
    if record.effect:
        bounds.append(record.effect.high if filed_percent > 0 else -record.effect.low)
    return any(bound <= abs(filed_percent) / 2 for bound in bounds)


def guess(shortlist: Shortlist, test_id: str) -> Evidence | None:
    if not (shortlist.stands_out and shortlist.suspects and test_id in shortlist.tests):
        return None
    first = shortlist.suspects[0]
    return Evidence(
        Level.GUESSED,
        Finding.CULPRIT,
        test_id,
        Blame(first.sha, first.title),
        shortlist.range,
        note="; ".join(first.reasons),
    )


def _disagree(old: Evidence, new: Evidence) -> bool:
    findings = {old.finding, new.finding}
    if findings == {Finding.CULPRIT}:
        return old.level is new.level if _same_commit(old, new) else not _share_blame(old, new)
    if findings == {Finding.CULPRIT, Finding.CLEARED}:
        return _same_commit(old, new)
    if len(findings) == 1:
        same_subject = old.commit == new.commit or _same_commit(old, new)
        return old.level is new.level and same_subject
    if old.finding is Finding.INCONCLUSIVE:
        answers = new.level is Level.MEASURED and new.finding is not Finding.CLEARED
        return answers and not _same_occasion(old, new)
    if Finding.NOT_REPRODUCED in findings:
        return bool(findings & _SHOWS_A_CHANGE)
    return findings == {Finding.CULPRIT, Finding.OUTSIDE_CAUSE}


def _same_commit(one: Evidence, other: Evidence) -> bool:
    return bool(one.commit and other.commit and same_commit(one.commit.sha, other.commit.sha))


def _same_occasion(one: Evidence, other: Evidence) -> bool:
    """A colleague's record has only its job's token."""
    if one.job_token or other.job_token:
        return one.job_token == other.job_token
    return one.job is not None and one.job == other.job


def _share_blame(one: Evidence, other: Evidence) -> bool:
    """Whether both commits can be culprits: one job found them, or each explains only a part."""
    if one.level is not other.level:
        return False
    if _same_occasion(one, other):
        return True
    return bool(one.share and other.share and one.share + other.share <= _MOST_EXPLAINED)
