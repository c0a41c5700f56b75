"""What is asked for by itself, not by a sync: an issue's file or number, and whose token it is."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.numbers import candidates, locate
from perftriage.core.desk.issues.refresh import fetch_and_refresh, fresh_assessment, refresh
from perftriage.core.desk.issues.stored import assessment_of, issue_of
from perftriage.core.errors import InputError, NotFoundError, ServiceError
from perftriage.core.intake.parse import read_filing
from perftriage.core.intake.saved import read_saved
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import Issue, IssueRef, IssueSource
from perftriage.core.store import derived, issues, notes

MOVED_OR_DELETED = "moved_or_deleted"  # in place of a reason for closing


def fetch_for_file(desk: Desk, path: Path) -> Assessment:
    issue = _checked(read_saved(path))
    return _fetch_histories(desk, issue, issues.scope_of(desk.cache, issue.key) or issue.key)


def fetch_issue(desk: Desk, ref: IssueRef) -> Assessment:
    issue = desk.github.issue(ref)
    if issue.comment_count and issue.ref:
        issue = replace(issue, comments=desk.github.comments(issue.ref))
    return _fetch_histories(desk, _checked(issue), scope_for(desk, issue.repo))


def scope_for(desk: Desk, repo: str) -> str:
    """A report that was transferred stays with the queue that it came from."""
    github = desk.settings.github
    return github.issues if repo == github.code and github.issues else repo


def open_saved(desk: Desk, paths: Sequence[Path]) -> tuple[str, list[str]]:
    """Store the issues in one scope, for a console to show. Also says which were unreadable.

    Histories are left due, so that nothing waits for the network.
    """
    readable, problems = [], []
    for path in paths:
        try:
            readable.append(_checked(read_saved(path)))
        except InputError as error:
            problems.append(str(error))
    if not readable:
        raise InputError(" ".join(problems) or "There is nothing to open. Name a saved issue.")
    keys = "\n".join(sorted(issue.key for issue in readable))
    scope = "files:" + hashlib.sha256(keys.encode(errors="replace")).hexdigest()[:12]
    for issue in readable:
        inputs.store_issue(desk, issue, scope)
    refresh(desk)
    return scope, problems


def _checked(issue: Issue) -> Issue:
    read_filing(issue)
    return issue


def _fetch_histories(desk: Desk, issue: Issue, scope: str) -> Assessment:
    inputs.store_issue(desk, issue, scope)
    return fetch_due(desk, issue.key)


def fetch_due(desk: Desk, key: str) -> Assessment:
    """A stored issue's assessment, on histories fetched again if they are due."""
    inputs.fetch_if_due(desk, key)
    fetch_and_refresh(desk)
    return fresh_assessment(desk, key)


def fetch_assessment(desk: Desk, text: str) -> Assessment:
    """The assessment of an ISSUE argument. The store answers when it can."""
    if ref := locate(desk, text):
        others = candidates(desk, text)
        try:
            return _fetch_unless_stored(desk, ref)
        except NotFoundError as missing:
            for other in others[1:] if ref == others[0] else ():
                with suppress(NotFoundError, InputError):
                    return fetch_issue(desk, other)
            raise missing from None
    if IssueSource.of_key(text) is IssueSource.DRAFT:
        draft = assessment_of(desk, text)
        if draft is None:
            raise InputError(f"There is no {text}. `perftriage scan PATH` lists the drafts.")
        if last := notes.LAST_SCAN.get(desk.cache, issues.scope_of(desk.cache, text) or ""):
            desk.use_clone(last.options.clone)
        return draft
    if "://" in text:
        raise InputError(f"{text} is not an issue's address. It should end in /issues/NUMBER.")
    return fetch_for_file(desk, Path(text))


def _fetch_unless_stored(desk: Desk, ref: IssueRef) -> Assessment:
    if (stored := assessment_of(desk, str(ref))) is None:
        return fetch_issue(desk, ref)
    if not stored.is_open and (moved := _fetch_new_place(desk, ref)):
        return _fetch_unless_stored(desk, moved)
    return (
        fetch_due(desk, stored.key) if issues.awaits_histories(desk.cache, stored.key) else stored
    )


def _fetch_new_place(desk: Desk, ref: IssueRef) -> IssueRef | None:
    """Where someone else has transferred an issue that left its list with no reason given."""
    stored = issue_of(desk, str(ref))
    if stored is None or stored.state_reason not in ("", MOVED_OR_DELETED):
        return None
    with suppress(ServiceError):
        if (found := desk.github.issue(ref).ref) != ref:
            return found
    return None


def fetch_login(desk: Desk) -> str:
    """Ask GitHub, and keep the answer. A new one changes whose the assigned issues are."""
    login = desk.github.login()
    if login != audit.known_login(desk):
        notes.LOGIN.put(desk.cache, audit.origin(desk), login)
        keys = issues.keys_in(desk.cache, desk.settings.github.issues)
        stored = (issues.get_issue(desk.cache, key) for key in keys)
        with desk.cache.transaction():
            for issue in (one for one in stored if one and one.assignees):
                derived.mark(desk.cache, issue.key)
        refresh(desk)
    return login


def fetch_login_if_possible(desk: Desk) -> None:
    """Without it every assignee counts as a colleague, which is the safe side."""
    with suppress(ServiceError):
        fetch_login(desk)
