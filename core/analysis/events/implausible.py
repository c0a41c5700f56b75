"""The causes that wait for a person, as their commits should not be able to move a benchmark."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from perftriage.core.analysis.events.digests import Digest
from perftriage.core.model.event import Event
from perftriage.core.model.evidence import Level


def with_implausible_causes(
    digests: Sequence[Digest], events: Mapping[str, Event], handed_over: Iterable[str]
) -> dict[str, Event]:
    """A person has looked once the commit is confirmed on any issue, or has been handed over."""
    records = [r for one in digests if one.culprits for t in one.tests for r in t.culprits]
    named = [(r.commit, r.level) for r in records if r.commit]
    seen = {sha[:7] for sha in handed_over}
    seen |= {commit.sha[:7] for commit, level in named if level is Level.CONFIRMED}
    unseen = {
        c.sha[:7]: c.changes_only for c, _ in named if c.changes_only and c.sha[:7] not in seen
    }
    result = dict(events)
    for key, event in events.items() if unseen else ():
        causes = (replace(c, implausible=unseen.get(c.commit.sha[:7], "")) for c in event.causes)
        result[key] = replace(event, causes=tuple(causes))
    return result
