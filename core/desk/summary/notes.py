"""What people want the next triager to know."""

from typing import NamedTuple

from perftriage.core.desk import Desk, audit
from perftriage.core.desk.issues.stored import queue_repo
from perftriage.core.errors import InputError
from perftriage.core.store import shared
from perftriage.core.store.facts import NOTES
from perftriage.core.store.journal import new_id
from perftriage.core.text import printable

_LONGEST = 10_000  # characters


class Note(NamedTuple):
    by: str
    at: float
    text: str


def notes_since(desk: Desk, since: float) -> list[Note]:
    """Oldest first."""
    return [
        Note(fact.author if is_received else audit.own_name(desk), fact.at, NOTES.decode(text))
        for fact, is_received in shared.facts_of(desk.journal, desk.settings.github.issues)
        if fact.kind == NOTES.kind and (text := fact.record) and fact.at >= since
    ]


def add_note(desk: Desk, text: str) -> str:
    if not 0 < len(text := printable(text).strip()) <= _LONGEST:
        raise InputError(f"A note takes 1 to {_LONGEST:,} characters.")
    NOTES.put(desk.journal, queue_repo(desk), text, new_id())
    return "The note is in the summary."


def drop_note(desk: Desk) -> str:
    """Takes back the triager's latest."""
    repo, me = queue_repo(desk), audit.known_login(desk)
    for fact, is_received in reversed(shared.facts_of(desk.journal, repo)):
        if fact.kind == NOTES.kind and fact.record and (not is_received or fact.author == me):
            NOTES.drop(desk.journal, repo, fact.subject)
            return "Your latest note is taken back."
    raise InputError("You have no note to take back.")
