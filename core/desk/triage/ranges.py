"""Finding the suspects and the area that a hand-over by range carries."""

from contextlib import suppress

from msgspec.structs import replace

from perftriage.core.actions.plans import among
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.sources.owners import blame
from perftriage.core.desk.triage.suspects import fetch_ranking
from perftriage.core.errors import PerftriageError, ServiceError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import method_of
from perftriage.core.model.plan import Rule
from perftriage.core.model.suspects import Shortlist
from perftriage.core.store import rows
from perftriage.core.store.facts import SHORTLISTS


def fetch_suspects_to_hand_over(desk: Desk, scope: str) -> None:
    """A hand-over does without what cannot be looked up."""
    queued, _ = rows.load_rows(desk.cache, scope, {}, 0)
    for key in (key for key, row in queued.items() if row.rule is Rule.BY_RANGE):
        issue = assessment_of(desk, key)
        if issue and all(one.area_label is None for one in issue.shortlists):
            with suppress(PerftriageError):
                _look_up(desk, issue)
    refresh(desk)


def _look_up(desk: Desk, issue: Assessment) -> None:
    test = fetch_ranking(desk, issue).tests[0]
    kept = SHORTLISTS.get(desk.journal, issue.key) or ()
    labelled = (
        replace(one, area_label=_area_of(desk, test, one)) if test in one.tests else one
        for one in kept
    )
    SHORTLISTS.put(desk.journal, issue.key, tuple(labelled))


def _area_of(desk: Desk, test: str, shortlist: Shortlist) -> str:
    """That of a suspect that stands out. Else the one that is named like the test's namespace."""
    first = shortlist.suspects[0].sha if shortlist.suspects else ""
    if shortlist.stands_out and (label := blame(desk, first).area_label):
        return label
    parts, prefix = method_of(test).split("."), desk.settings.code.area_prefix
    names = [prefix + ".".join(parts[:count]) for count in range(len(parts), 0, -1)]
    with suppress(ServiceError):
        if prefix and (found := among(names, desk.github.labels(desk.settings.github.code_repo))):
            return found[0]
    return blame(desk, first).area_label if first else ""
