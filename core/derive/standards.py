"""What a measurement may decide about a test. The lab can be wrong, so each must earn its say.

To say anything, it needs a plausible level. To blame, it needs half of the lasting change, still
there at the newest commit. To clear, it needs today's commands on a host that covers the test.
"""

import math
from collections.abc import Container, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from perftriage.core.analysis.evidence import SHOWS_A_CHANGE, reproduction
from perftriage.core.lab.platforms import coverage_of
from perftriage.core.model.assessment import TestAssessment, Tried
from perftriage.core.model.evidence import (
    Attempt,
    Coverage,
    Evidence,
    Finding,
    Level,
    OuterCheck,
    account_setup,
)
from perftriage.core.model.filing import FiledTest, same_commit, same_range
from perftriage.core.model.judgement import EVEN_CHANCE, CaveatKind, Verdict
from perftriage.core.settings import Settings
from perftriage.core.units import NANOSECONDS, PER_SECOND, Quantity, format_percent

NEGATIVE = frozenset({Finding.CLEARED, Finding.NOT_REPRODUCED, Finding.GONE})
_POSITIVE = SHOWS_A_CHANGE | {Finding.SUSPECT}
_MACHINES_DIFFER = 5  # in speed, by a factor of at most this
# One 95% interval in forty lies above zero by chance, and an issue may have dozens.
_SMALLEST_SEEN_PERCENT = 0.5
_LEAST_CHANCE_TO_BLAME, SURE_CHANCE = 0.1, 0.8


class Lab(NamedTuple):
    """What is known of the lab, apart from any one record."""

    settings: Settings
    setup: str  # today's
    vouched: Container[str]  # the setups that a person has vouched for
    doubted: Container[str]  # the tokens of the jobs that ran while the lab was in doubt
    retired: Container[str] = ()  # the setups that colleagues gave up, by `account_setup`


def admit(
    test: TestAssessment, records: Sequence[Evidence], lab: Lab
) -> tuple[TestAssessment, list[Evidence]]:
    """The test with what was tried on it, and its own records as far as they count."""
    counted, odd = [], None
    tried: list[Tried] = []
    for record in records:
        if not record.is_from_lab:
            counted.append(record)
            continue
        is_current = _is_current(record, lab)
        if not is_plausible(record, test.filed, lab.vouched):
            odd = record if is_current else odd
        elif is_current or record.finding in _POSITIVE:
            coverage = coverage_of(lab.settings, record, test.filed.config)
            was_cut_short = bool(record.attempt and not record.attempt.is_final)
            record = _as_far_as_it_counts(record, coverage, lab)
            counted.append(record)
            if is_current and not _was_overruled(record, records):
                tried += (Tried(a, coverage, was_cut_short) for a in _asked(record, test, coverage))
    counted, awaits_check = _blaming_only_what_lasts(test, counted)
    return replace(test, tried=tuple(tried), odd=odd, awaits_check=awaits_check), counted


def is_plausible(record: Evidence, filed: FiledTest, vouched: Container[str]) -> bool:
    """Whether its level could be this test's on another machine, or a person says that it is."""
    if record.typical is None or record.conditions.setup in vouched:
        return True
    return is_near(record.typical, filed.baseline, filed.compare)


def is_near(seen: Quantity, baseline: Quantity, compare: Quantity) -> bool:
    """Whether it is no further from these levels than machines differ."""
    value, unit = seen.value, baseline.unit
    if {seen.unit, unit} == {NANOSECONDS, PER_SECOND} and value > 0:
        value = 1e9 / value
    elif seen.unit and unit and seen.unit != unit:
        return False
    low, high = sorted(map(abs, (baseline.value, compare.value)))
    return low / _MACHINES_DIFFER <= abs(value) <= high * _MACHINES_DIFFER


def _is_current(record: Evidence, lab: Lab) -> bool:
    """Whether whoever measured still has those commands, or gave them for that one job."""
    made = record.conditions
    if record.colleague:
        return made.by_flags or account_setup(record.colleague, made.setup) not in lab.retired
    return made.by_flags or made.setup in ("", lab.setup)


def _was_overruled(record: Evidence, records: Sequence[Evidence]) -> bool:
    """Whether a person has since ruled its culprit out. The lab then has one more turn."""
    if record.finding is not Finding.CULPRIT or not record.commit:
        return False
    later = (r for r in records if r.finding is Finding.CLEARED and r.at >= record.at)
    return any(
        not r.is_from_lab and r.commit and same_commit(r.commit.sha, record.commit.sha)
        for r in later
    )


def is_undecided(record: Evidence) -> bool:
    """Whether its job ran and named nothing. One binary can differ a little from itself."""
    return record.finding is Finding.INCONCLUSIVE and record.attempt is not None


