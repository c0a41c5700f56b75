"""Keeping each stored issue's assessment true to its text, its histories and the journal."""

from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec.structs import replace

from perftriage.core.actions.outbox.markers import is_marked
from perftriage.core.analysis.corroboration import with_event
from perftriage.core.analysis.evidence import with_lab_results
from perftriage.core.clock import HOUR
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.events import mark_ungrouped, regroup, save_assessment_and_row
from perftriage.core.desk.issues.handed_over import with_hand_over, with_marked_evidence
from perftriage.core.desk.issues.remarks import with_remarks
from perftriage.core.desk.issues.stored import NOT_FETCHED, assessment_of, issue_of
from perftriage.core.desk.sources.history_health import describe_kept, failures_of, unread_histories
from perftriage.core.errors import InputError
from perftriage.core.history import schedule
from perftriage.core.history.source import HistorySource, fetch_histories
from perftriage.core.intake.parse import read_filing
from perftriage.core.lab.platforms import covers
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.filing import Config, Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.series import History
from perftriage.core.model.suspects import Shortlist
from perftriage.core.store import decisions, issues, notes
from perftriage.core.store.histories import (
    drop_history,
    forget_failures,
    forget_notes,
    histories_of,
    put_history,
    record_failures,
)

_open_sources: ContextVar[tuple[Desk, Sequence[HistorySource]] | None] = ContextVar(
    "open", default=None
)


def filing_of(issue: Issue) -> Filing | None:
    """Reads what the issue claims. None if it is no regression report."""
    try:
        return read_filing(issue)
    except InputError:
        return None


@contextmanager
def open_sources(desk: Desk) -> Iterator[Sequence[HistorySource]]:
    """Opens the sources for one run. An inner use joins the outer, and knows which hosts hang."""
    from perftriage.core.desk.sources.histories import history_sources

    if (outer := _open_sources.get()) and outer[0] is desk:
        yield outer[1]
        return
    sources = history_sources(desk)
    opened = _open_sources.set((desk, sources))
    try:
        yield sources
    finally:
        _open_sources.reset(opened)
        for source in sources:
            source.close()


def fetch_filed_histories(sources: Sequence[HistorySource], filing: Filing) -> dict[str, History]:
    found = fetch_histories(sources, filing.tests)
    return {test.id: history for test, history in zip(filing.tests, found, strict=True)}


def store_with_histories(
    desk: Desk,
    issue: Issue,
    scope: str,
    histories: Mapping[str, History],
    filing: Filing | None = None,
) -> None:
    """Store and assess an issue on the given histories, which are never fetched again."""
    with desk.cache.transaction():
        store(desk, issue, scope, histories, filing)
        issues.fix_histories(desk.cache, issue.key)


def store(
    desk: Desk,
    issue: Issue,
    scope: str,
    fetched: Mapping[str, History] | None = None,
    filing: Filing | None = None,
) -> bool:
    """Store and assess with no network. False when the issue is no regression report."""
    filing = filing or filing_of(issue)
    # One transaction, so that a slower process cannot overwrite this with older decisions.
    with desk.cache.transaction():
        issues.put_issue(desk.cache, issue, scope)
        if filing is None:
            issues.drop_assessment(desk.cache, issue.key)
            forget_failures(desk.cache, issue.key)
            return False
        stored = histories_of(desk.cache, issue.key)
        if fetched is not None:
            stored = _merge_histories(desk, issue.key, filing, stored, fetched)
            record_failures(desk.cache, issue.key, failures_of(desk, issue, filing, stored))
        histories = {test.id: stored.get(test.id, NOT_FETCHED) for test in filing.tests}
        assessment = _assess(desk, issue, filing, histories)
        if not histories.keys() <= stored.keys():
            issues.await_histories(desk.cache, issue.key)
        elif fetched is not None:
            issues.set_due(desk.cache, issue.key, _next_fetch(desk, issue, assessment, histories))
        save_assessment_and_row(desk, assessment, scope)
    return True


def reassess(desk: Desk, key: str) -> Assessment | None:
    """Take in what changed in the journal."""
    return amend_issue(desk, key)


def reassess_many(desk: Desk, keys: Iterable[str]) -> None:
    """Like `reassess`, with one regrouping for all."""
    for scope in {_store_again(desk, key) for key in keys}:
        if scope is not None:
            regroup(desk, scope)


def amend_issue(desk: Desk, key: str, **changes: object) -> Assessment | None:
    """Change fields of the stored issue, as our own writes changed them on GitHub."""
    if (scope := _store_again(desk, key, **changes)) is None:
        return None
    regroup(desk, scope)
    return assessment_of(desk, key)


def _store_again(desk: Desk, key: str, **changes: object) -> str | None:
    """Returns the issue's scope, or None if it is not stored."""
    with desk.cache.transaction():
        issue, scope = issue_of(desk, key), issues.scope_of(desk.cache, key)
        if issue is None or scope is None:
            return None
        store(desk, replace(issue, **changes), scope)
    return scope


def fetch_and_reassess(desk: Desk, key: str) -> Assessment | None:
    """The assessment, on histories fetched again if they are due."""
    fetch_if_due(desk, key)
    return reassess(desk, key)


