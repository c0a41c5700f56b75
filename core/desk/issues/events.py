"""What follows from an assessment: its event, its proposal and its row."""

import hashlib
from collections import Counter
from collections.abc import Mapping

from msgspec import msgpack
from msgspec.structs import replace

from perftriage.core.actions.outbox.preview import summarise
from perftriage.core.analysis.causes import with_causes
from perftriage.core.analysis.corroboration import with_event
from perftriage.core.analysis.events.digests import Digest, digest
from perftriage.core.analysis.events.group import MOST_SIBLINGS, group
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.proposals import (
    awaits_its_culprit,
    is_dealt_with,
    lacks_a_host,
    propose,
)
from perftriage.core.desk.sources.commits import Containment
from perftriage.core.model.assessment import Assessment, Event
from perftriage.core.model.issue import IssueSource
from perftriage.core.model.plan import Rule, WriteKind
from perftriage.core.queue.rows import to_row
from perftriage.core.store import decisions, issues, notes, rows

_BATCH = 100  # issues to a transaction, so that other processes get their turn


def save_assessment_and_row(desk: Desk, assessment: Assessment, scope: str) -> None:
    """Stores the assessment, its digest and its row. Call it inside a transaction of the cache."""
    cache, key = desk.cache, assessment.key
    issues.put_assessment(cache, assessment)
    _put_digest(desk, assessment, scope)
    plan = propose(desk, assessment)
    in_queue = assessment.is_open and assessment.repo == scope and not is_dealt_with(desk, plan)
    is_local = assessment.source is not IssueSource.GITHUB
    is_back = assessment.repo != scope and awaits_its_culprit(desk, assessment, plan)
    is_queued = in_queue or is_back or is_local or plan.has(WriteKind.REOPEN)
    hand_over = None if is_queued and plan.steps else assessment.hand_over
    is_followed = hand_over is not None and not hand_over.is_finished(desk.clock.now())
    if not (is_queued or is_followed):
        rows.drop_row(cache, key)
        return
    pending = bool(assessment.tests) and issues.awaits_histories(cache, key)
    row = to_row(assessment, plan.rule, summarise(plan), pending)
    if is_followed:
        row = replace(row, is_transferred=True, hand_over=hand_over)
        rows.put_row(cache, rows.followed_scope(scope), row)
    else:
        is_transferred, no_host = is_back and not is_local, lacks_a_host(desk, assessment, plan)
        rows.put_row(cache, scope, replace(row, is_transferred=is_transferred, no_host=no_host))


def mark_ungrouped(desk: Desk, scope: str, *, urgent: bool = True) -> None:
    """Note that the scope's events are out of date. An urgent change could stop a close."""
    with desk.cache.transaction():
        changes = _count(desk, notes.CHANGES, scope) + 1
        notes.CHANGES.put(desk.cache, scope, changes)
        if urgent:
            notes.URGENT_AT.put(desk.cache, scope, changes)


def nearest_siblings(desk: Desk, assessment: Assessment) -> list[str]:
    """The keys of the listed siblings, and of those that postponed closes move into the list."""
    if (event := assessment.event) is None:
        return []
    next_up = issues.open_members(desk.cache, event.id, MOST_SIBLINGS + 1)
    keys = dict.fromkeys([*(sibling.key for sibling in event.siblings), *next_up])
    return [key for key in keys if key != assessment.key]


def regroup(desk: Desk, scope: str) -> None:
    """Bring the scope's events up to date. Costs nothing when no issue has changed.

    While the outbox runs, mere closes wait for its last plan, so that they share one regrouping.
    """
    changes, grouped = _count(desk, notes.CHANGES, scope), _count(desk, notes.GROUPED_AT, scope)
    if changes == grouped:
        return
    if _count(desk, notes.URGENT_AT, scope) <= grouped and audit.has_more_to_run(desk):
        return
    stored = issues.digests_in(desk.cache, scope)
    digests = [desk.cache.decode(record, Digest) for _, _, record in stored]
    repo = scope if desk.is_repository(scope) else ""
    groupings = decisions.GROUPINGS.of_all(desk.journal)
    events = group(digests, groupings, issues_repo=repo, holds=Containment(desk))
    has_causes = repo and any(one.culprits for one in digests)
    leads = (audit.handed_over(desk), _about_to_be_handed_over(desk)) if has_causes else ({}, ())
    events = with_causes(digests, events, repo, *leads)
    moved = [key for key, event_hash, _ in stored if _hash(events.get(key)) != event_hash]
    for start in range(0, len(moved), _BATCH):
        _give_events(desk, scope, moved[start : start + _BATCH], events)
    sizes = Counter(event.id for event in events.values())
    crowded = [(key, event.id) for key, event in events.items() if sizes[event.id] > MOST_SIBLINGS]
    with desk.cache.transaction():
        issues.put_open_members(desk.cache, scope, crowded)
        notes.GROUPED_AT.put(desk.cache, scope, changes)


def _about_to_be_handed_over(desk: Desk) -> set[str]:
    approved = (one.plan for one in audit.unfinished(desk))
    plans = (*decisions.STAGED.of_all(desk.journal).values(), *approved)
    return {plan.key for plan in plans if plan.rule is Rule.KNOWN_REGRESSION}


def _count(desk: Desk, counter: notes.Namespace[int], scope: str) -> int:
    return counter.get(desk.cache, scope) or 0


def _put_digest(desk: Desk, assessment: Assessment, scope: str) -> None:
    key, event, new = assessment.key, assessment.event, digest(assessment)
    packed = msgpack.encode(new)
    old = issues.put_digest(desk.cache, key, scope, packed, _hash(event))
    if old == packed:
        return
    # A close moves no issue to another event and ends no contradiction. It only changes the
    # order within its event, which matters when the others' duplicates rest on its culprits.
    only_closed = old == msgpack.encode(replace(new, is_open=True))
    lends_culprits = bool(event and any(cause.related for cause in event.causes))
    mark_ungrouped(desk, scope, urgent=lends_culprits or not only_closed)
    if not new.is_open:
        issues.drop_open_member(desk.cache, key)


def _give_events(desk: Desk, scope: str, keys: list[str], events: Mapping[str, Event]) -> None:
    with desk.cache.transaction():
        for key in keys:
            if assessment := issues.get_assessment(desk.cache, key):
                save_assessment_and_row(desk, with_event(assessment, events.get(key)), scope)


def _hash(event: Event | None) -> bytes:
    return hashlib.blake2b(msgpack.encode(event), digest_size=8).digest()
