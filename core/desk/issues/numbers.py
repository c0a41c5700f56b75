"""Which issue a number means, now that some have been transferred. It never asks GitHub."""

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import assessment_of, parse_reference
from perftriage.core.errors import InputError
from perftriage.core.model.issue import IssueRef


def locate(desk: Desk, text: str) -> IssueRef | None:
    """Where the issue is now, by its old number or its new one. None if `text` names no issue."""
    known = {
        now_at(desk, ref): ref
        for ref in candidates(desk, text)
        if assessment_of(desk, str(ref))
        or audit.entries_of(desk, str(ref))
        or audit.former_key(desk, ref)
    }
    if len(known) > 1:
        first, second = known.values()
        raise InputError(f"{text} is the number of two reports. Write {first} or {second}.")
    return next(iter(known), None) or parse_reference(desk, text)


def candidates(desk: Desk, text: str) -> list[IssueRef]:
    """A bare number may be the queue's, or that of a report in the code repository."""
    if (ref := parse_reference(desk, text)) is None:
        return []
    code = desk.settings.github.code_repo
    is_bare = "/" not in text and code and code.lower() != ref.repo.lower()
    return [ref, IssueRef(code, ref.number)] if is_bare else [ref]


def keys_of(desk: Desk, key: str) -> list[str]:
    """The issue's key, and then the one that it had before it was transferred or filed."""
    former = audit.former_key(desk, parse_reference(desk, key))
    return [key, former] if former else [key]


def now_at(desk: Desk, ref: IssueRef) -> IssueRef:
    """Follows the transfers that the journal knows of."""
    stored = assessment_of(desk, str(ref))
    moves = (one.ref for one in audit.entries_of(desk, str(ref)) if one.ref != one.plan.issue)
    moved = (stored and stored.dealings.moved_to) or next(filter(None, moves), None)
    return now_at(desk, moved) if moved and moved != ref else ref
