"""Runs the derivation for whatever has changed. Nothing else writes an assessment or a row."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from msgspec import msgpack
from msgspec.structs import replace

from perftriage.core.clock import HOUR
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.facts import IssueFacts
from perftriage.core.model.issue import Issue, IssueSource
from perftriage.core.model.series import NOT_FETCHED
from perftriage.core.store import derived, facts, histories, issues, notes, rows
from perftriage.core.store.derived import Stage, Ungrouped

_BATCH = 100  # issues to a transaction, so that other processes get their turn


def refresh(desk: Desk, *, regroup: bool = True) -> None:
    """Never uses the network, and costs next to nothing when nothing has changed.

    Grouping reads a whole queue, so a long sync leaves it out of most of its refreshes.
    """
    assert not desk.journal.in_transaction, "facts that may be rolled back must not be derived from"
    _mark_touched(desk)
    _work_through(desk, (Stage.SCHEDULE, Stage.JUDGE), _judge)
    for scope in derived.ungrouped(desk.cache) if regroup else ():
        # While the outbox runs, mere closes wait for its last plan and share one grouping.
        if scope.urgent or not audit.has_more_to_run(desk):
            _group(desk, scope)
    _work_through(desk, (Stage.CONCLUDE,), _conclude)


def fetch_and_refresh(desk: Desk) -> None:
    """Also asks GitHub for the commits that grouping had to do without."""
    refresh(desk)
    while fetch_lacking_ranges(desk):
        refresh(desk)


def fresh_assessment(desk: Desk, key: str) -> Assessment:
    """The assessment, with all that has been stored until now."""
    refresh(desk)
    if (assessment := assessment_of(desk, key)) is None:
        raise InputError(f"{key} has left the queue.")
    return assessment


def lacks_ranges(desk: Desk) -> bool:
    return bool(notes.LACKING_RANGES.names(desk.cache))


def fetch_lacking_ranges(desk: Desk) -> bool:
    """True when a refresh would now know more."""
    learnt = False
    for scope in notes.LACKING_RANGES.names(desk.cache):
        from perftriage.core.desk.sources.commits import fetch_ranges

        listed, left = fetch_ranges(desk, notes.LACKING_RANGES.get(desk.cache, scope) or ())
        notes.LACKING_RANGES.keep(desk.cache, scope, left)
        if listed:
            derived.mark_ungrouped(desk.cache, scope)
            learnt = True
    return learnt


def _mark_touched(desk: Desk) -> None:
    cache, journal = desk.cache, desk.journal
    journal.is_touched = False
    if notes.JOURNAL_READ.get(cache) == journal.position():
        return
    with cache.transaction():
        read, now = notes.JOURNAL_READ.get(cache), journal.position()
        if read is None or read[0] != now[0] or read[1] > now[1]:  # another journal, or a backup
            derived.mark_scope(cache, None)
        else:
            for key in journal.touched_since(read[1]):
                derived.mark_touched(cache, key)
                if key == facts.LAB:
                    derived.mark_scope(cache, None)
        notes.JOURNAL_READ.put(cache, "", now)


def _work_through(
    desk: Desk, stages: Sequence[Stage], work: Callable[[Desk, str, str, Stage], None]
) -> None:
    while derived.marked(desk.cache, stages, 1):
        # Inputs are read under the lock, so that a slower process cannot store an older answer.
        with desk.cache.transaction():
            for key, scope, stage in derived.marked(desk.cache, stages, _BATCH):
                work(desk, key, scope, stage)


def _judge(desk: Desk, key: str, scope: str, stage: Stage) -> None:
    # The statistics are slow to load, and most commands have nothing to derive.
    from perftriage.core.derive.group import digest_of, is_urgent
    from perftriage.core.derive.judge import judge
    from perftriage.core.history import schedule

    cache, settings, now = desk.cache, desk.settings, desk.clock.now()
    issue, filing = issues.get_issue(cache, key), issues.get_filing(cache, key)
    if issue is None or filing is None:
        if derived.drop(cache, key):
            derived.mark_ungrouped(cache, scope)
        return
    stored = histories.histories_of(cache, key)
    own = {test.id: stored.get(test.id, NOT_FETCHED) for test in filing.tests}
    judged = judge(issue, filing, own, _facts_of(desk, issue), settings, now)
    is_fetched = stage is Stage.SCHEDULE and own.keys() <= stored.keys()
    if is_fetched and not issues.has_fixed_histories(cache, key):
        age, usual = now - (issue.created_at or now), settings.history.refresh_hours * HOUR
        interval = schedule.refresh_interval(judged.assessment.tests, age, usual)
        issues.set_due(cache, key, schedule.next_fetch(own.values(), interval, now))
    judged = replace(judged, pending=bool(own) and issues.awaits_histories(cache, key))
    digest = digest_of(judged, settings)
    packed = msgpack.encode(digest)
    if (old := derived.put_judged(cache, scope, judged, packed)) != packed:
        before = cache.decode(old, type(digest)) if old else None
        urgent = is_urgent(before, digest, derived.get_event(cache, key))
        derived.mark_ungrouped(cache, scope, urgent=urgent)
        if judged.assessment.accusations:  # drafts may rest on its culprit
            derived.mark_drafts_ungrouped(cache)


def _facts_of(desk: Desk, issue: Issue) -> IssueFacts:
    """What was learnt of a report before we filed or transferred it holds under its new number."""
    from perftriage.core.actions.outbox.markers import is_marked

    may_be_ours = issue.repo != desk.settings.github.issues or is_marked(issue.body)
    makers = audit.that_made(desk, issue.ref) if issue.ref and may_be_ours else []
    former = makers[0].issue if makers else ""
    own = facts.read_facts(desk.journal, issue.key)
    both = facts.read_facts(desk.journal, former) + own if former else own
    approvals = audit.entries_of(desk, issue.key)
    evidence = tuple(facts.EVIDENCE.among(both).values())
    return IssueFacts(
        evidence=evidence,
        vouched=frozenset(facts.VOUCHED.of_issue(desk.journal, facts.LAB) if evidence else ()),
        retired=frozenset(facts.RETIRED.of_issue(desk.journal, facts.LAB) if evidence else ()),
        overrides=facts.OVERRIDES.among(both),
        diagnoses=tuple(facts.DIAGNOSES.among(both).values()),
        picked=facts.PICKED_RANGES.among(own).get(""),
        joined_to=facts.GROUPINGS.among(own).get(""),
        shortlists=facts.SHORTLISTS.among(both).get("", ()),
        explanations=facts.EXPLANATIONS.among(both).get("", ()),
        acknowledged=facts.ACKNOWLEDGED.among(own).get(""),
        was_edited=bool(facts.EDITED.among(own)),
        staged=facts.STAGED.among(own).get(""),
        approvals=tuple(approvals),
        deeds=tuple(audit.deeds_among(desk, issue.key, approvals, own)),
        former_key=former,
        former_deeds=tuple(audit.deeds_of(desk, former)) if former else (),
        makers=tuple(makers),
        pull_comments=notes.pull_comments(desk.cache, issue.key) if issue.comments else {},
        login=audit.known_login(desk) if issue.assignees or issue.comments else "",
    )


def _group(desk: Desk, of: Ungrouped) -> None:
    from perftriage.core.analysis.events.digests import Digest
    from perftriage.core.analysis.events.group import MOST_SIBLINGS
    from perftriage.core.derive.group import group
    from perftriage.core.desk.sources.commits import Containment

    cache, holds = desk.cache, Containment(desk)
    digests = [cache.decode(record, Digest) for record in derived.digests_in(cache, of.scope)]
    repo = of.scope if desk.is_repository(of.scope) else ""
    is_ours = repo or any(IssueSource.of_key(one.key) is IssueSource.DRAFT for one in digests[:1])
    leads = audit.handed_over(desk) if is_ours and any(one.culprits for one in digests) else {}
    events = group(digests, partial(derived.get_judged, cache), desk.settings, repo, holds, leads)
    sizes = Counter(event.id for event in events.values())
    crowded = [(key, event.id) for key, event in events.items() if sizes[event.id] > MOST_SIBLINGS]
    with cache.transaction():
        if derived.put_events(cache, of, events):
            derived.put_open_members(cache, of.scope, crowded)
            notes.LACKING_RANGES.keep(cache, of.scope, tuple(holds.lacking))


def _conclude(desk: Desk, key: str, scope: str, stage: Stage) -> None:
    from perftriage.core.actions.rules import propose
    from perftriage.core.derive.conclude import conclude
    from perftriage.core.derive.row import row_of

    cache, settings = desk.cache, desk.settings
    derived.unmark(cache, key)
    if (judged := derived.get_judged(cache, key)) is None:
        return
    assessment = conclude(judged, settings, derived.get_event(cache, key))
    derived.put_assessment(cache, assessment)
    plan = propose(assessment, settings)
    if row := row_of(assessment, plan, scope, judged.pending, desk.clock.now()):
        rows.put_row(cache, rows.followed_scope(scope) if row.hand_over else scope, row)
    else:
        rows.drop_row(cache, key)