def _as_far_as_it_counts(record: Evidence, coverage: Coverage, lab: Lab) -> Evidence:
    is_doubted = record.job_token in lab.doubted
    if record.finding not in NEGATIVE and not (is_doubted and is_undecided(record)):
        return record
    # A host in doubt is asked again. A declared one has the last word, once it is mended.
    again = record.attempt and replace(record.attempt, is_final=False)
    if coverage is Coverage.NONE:
        why, attempt = "does not cover the test", again if is_doubted else record.attempt
    elif is_doubted:
        why, attempt = "is in doubt", None if coverage is Coverage.DECLARED else again
    else:
        return record
    reservation = f"That host {why}, so this clears nothing."
    return _weakened(replace(record, attempt=attempt), Finding.INCONCLUSIVE, reservation)


def _weakened(record: Evidence, finding: Finding, why: str) -> Evidence:
    return replace(record, finding=finding, note=f"{record.note} {why}", reservation=why)


def _asked(record: Evidence, test: TestAssessment, coverage: Coverage) -> list[Attempt]:
    if record.stand_in:
        return []
    if (attempt := record.attempt) is None:
        # A host that does not cover the test may be unable to run it.
        could_not = record.could_not_run and coverage is Coverage.NONE and not record.commit
        return [Attempt("bisect", is_final=False)] if could_not else []
    if record.finding is not Finding.NOT_REPRODUCED or attempt.check:
        return [attempt]
    # Both kinds of job begin with the ends, which say nothing once the step has moved.
    kinds = ("verify", "bisect") if _spans_the_step(record, test) else ()
    return [replace(attempt, kind=kind) for kind in kinds]


def _blaming_only_what_lasts(
    test: TestAssessment, records: list[Evidence]
) -> tuple[list[Evidence], OuterCheck | None]:
    """Makes suspects of what is too small or may be gone. Also says which check could tell."""
    if test.filed.is_improvement:
        return records, None
    records = [_gone_if_small(record, test) for record in records]
    seen = [r for r in records if r.is_from_lab and r.finding in SHOWS_A_CHANGE]
    later = {_check_of(r): r for r in records if r.finding in (Finding.STILL_THERE, Finding.GONE)}
    culprits = [record for record in seen if record.finding is Finding.CULPRIT]
    # A commit that was measured twice explains no more for it.
    most = {r.commit.sha: _at_most(r, test) for r in culprits if r.commit and r.effect}
    # What is left at a later commit may be any one culprit's, so it must be half of them all.
    together = sum({r.commit.sha: _size(r, test) for r in culprits if r.commit}.values())
    why, awaited = {}, None
    for record in seen:
        size = together if record in culprits else _size(record, test)
        checks = _checks_needed(test, record, size)
        if record in culprits and most and sum(most.values()) < test.lasting_percent / 2:
            lasting = format_percent(test.lasting_percent).lstrip("+")
            why[record] = f"That is under half of the lasting change of {lasting}."
        elif any(c in later and not _holds_half(later[c], size, test) for c in checks):
            why[record] = "Most of it is gone at a later commit."
        elif missing := next((check for check in checks if check not in later), None):
            why[record] = "It has not been shown to last."
            awaited = awaited or missing
        elif record in culprits and OuterCheck.WEAKEST in checks and _is_denied(test):
            why[record] = "Its history says that nothing has lasted."
    return [_weakened(r, Finding.SUSPECT, why[r]) if r in why else r for r in records], awaited


def _size(record: Evidence, test: TestAssessment) -> float:
    return test.worse_by(record.effect.percent) if record.effect else 0.0


def _at_most(record: Evidence, test: TestAssessment) -> float:
    effect = record.effect
    return max(test.worse_by(effect.low), test.worse_by(effect.high)) if effect else math.inf


def _gone_if_small(record: Evidence, test: TestAssessment) -> Evidence:
    is_left = record.finding is Finding.STILL_THERE
    is_small = is_left and _at_most(record, test) < test.lasting_percent / 2
    return replace(record, finding=Finding.GONE) if is_small else record


def _checks_needed(test: TestAssessment, record: Evidence, size: float) -> list[OuterCheck]:
    """A history without a sure step may be right, and what the lab saw belong to a few builds.

    The builds that it has most against the change tell. A cause of other tests needs no such proof.
    """
    extent, checks = test.judgement.extent, []
    if not _history_shows(test, size):
        checks.append(OuterCheck.NEWEST)
    is_doubted = extent and extent.weakest and not has_a_sure_step(test)
    if is_doubted and record.attempt and not record.attempt.commit:
        checks.append(OuterCheck.WEAKEST)
    return checks


def has_a_sure_step(test: TestAssessment) -> bool:
    return test.judgement.verdict is Verdict.REGRESSION and test.judgement.chance >= SURE_CHANCE


