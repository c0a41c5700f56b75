"""Whether an approved plan still follows from what can be known now."""

from collections.abc import Sequence

from perftriage.core.actions.rules import objection
from perftriage.core.analysis.events.group import MOST_SIBLINGS
from perftriage.core.clock import MINUTE
from perftriage.core.desk import Desk
from perftriage.core.desk.issues import inputs
from perftriage.core.desk.issues.refresh import refresh
from perftriage.core.desk.issues.resolve import fetch_due, fetch_issue, scope_for
from perftriage.core.desk.issues.stored import assessment_of, parse_reference
from perftriage.core.desk.issues.sync import sync_new_issues
from perftriage.core.errors import InputError
from perftriage.core.history.source import HistorySource
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import Plan, WriteKind
from perftriage.core.store import derived

_FRESH_FOR = 5 * MINUTE


class Recheck:
    """Rechecks the plans of one run of the outbox, reading the queue and each history once."""

    def __init__(self, desk: Desk, sources: Sequence[HistorySource]) -> None:
        self._desk, self._sources = desk, sources
        self._read_at: dict[str, float] = {}  # by scope, or by issue's key

    def __call__(self, plan: Plan) -> str:
        """Why the newest assessment is against the plan, or ""."""
        if plan.is_undo:
            return ""
        closes = plan.has(WriteKind.CLOSE)
        if plan.issue and (closes or plan.has(WriteKind.TRANSFER)):
            self._sync(scope_for(self._desk, plan.issue.repo))
            self._fetch(plan.key)
            for key in self._witnesses(plan.key) if closes else ():
                self._fetch(key)
        try:
            lead = self._fetch_newest(plan.waits_for, needed=plan.rule.traits.needs_lead)
            assessment = self._fetch_newest(plan.key, needed=closes)
        except InputError:
            return "it is no longer a regression report"
        return objection(plan, assessment, lead) if assessment else ""

    def _is_stale(self, name: str) -> bool:
        return self._desk.clock.now() - self._read_at.get(name, 0) > _FRESH_FOR

    def _sync(self, scope: str) -> None:
        if self._is_stale(scope):
            sync_new_issues(self._desk, scope)
            self._read_at[scope] = self._desk.clock.now()

    def _fetch(self, key: str) -> None:
        if self._is_stale(key):
            inputs.fetch_now(self._desk, self._sources, key)
            self._read_at[key] = self._desk.clock.now()

    def _witnesses(self, key: str) -> list[str]:
        """The siblings in which new points could change what a test here is taken for."""
        refresh(self._desk)
        own = assessment_of(self._desk, key)
        if own is None or own.event is None:
            return []
        doubted = {
            t.filed.id for t in own.tests if t.verdict.closable or t.corroborated_by or t.too_small
        }
        # With those that postponed closes are about to move into its list.
        next_up = derived.open_members(self._desk.cache, own.event.id, MOST_SIBLINGS + 1)
        nearest = dict.fromkeys([*(sibling.key for sibling in own.event.siblings), *next_up])
        stale = filter(self._is_stale, nearest)
        siblings = (assessment_of(self._desk, sibling) for sibling in stale)
        return [
            one.key for one in siblings if one and any(t.filed.id in doubted for t in one.tests)
        ]

    def _fetch_newest(self, key: str, *, needed: bool) -> Assessment | None:
        """A close is never sent unassessed, even after the cache was deleted."""
        if assessment_of(self._desk, key):
            return fetch_due(self._desk, key)
        ref = parse_reference(self._desk, key) if needed else None
        return fetch_issue(self._desk, ref) if ref else None
