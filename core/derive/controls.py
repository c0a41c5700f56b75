"""Whether a host shows the steps that surely exist. If not, it may measure nothing at all."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from perftriage.core.analysis.evidence import SHOWS_A_CHANGE
from perftriage.core.clock import DAY
from perftriage.core.derive.standards import (
    NEGATIVE,
    SURE_CHANCE,
    has_a_sure_step,
    is_plausible,
    is_undecided,
)
from perftriage.core.lab.platforms import counts_for
from perftriage.core.model.assessment import Judged, TestAssessment
from perftriage.core.model.event import Doubt
from perftriage.core.model.evidence import Evidence, Finding
from perftriage.core.settings import Settings

_SURE_PERCENT = 5.0
# Failures in a row: on a host that has shown nothing lately, and on one that has.
_TO_DOUBT, _TO_DOUBT_A_PROVEN_HOST = 2, 12
_CHANCE_OF_ALL_NOISE = (1 - SURE_CHANCE) ** _TO_DOUBT


class _Trial(NamedTuple):
    record: Evidence
    key: str
    is_control: bool
    chance: float  # that this host had a step to show


def doubts(issues: Iterable[Judged], settings: Settings) -> dict[str, Doubt]:
    """By job's token, for each job that found nothing while its host was in doubt.

    Such a job never counts again, even once the host shows a step: it may have been mended since.
    """
    by_host: dict[tuple[str, str, str], list[_Trial]] = defaultdict(list)
    for judged in issues:
        for record in judged.evidence:
            test = judged.assessment.test(record.test) if record.job_token else None
            if test and is_plausible(record, test.filed, judged.vouched):
                is_fair = counts_for(settings, record, test.filed.config) and test.stands
                is_fair = is_fair and not judged.assessment.cautions
                chance = test.judgement.chance if is_fair else 0.0
                trial = _Trial(record, judged.assessment.key, is_fair and _is_control(test), chance)
                by_host[record.colleague, record.host, record.conditions.setup].append(trial)
    return {token: doubt for trials in by_host.values() for token, doubt in _of_one_host(trials)}


def _of_one_host(trials: list[_Trial]) -> Iterator[tuple[str, Doubt]]:
    stretch: list[_Trial] = []
    shown_at = None
    for trial in sorted(trials, key=lambda one: (one.record.at, one.record.finding in NEGATIVE)):
        if trial.record.finding in SHOWS_A_CHANGE or trial.record.finding is Finding.SUSPECT:
            yield from _doubted(stretch, shown_at, goes_on=False)
            stretch, shown_at = [], trial.record.at
        elif trial.record.finding in NEGATIVE or is_undecided(trial.record):
            stretch.append(trial)
    yield from _doubted(stretch, shown_at, goes_on=True)


def _doubted(
    stretch: list[_Trial], shown_at: float | None, *, goes_on: bool
) -> Iterator[tuple[str, Doubt]]:
    missed = [t for t in stretch if t.chance and t.record.finding is Finding.NOT_REPRODUCED]
    failed = [trial for trial in missed if trial.is_control]
    # One cause is filed for many tests, and one test on many machines.
    count = min(len({one.key for one in failed}), len({one.record.test for one in failed}))
    is_proven = failed and shown_at is not None and failed[-1].record.at - shown_at < DAY
    is_unlikely = shown_at is None and _are_hardly_all_noise(missed)
    if is_unlikely or count >= (_TO_DOUBT_A_PROVEN_HOST if is_proven else _TO_DOUBT):
        last = (missed if is_unlikely else failed)[-1].record
        is_ours = goes_on and not last.colleague
        doubt = Doubt(last.host if is_ours else "", last.conditions.setup, count, last.at)
        yield from ((trial.record.job_token, doubt) for trial in stretch)


def _are_hardly_all_noise(missed: list[_Trial]) -> bool:
    """A young step proves little, but several add up."""
    by_issue = {one.key: one for one in sorted(missed, key=lambda one: one.chance)}
    by_test = {one.record.test: one.chance for one in by_issue.values()}
    all_noise = math.prod(1 - chance for chance in by_test.values())
    return len(by_test) >= _TO_DOUBT and all_noise <= _CHANCE_OF_ALL_NOISE


def _is_control(test: TestAssessment) -> bool:
    if not (has_a_sure_step(test) and (size := test.judgement.size)):
        return False
    return min(test.worse_by(size.low), test.worse_by(size.high)) >= _SURE_PERCENT
