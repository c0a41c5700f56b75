"""Which evidence about a test still stands."""

from collections.abc import Iterable, Sequence

from perftriage.core.model.evidence import Blame, Evidence, Finding, Level
from perftriage.core.model.filing import same_commit
from perftriage.core.model.suspects import Shortlist

SHOWS_A_CHANGE = frozenset(
    {Finding.CULPRIT, Finding.REPRODUCED, Finding.NARROWED, Finding.STILL_THERE}
)
# Two culprits' shares are noisy, so together they may explain a little more than everything.
_MOST_EXPLAINED = 1.25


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
        if record.level is Level.MEASURED and record.finding in SHOWS_A_CHANGE:
            return record
    return None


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
    if findings == {Finding.STILL_THERE, Finding.GONE}:
        return True
    if Finding.NOT_REPRODUCED in findings:
        return bool(findings & SHOWS_A_CHANGE - {Finding.STILL_THERE})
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
