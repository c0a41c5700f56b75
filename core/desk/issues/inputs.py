"""Storing issues and their histories, with what they show that could not be seen again."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

from msgspec.structs import replace

from perftriage.core.derive.unread import failures_of
from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import assessment_of, issue_of
from perftriage.core.errors import InputError
from perftriage.core.history import schedule
from perftriage.core.history.source import HistorySource, fetch_histories
from perftriage.core.intake.parse import read_filing
from perftriage.core.model.filing import Filing
from perftriage.core.model.issue import Issue
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.model.series import History
from perftriage.core.model.thread import IssueVersion
from perftriage.core.store import derived, facts, histories, issues, notes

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


def store_issue(desk: Desk, issue: Issue, scope: str, filing: Filing | None = None) -> bool:
    """False when the issue is no regression report."""
    filing = filing or filing_of(issue)
    with desk.cache.transaction():
        if filing:
            _observe(desk, issue, filing)
        else:
            histories.forget_failures(desk.cache, issue.key)
        issues.put_issue(desk.cache, issue, scope, filing)
        if filing and not {t.id for t in filing.tests} <= histories.tests_of(desk.cache, issue.key):
            issues.await_histories(desk.cache, issue.key)
    return filing is not None


def amend_issue(desk: Desk, key: str, **changes: object) -> None:
    """Change fields of the stored issue, as our own writes changed them on GitHub."""
    with desk.cache.transaction():
        if (issue := issue_of(desk, key)) and (scope := issues.scope_of(desk.cache, key)):
            store_issue(desk, replace(issue, **changes), scope)


def store_histories(desk: Desk, key: str, fetched: Mapping[str, History]) -> None:
    """Also drops the histories of tests that have left the issue."""
    cache, now = desk.cache, desk.clock.now()
    with cache.transaction():
        issue, filing = issue_of(desk, key), issues.get_filing(cache, key)
        if issue is None or filing is None:
            return
        old = histories.histories_of(cache, key)
        merged = {test: schedule.merge(old.get(test), one, now) for test, one in fetched.items()}
        for test_id, history in merged.items():
            histories.put_history(cache, key, test_id, history)
        for test_id in (old.keys() | merged.keys()) - {test.id for test in filing.tests}:
            histories.drop_history(cache, key, test_id)
        histories.record_failures(cache, key, failures_of(desk.settings, issue, filing, merged))
        derived.mark(cache, key, derived.Stage.SCHEDULE)


def store_with_histories(
    desk: Desk, issue: Issue, scope: str, given: Mapping[str, History], filing: Filing | None = None
) -> None:
    """Store an issue with histories that are never fetched again."""
    with desk.cache.transaction():
        store_issue(desk, issue, scope, filing)
        store_histories(desk, issue.key, given)
        issues.fix_histories(desk.cache, issue.key)


def fetch_now(desk: Desk, sources: Sequence[HistorySource], key: str) -> None:
    """Fetch the histories now, due or not. A series that cannot be fetched is kept."""
    filing = issues.get_filing(desk.cache, key)
    if filing and not issues.has_fixed_histories(desk.cache, key):
        store_histories(desk, key, fetch_filed_histories(sources, filing))


def fetch_if_due(desk: Desk, key: str) -> None:
    if issues.is_due(desk.cache, key, desk.clock.now()):
        with open_sources(desk) as sources:
            fetch_now(desk, sources, key)


def forget(desk: Desk, key: str) -> None:
    with desk.cache.transaction():
        histories.forget_notes(desk.cache, key)
        notes.PULL_THREADS.drop(desk.cache, key)
        notes.REVIEW_THREADS.drop(desk.cache, key)
        issues.drop_issue(desk.cache, key)


def tests_by_configuration(filing: Filing) -> dict[str, tuple[str, ...]]:
    found = defaultdict(list)
    for test in filing.tests:
        found[str(test.config)].append(test.id)
    return {config: tuple(tests) for config, tests in found.items()}


def _observe(desk: Desk, issue: Issue, filing: Filing) -> None:
    """Keeps in the journal what a rebuilt cache could not learn from GitHub."""
    journal, key = desk.journal, issue.key
    own = audit.entries_of(desk, key)
    if not issue.is_open:
        last = assessment_of(desk, key)
        # One that was moved away has no reason, and is listed under its new number.
        if last and last.is_open and issue.state_reason and not last.verdict.closable:
            facts.CLOSED_AT.put(journal, key, desk.clock.now())
        if last and last.is_open and any(a.plan.has(WriteKind.CLOSE) for a in own):
            facts.CLOSED_TESTS.put(journal, key, tests_by_configuration(filing))
        return
    known = facts.read_facts(journal, key)
    if (seen := facts.ACKNOWLEDGED.among(known).get("")) and seen.closed:
        facts.ACKNOWLEDGED.put(journal, key, replace(seen, closed=False))  # the next close is news
    plans = [*facts.STAGED.among(known).values(), *(a.plan for a in own)]
    # An edit that stops one close must stop the next too, though its author is not known.
    if any(_is_overtaken(plan, IssueVersion.of(issue, len(filing.tests))) for plan in plans):
        facts.EDITED.put(journal, key, True)


def _is_overtaken(plan: Plan, now: IssueVersion) -> bool:
    if (then := plan.version) is None or plan.is_undo or not plan.has(WriteKind.CLOSE):
        return False
    has_grown = now.test_count > then.test_count
    return has_grown or now.text != then.text or now.rewrites_a_comment_of(then)