def fetch_now(desk: Desk, sources: Sequence[HistorySource], key: str) -> None:
    """Fetch the histories now, due or not. A series that cannot be fetched is kept."""
    issue = issue_of(desk, key)
    if issue is None or issues.has_fixed_histories(desk.cache, key):
        return
    if (filing := filing_of(issue)) is None:
        return
    fetched = fetch_filed_histories(sources, filing)
    with desk.cache.transaction():
        latest, scope = issue_of(desk, key), issues.scope_of(desk.cache, key)
        if latest and scope:
            store(desk, latest, scope, fetched)


def keep_shortlist(desk: Desk, key: str, shortlist: Shortlist) -> None:
    with desk.cache.transaction():
        kept = _shortlists(desk, key)
        if shortlist in kept:
            return
        others = [other for other in kept if not set(other.tests) & set(shortlist.tests)]
        notes.SHORTLISTS.put(desk.cache, key, (*others, shortlist))
    reassess(desk, key)


def forget(desk: Desk, key: str) -> None:
    with desk.cache.transaction():
        if scope := issues.scope_of(desk.cache, key):
            forget_notes(desk.cache, key)
            issues.drop_issue(desk.cache, key)
            notes.SHORTLISTS.drop(desk.cache, key)
            mark_ungrouped(desk, scope)


def fetch_if_due(desk: Desk, key: str) -> None:
    if issues.is_due(desk.cache, key, desk.clock.now()):
        with open_sources(desk) as sources:
            fetch_now(desk, sources, key)


def _merge_histories(
    desk: Desk,
    key: str,
    filing: Filing,
    stored: Mapping[str, History],
    fetched: Mapping[str, History],
) -> dict[str, History]:
    """Stores what was fetched, and drops the histories of tests that have left the issue."""
    now = desk.clock.now()
    merged = {test: schedule.merge(stored.get(test), one, now) for test, one in fetched.items()}
    for test_id, history in merged.items():
        put_history(desk.cache, key, test_id, history)
    for test_id in (stored.keys() | merged.keys()) - {test.id for test in filing.tests}:
        drop_history(desk.cache, key, test_id)
    return merged


def _next_fetch(
    desk: Desk, issue: Issue, assessment: Assessment, histories: Mapping[str, History]
) -> float:
    now, usual = desk.clock.now(), desk.settings.history.refresh_hours * HOUR
    interval = schedule.refresh_interval(assessment.tests, now - (issue.created_at or now), usual)
    return schedule.next_fetch(histories.values(), interval, now)


def _assess(
    desk: Desk, issue: Issue, filing: Filing, histories: Mapping[str, History]
) -> Assessment:
    from perftriage.core.analysis.assess import assess  # the statistics are slow to load

    # What was learnt about a report before we filed or transferred it holds under its new number.
    may_be_ours = issue.repo != desk.settings.github.issues or is_marked(issue.body)
    former = may_be_ours and audit.former_key(desk, issue.ref)
    keys = [former, issue.key] if former else [issue.key]
    journal = desk.journal
    own = [record for key in keys for record in decisions.evidence_of(journal, key)]
    evidence = with_marked_evidence(own, issue, filing.tests)
    assessment = assess(
        issue,
        filing,
        histories,
        evidence=evidence,
        overrides=dict(ChainMap(*(decisions.OVERRIDES.of_issue(journal, k) for k in keys[::-1]))),
        picked=decisions.PICKED_RANGES.get(journal, issue.key),
        shortlists=_shortlists(desk, issue.key),
        risk=desk.settings.actions.closable_chance,
    )
    assessment = _with_failures(desk, assessment, issue, filing, histories)
    assessment = _with_lab_results(desk, assessment, evidence)
    assessment = with_hand_over(desk, with_remarks(desk, assessment, issue), issue)
    earlier = assessment_of(desk, issue.key)
    return with_event(assessment, earlier.event) if earlier else assessment


def _with_failures(
    desk: Desk,
    assessment: Assessment,
    issue: Issue,
    filing: Filing,
    histories: Mapping[str, History],
) -> Assessment:
    if kept := describe_kept(histories.values(), desk.clock.now()):
        assessment = replace(assessment, notes=(kept, *assessment.notes))
    if filing.odd_names:
        odd = f"The row {filing.odd_names[0]} was misread: that cannot be a test's name."
        assessment = replace(assessment, problems=(*assessment.problems, odd))
    if unread := unread_histories(desk, issue, filing, histories):
        tests = (replace(t, history_unread=t.filed.id in unread) for t in assessment.tests)
        assessment = replace(assessment, tests=tuple(tests))
    return assessment


def _with_lab_results(
    desk: Desk, assessment: Assessment, evidence: Sequence[Evidence]
) -> Assessment:
    def speaks(record: Evidence, config: Config) -> bool:
        return bool(record.host) and covers(desk.settings, record.host, config, record.platform)

    if not evidence:
        return assessment
    tests = (with_lab_results(test, evidence, speaks) for test in assessment.tests)
    return replace(assessment, tests=tuple(tests))


def _shortlists(desk: Desk, key: str) -> tuple[Shortlist, ...]:
    return notes.SHORTLISTS.get(desk.cache, key) or ()
