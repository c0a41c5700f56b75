"""The range that an event's issues agree on, by a vote, so that one misplaced step is outvoted."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from perftriage.core.analysis.events.clusters import Member
from perftriage.core.analysis.events.digests import certainty
from perftriage.core.analysis.events.timeline import Interval, Timeline
from perftriage.core.model.filing import CommitRange

# A history's own step counts a little more than the filed range, and a measurement beats both.
_FITTED_VOTES, _FILED_VOTES, _SETTLED_VOTES = 10, 9, 10**9


class _Claim(NamedTuple):
    interval: Interval
    range: CommitRange
    votes: int


def agreed_range(issues: Sequence[Member], timeline: Timeline) -> CommitRange | None:
    """What the ranges around the place with most votes share. Only the surest issues vote."""
    placed = [m for m in issues if m.intervals and m.digest.windows[0].range]
    surest = min((certainty(m.digest.tests[0].verdict) for m in placed), default=0)
    voters = [m for m in placed if certainty(m.digest.tests[0].verdict) == surest]
    if len(voters) < 2:
        return voters[0].digest.windows[0].range if voters else None
    claims = [_claims(member, timeline) for member in voters]
    place = _most_voted([claim for own in claims for claim in own])
    around = ([c for c in own if c.interval[0] <= place < c.interval[1]] for own in claims)
    agreeing = [own[0] for own in around if own]
    return CommitRange(
        max(agreeing, key=lambda claim: claim.interval[0]).range.baseline,
        min(agreeing, key=lambda claim: claim.interval[1]).range.compare,
    )


def _claims(member: Member, timeline: Timeline) -> list[_Claim]:
    window = member.digest.windows[0]
    votes = _SETTLED_VOTES if window.is_settled or member.digest.culprits else _FITTED_VOTES
    claims = [_Claim(member.intervals[0], window.range, votes)] if window.range else []
    if window.filed and (filed := timeline.filed_interval(window)):
        claims.append(_Claim(filed, window.filed, _FILED_VOTES))
    return claims


def _most_voted(claims: Sequence[_Claim]) -> float:
    """The start of the stretch with most votes. In a tie, one that the lead allows."""
    lead = claims[0]._replace(votes=1)
    changes = sorted(
        change
        for (start, end), _, votes in (lead, *claims)
        for change in ((start, votes), (end, -votes))
    )
    totals = list(accumulate(votes for _, votes in changes))
    return changes[totals.index(max(totals))][0]