def _is_denied(test: TestAssessment) -> bool:
    """Whether its history outweighs a few builds, as they can pass every check by their offsets."""
    return test.judgement.chance < _LEAST_CHANCE_TO_BLAME


def _holds_half(later: Evidence, size: float, test: TestAssessment) -> bool:
    is_there = later.finding is Finding.STILL_THERE
    return is_there and (not later.effect or _size(later, test) >= size / 2)


def _history_shows(test: TestAssessment, size: float) -> bool:
    """Whether the newest points hold half of this change. Without any, nothing newer is known."""
    if test.judgement.extent is None:
        return not test.history_unread
    # A rise from zero has no percentage, so there may be no reading.
    return test.stands and all(test.worse_by(now) >= size / 2 for now in test.judgement.extent.now)


def with_lab_results(test: TestAssessment, records: Sequence[Evidence], lab: Lab) -> TestAssessment:
    """Notes whether the lab saw the change or ruled it out. `records` are all that count."""
    gone = [record for record in records if record.finding is Finding.GONE and not test.stands]
    suspected = any(record.finding is Finding.SUSPECT for record in records)
    if reproduction(records) or (suspected and not gone):
        return replace(test, seen_in_lab=True)
    named = (r for r in test.evidence if r.finding in (Finding.CULPRIT, Finding.OUTSIDE_CAUSE))
    if test.override or test.is_held or any(record.level is not Level.GUESSED for record in named):
        return test
    # What is gone at the newest commit is gone, whatever an older one showed.
    if any(_saw_a_change(record, test, lab.settings) for record in gone[-1:] or records):
        return test
    clearing = [
        record
        for record in (*(r for r in records if _spans_the_step(r, test)), *gone[-1:])
        if _rules_out_half(record, test) and _may_clear(record, test, lab.settings)
    ]
    if not clearing:
        return test
    is_wide = any(_check_of(record) for record in clearing)
    is_in_place = (
        is_wide
        or not test.may_lie_elsewhere
        or bool(test.judgement.extent and test.judgement.extent.is_sharp)
    )
    return replace(test, ruled_out=clearing[-1]) if is_in_place else test


def _may_clear(record: Evidence, test: TestAssessment, settings: Settings) -> bool:
    """Another processor may not show a step. So it clears only what the history has lost too."""
    coverage, judgement = coverage_of(settings, record, test.filed.config), test.judgement
    if coverage is not Coverage.ALIKE:
        return coverage is Coverage.DECLARED
    if judgement.extent is None or Verdict.REGRESSION in (judgement.verdict, test.verdict):
        return False
    left = test.worse_by(judgement.extent.now[-1]) if judgement.extent.now else 0.0
    back = min(abs(test.filed.change_percent or 0.0) / 2, settings.actions.smallest_change or 100)
    return judgement.chance <= EVEN_CHANCE and left < back and not test.stands


def _saw_a_change(record: Evidence, test: TestAssessment, settings: Settings) -> bool:
    """Whether its interval shows a change that could matter, or a large one against the filed.

    A comparison may end on one that is small beside the filed change, or too noisy to confirm.
    """
    if not (record.effect and (filed := test.filed.change_percent)):
        return False
    low, high = sorted(end * abs(filed) / filed for end in (record.effect.low, record.effect.high))
    # A lasting step that shows a little here may be large on the lab's processor.
    least = 0 if test.judgement.verdict is Verdict.REGRESSION else settings.actions.smallest_change
    could_matter = low > _SMALLEST_SEEN_PERCENT and high >= least
    return could_matter or (high < -abs(filed) / 2 and not _check_of(record))


def _check_of(record: Evidence) -> OuterCheck | None:
    return record.attempt.check if record.attempt else None


def _spans_the_step(record: Evidence, test: TestAssessment) -> bool:
    """Whether it found nothing between ends that still hold the step, which may have moved.

    A job measures the picked range, or else the filed one widened to where the history steps.
    """
    best, measured = test.range, record.range
    filed = best if test.range_is_settled else test.filed.range or best
    if not (filed and best and measured and record.finding is Finding.NOT_REPRODUCED):
        return False
    if _check_of(record) is OuterCheck.WIDER:
        return not test.range_is_settled
    spans = [best, replace(filed, baseline=best.baseline), replace(filed, compare=best.compare)]
    if all(caveat.kind is not CaveatKind.OUTSIDE_FILED_RANGE for caveat in test.judgement.caveats):
        spans.append(filed)
    return any(same_range(span, measured) for span in spans)


def _rules_out_half(record: Evidence, test: TestAssessment) -> bool:
    if record.stand_in or not (filed := test.filed.change_percent):
        return False
    bounds = [] if record.detectable_percent is None else [abs(record.detectable_percent)]
    if record.effect:
        bounds.append(record.effect.high if filed > 0 else -record.effect.low)
    return any(bound <= test.lasting_percent / 2 for bound in bounds)
