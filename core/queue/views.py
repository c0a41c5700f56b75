"""Views, sorting, and folding by event."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set

from msgspec import Struct

from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Rule
from perftriage.core.model.row import Row
from perftriage.core.model.view import Sort, View
from perftriage.core.queue.filters import Predicate


class Fold(Struct, frozen=True):
    """The heading over an event's issues."""

    rows: tuple[Row, ...]  # the lead first
    is_closed: bool

    @property
    def key(self) -> str:
        return f"event {self.rows[0].event}"


Line = Row | Fold


class Arrangement(Struct, frozen=True):
    lines: list[Line]
    rows: list[Row]  # everything in the view, inside closed folds too
    counts: Mapping[View, int]
    folded_events: Mapping[str, str]  # the events that have a heading, each with its last issue


_RANKS = {verdict: verdict.rank for verdict in Verdict}
_ORDERS: dict[Sort, Callable[[Row], tuple[float | str, ...]]] = {
    Sort.IMPACT: lambda row: (_RANKS[row.verdict], -row.impact, -row.filed_at, row.key),
    Sort.NEWEST: lambda row: (-row.filed_at, -(row.number or 0), row.key),
    Sort.CHANGE: lambda row: (-abs(row.change or 0), row.key),
    Sort.TESTS: lambda row: (-row.test_count, row.key),
    Sort.PLATFORM: lambda row: (row.platform, _RANKS[row.verdict], -row.impact, row.key),
}
_NOT_IN_ALL = (View.SNOOZED, View.HANDED_OVER)
_ACTIONABLE = (Verdict.REGRESSION, Verdict.IMPROVEMENT)


def view_of(row: Row, snoozes: Mapping[str, int]) -> View:
    """A colleague's issue is in no view but All."""
    if row.hand_over:
        return View.HANDED_OVER
    if row.claimant:
        return View.ALL
    view = row.rule.traits.view
    if view is View.REOPEN:
        return view
    if snoozes and row.later_points < snoozes.get(row.key, 0):
        return View.SNOOZED
    if view or row.hands_over:
        return view or View.READY
    if row.closable:
        return View.CLOSABLE
    if row.awaited:
        return View.WAITING
    return View.ACT if row.awaits_a_person or row.verdict in _ACTIONABLE else View.UNCLEAR


def has_news(row: Row, now: float) -> bool:
    return bool(row.hand_over and row.hand_over.news(now))


def largest(rows: Sequence[Row]) -> Row:
    """The issue with an event's largest change, or the first if the view hides that one."""
    return next((row for row in rows if row.is_largest), rows[0])


def closes_in_bulk(row: Row) -> bool:
    """Whether it is noise, or was unclear and did not reproduce. A lasting step needs a person."""
    return row.closable or (row.rule is Rule.NOT_REPRODUCED and row.verdict is Verdict.UNCLEAR)


def arrange(
    rows: Iterable[Row],
    *,
    matches: Predicate,
    view: View = View.ALL,
    sort: Sort = Sort.IMPACT,
    snoozes: Mapping[str, int] | None = None,
    closed_folds: Set[str] = frozenset(),
    now: float = 0.0,
) -> Arrangement:
    """Filters, sorts and folds. Only the impact order folds; the others scan one column."""
    matching = [row for row in rows if matches(row)]
    views = [view_of(row, snoozes or {}) for row in matching]
    counts = Counter(views)
    counts[View.ALL] = len(matching) - sum(counts[other] for other in _NOT_IN_ALL)
    if view is View.ALL:
        shown = [row for row, own in zip(matching, views, strict=True) if own not in _NOT_IN_ALL]
    else:
        shown = [row for row, own in zip(matching, views, strict=True) if own is view]
    shown.sort(key=_ORDERS[sort])
    if view is View.HANDED_OVER:
        shown.sort(key=lambda row: not has_news(row, now))
    if sort is not Sort.IMPACT or view is View.HANDED_OVER:
        return Arrangement(list(shown), shown, counts, {})
    lines, folded = _fold(shown, closed_folds)
    return Arrangement(lines, shown, counts, folded)


def _fold(rows: list[Row], closed: Set[str]) -> tuple[list[Line], dict[str, str]]:
    events: dict[str, list[Row]] = {}
    for row in rows:
        events.setdefault(row.event, []).append(row)
    lines: list[Line] = []
    folded = {}
    for members in sorted(events.values(), key=_event_order):
        if len(members) > 1:
            event = members[0].event
            members.sort(key=lambda row: (row.rule.traits.needs_lead, not row.is_lead))
            folded[event] = members[-1].key
            lines.append(Fold(tuple(members), event in closed))
            if event in closed:
                continue
        lines += members
    return lines, folded


def _event_order(members: list[Row]) -> tuple[int, float]:
    first = members[0]
    impact = first.impact if len(members) == 1 else sum(row.impact for row in members)
    return _RANKS[first.verdict], -impact
