"""Whose token this is. That tells the triager's own claims and comments from other people's."""

from contextlib import suppress

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.errors import ServiceError
from perftriage.core.store import derived, issues, notes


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
