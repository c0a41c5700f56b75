"""Finding an issue and what is known about it."""

import re

from perftriage.core.desk import Desk
from perftriage.core.errors import InputError, SettingsError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.issue import Issue, IssueRef
from perftriage.core.model.series import NOT_FETCHED, History
from perftriage.core.store import derived, histories, issues

_REFERENCE = re.compile(r"(?:(?:([\w.-]+/[\w.-]+))?#)?([0-9]{1,12})")
_ADDRESS = re.compile(r"https?://[^/]+/(?:.*/)?([\w.-]+/[\w.-]+)/issues/([0-9]{1,12})/?([#?].*)?")


def queue_repo(desk: Desk) -> str:
    if not desk.settings.github.issues:
        raise SettingsError(
            f"No repository is set. Pass --repo, or set github.issues in {desk.home.config}."
        )
    return desk.settings.github.issues


def issue_of(desk: Desk, key: str) -> Issue | None:
    return issues.get_issue(desk.cache, key)


def assessment_of(desk: Desk, key: str) -> Assessment | None:
    return derived.get_assessment(desk.cache, key)


def queued_assessment(desk: Desk, key: str) -> Assessment:
    """The assessment to act on. Raises if another process has just removed the issue."""
    assessment = assessment_of(desk, key)
    if assessment is None:
        raise InputError(f"{key} has left the queue.")
    return assessment


def history_of(desk: Desk, key: str, test_id: str) -> History:
    return histories.get_history(desk.cache, key, test_id) or NOT_FETCHED


def parse_reference(desk: Desk, text: str) -> IssueRef | None:
    """A number, #number, owner/name#number or an issue's address. The address is never fetched."""
    match = _REFERENCE.fullmatch(text.strip()) or _ADDRESS.fullmatch(text.strip())
    if match is None:
        return None
    # GitHub ignores case, and our keys do not.
    repo, github = match[1] or queue_repo(desk), desk.settings.github
    spelling = {name.lower(): name for name in (github.code, github.issues)}
    return IssueRef(spelling.get(repo.lower(), repo), int(match[2]))
