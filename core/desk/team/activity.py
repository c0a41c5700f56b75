"""Who on the team measured, decided or did what about an issue, and when."""

from collections.abc import Callable
from typing import Any, NamedTuple

from perftriage.core.desk import Desk, audit
from perftriage.core.model.deed import Deed
from perftriage.core.model.evidence import Evidence, Finding, Level, Override
from perftriage.core.model.filing import short_sha
from perftriage.core.model.issue import IssueRef
from perftriage.core.model.plan import WriteKind
from perftriage.core.model.team import Fact
from perftriage.core.store import facts, shared
from perftriage.core.text import counted, one_line

_UNTOLD = (facts.DEEDS, facts.SNOOZED_AS, facts.CLOSED_AT, facts.CLOSED_TESTS, facts.DRAFT_STEPS)
_DONE = {
    WriteKind.CREATE_ISSUE: "filed it as {became}",
    WriteKind.TRANSFER: "transferred it to {became}",
    WriteKind.CLOSE: "closed it",
    WriteKind.REOPEN: "reopened it",
    WriteKind.COMMENT: "commented",
}


class Activity(NamedTuple):
    at: float  # 0 if it is not known
    by: str
    what: str


def activity_of(desk: Desk, key: str) -> list[Activity]:
    """Oldest first, and under a former number too. The same for many tests is told once."""
    keys = filter(None, (audit.former_key(desk, IssueRef.of_key(key)), key))
    untold, me = {kind.kind for kind in _UNTOLD}, audit.own_name(desk)
    found: list[Activity] = []
    for each in keys:
        tests: dict[tuple[str, str], list[tuple[Fact, str]]] = {}
        for fact, is_received in shared.facts_of(desk.journal, each):
            if fact.kind not in untold and (told := _told(fact)):
                by = fact.author if is_received else me
                tests.setdefault((by, told[0]), []).append((fact, told[1]))
        for (by, what), alike in tests.items():
            names = list(dict.fromkeys(test for _, test in alike if test))
            about = counted(len(names), "test") if len(names) > 1 else "".join(names)
            found.append(Activity(alike[-1][0].at, by, f"{what} ({about})" if about else what))
        found += (Activity(deed.at, deed.by, _done(deed)) for deed in audit.deeds_of(desk, each))
    return sorted(Activity(at, one_line(by), one_line(what)) for at, by, what in found)


def snoozed_by(desk: Desk, key: str) -> Activity | None:
    """The snooze, if it is a colleague's."""
    rows = shared.facts_of(desk.journal, key)
    found = (f for f, is_received in rows if is_received and f.kind == facts.SNOOZES.kind)
    return next((Activity(fact.at, one_line(fact.author), "snoozed it") for fact in found), None)


def _told(fact: Fact) -> tuple[str, str] | None:
    """The words, and the test that they are about."""
    kind = facts.SHARED_KINDS[fact.kind]
    test = fact.subject if kind is facts.OVERRIDES else ""
    if fact.record is None:
        return None if kind is facts.EVIDENCE else (f"took back the {fact.kind}", test)
    record = kind.decode(fact.record)
    what = _WORDING[kind](record) if kind in _WORDING else f"recorded the {fact.kind}"
    return what, record.test if kind is facts.EVIDENCE else test


def _evidence(record: Evidence) -> str:
    commit = f" {short_sha(record.commit.sha)}" if record.commit else ""
    finding = record.finding.replace("_", " ")
    if record.level is Level.MEASURED:
        return f"measured on {record.platform or 'a lab machine'}: {finding}{commit}"
    if record.finding is Finding.CLEARED:
        return f"ruled out{commit}"
    return f"named the {finding}{commit}" + (f": {record.note}" if record.note else "")


def _override(record: Override) -> str:
    if record.by_eye:
        return f"called it {record.verdict} by eye"
    return f"set the verdict to {record.verdict}" + (f": {record.note}" if record.note else "")


def _done(deed: Deed) -> str:
    what = next((text for kind, text in _DONE.items() if kind in deed.did), "applied a plan")
    return f"{what.format(became=deed.became)} ({deed.rule.traits.title})"


_WORDING: dict[facts.FactKind[Any], Callable[[Any], str]] = {
    facts.EVIDENCE: _evidence,
    facts.OVERRIDES: _override,
    facts.PICKED_RANGES: lambda span: f"picked the range {span}",
    facts.GROUPINGS: lambda key: f"joined it to {key}" if key else "split it off its event",
    facts.SNOOZES: lambda points: f"snoozed it until it has {counted(points, 'later point')}",
    facts.SHORTLISTS: lambda shortlists: "ranked its suspects",
    facts.DIAGNOSES: lambda found: f"looked into why {short_sha(found.commit)} is slower",
    facts.DISMISSED: lambda title: "dismissed it",
    facts.EDITED: lambda edited: "saw that it was edited while its close was pending",
}
