"""What follows from an assessment: its place in an event, its proposal and its row."""

import hashlib
from collections.abc import Mapping

from msgspec import msgpack
from msgspec.structs import replace

from perftriage.core.actions.describing import summarise
from perftriage.core.analysis.digests import Digest, digest
from perftriage.core.analysis.events import group
from perftriage.core.desk import Desk
from perftriage.core.desk.containment import Containment
from perftriage.core.desk.proposals import propose
from perftriage.core.model.assessment import Assessment, Event
from perftriage.core.model.issue import Source
from perftriage.core.model.plan import Rule
from perftriage.core.queue.summarising import to_row
from perftriage.core.store import decisions, issues, rows

_CHANGES, _GROUPED = "changes", "grouped"
_BATCH = 100  # issues to a transaction, so that other processes get their turn


def publish(desk: Desk, assessment: Assessment, scope: str) -> None:
    """Call this inside a transaction of the cache."""
    cache, key = desk.cache, assessment.key
    issues.put_assessment(cache, assessment)
    packed = msgpack.encode(digest(assessment))
    if issues.put_digest(cache, key, scope, packed, _hash(assessment.event)):
        mark_ungrouped(desk, scope)
    plan = propose(desk, assessment)
    in_queue = assessment.is_open and assessment.repo == scope
    if in_queue or plan.rule is Rule.REOPEN or assessment.source is not Source.GITHUB:
        pending = bool(assessment.tests) and not issues.due_at(cache, key)
        rows.put_row(cache, scope, to_row(assessment, plan.rule, summarise(plan), pending))
    else:
        rows.drop_row(cache, key)


def mark_ungrouped(desk: Desk, scope: str) -> None:
    with desk.cache.transaction():
        desk.cache.remember(_CHANGES, scope, (desk.cache.recall(_CHANGES, scope, int) or 0) + 1)


def regroup(desk: Desk, scope: str) -> None:
    """Bring the scope's events up to date. Costs nothing when no issue has changed."""
    changes = desk.cache.recall(_CHANGES, scope, int)
    if changes == desk.cache.recall(_GROUPED, scope, int):
        return
    stored = issues.digests_in(desk.cache, scope)
    events = group(
        [desk.cache.decode(record, Digest) for _, _, record in stored],
        decisions.GROUPINGS.of_all(desk.journal),
        issues_repo=scope if scope == desk.settings.github.issues else "",
        holds=Containment(desk),
    )
    moved = [key for key, event_hash, _ in stored if _hash(events.get(key)) != event_hash]
    for start in range(0, len(moved), _BATCH):
        _give_events(desk, scope, moved[start : start + _BATCH], events)
    desk.cache.remember(_GROUPED, scope, changes)


def _give_events(desk: Desk, scope: str, keys: list[str], events: Mapping[str, Event]) -> None:
    with desk.cache.transaction():
        for key in keys:
            if assessment := issues.get_assessment(desk.cache, key):
                publish(desk, replace(assessment, event=events.get(key)), scope)


def _hash(event: Event | None) -> bytes:
    return hashlib.blake2b(msgpack.encode(event), digest_size=8).digest()
