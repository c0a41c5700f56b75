"""The stored queue, and everything in the journal that its screen shows. No network, no numpy."""

from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of, queue_repo
from perftriage.core.errors import InputError, SettingsError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.plan import Plan
from perftriage.core.model.row import Row
from perftriage.core.queue.filters import parse_filter
from perftriage.core.queue.views import Fold, Sort, View, arrange
from perftriage.core.store import decisions, rows

LONG_QUEUE = 3000  # rows; reading more would delay the first frame
_FIRST_SCREEN = 60


class ViewState(Struct, frozen=True):
    """Where a triager was, so that a restart returns there."""

    filter: str = ""
    view: View = View.ALL
    sort: Sort = Sort.IMPACT
    cursor: str = ""
    closed_folds: frozenset[str] = frozenset()
    open_issue: str = ""
    tab: str = ""


class Queue(Struct, frozen=True):
    rows: Mapping[str, Row] = {}
    revision: int = 0
    marks: frozenset[str] = frozenset()
    staged: Mapping[str, Plan] = {}
    snoozes: Mapping[str, int] = {}
    is_glimpse: bool = False  # it holds only the rows of the first frame


def glimpse_queue(desk: Desk, scope: str) -> Queue:
    """Of a long queue, only the rows that were last in view. `load_queue` completes it."""
    if rows.count_rows(desk.cache, scope) > LONG_QUEUE and (
        found := rows.rows_of(desk.cache, visible_keys(desk, scope))
    ):
        return Queue(found, snoozes=decisions.SNOOZES.of_all(desk.journal), is_glimpse=True)
    return load_queue(desk, scope)


def load_queue(desk: Desk, scope: str, known: Queue | None = None) -> Queue:
    """Reads only the rows that changed since `known`."""
    known = known or Queue()
    found, revision = rows.load_rows(desk.cache, scope, known.rows, known.revision)
    staged = decisions.STAGED.of_all(desk.journal)
    return Queue(
        found,
        revision,
        frozenset(key for key in decisions.MARKS.of_all(desk.journal) if key in found),
        {key: plan for key, plan in staged.items() if key in found or _belongs(plan, scope)},
        decisions.SNOOZES.of_all(desk.journal),
    )


def stored_rows(desk: Desk, filter_text: str = "") -> list[Row]:
    """The repository's queue in the console's order, snoozed issues included."""
    matches = parse_filter(filter_text)
    found, _ = rows.load_rows(desk.cache, queue_repo(desk), {}, 0)
    lines = arrange(found.values(), matches=matches).lines
    return [line for line in lines if not isinstance(line, Fold)]


def still_staged(desk: Desk, plans: Iterable[Plan]) -> list[Plan]:
    """Without those that a key, or another console, has taken back or changed."""
    staged = decisions.STAGED.of_all(desk.journal)
    return [plan for plan in plans if staged.get(plan.key) == plan]


def set_marks(desk: Desk, keys: Iterable[str], marked: bool) -> None:
    with desk.journal.transaction():
        for key in keys:
            if marked:
                decisions.MARKS.put(desk.journal, key, True)
            else:
                decisions.MARKS.drop(desk.journal, key)


def recall_view(desk: Desk, scope: str) -> ViewState:
    is_repository = scope == desk.settings.github.issues
    first = ViewState(filter=desk.settings.console.filter if is_repository else "")
    try:
        parse_filter(first.filter)
    except InputError as error:
        raise SettingsError(f"console.filter in {desk.home.config}: {error}") from None
    return desk.cache.recall("place", scope, ViewState) or first


def remember_view(desk: Desk, scope: str, place: ViewState, visible: Iterable[str]) -> None:
    """`visible` is what a running sync should fetch first."""
    with desk.cache.transaction():
        desk.cache.remember("place", scope, place)
        desk.cache.remember("visible", scope, list(visible))


def expect_first_view(desk: Desk, scope: str, ordered: Sequence[Row]) -> None:
    """Until a console has been opened, the top of the queue is what will be in view."""
    if not visible_keys(desk, scope):
        desk.cache.remember("visible", scope, [row.key for row in ordered[:_FIRST_SCREEN]])


def visible_keys(desk: Desk, scope: str) -> list[str]:
    return desk.cache.recall("visible", scope, list[str]) or []


def _belongs(plan: Plan, scope: str) -> bool:
    return plan.issue is not None and plan.issue.repo == scope


def open_assessments(desk: Desk) -> list[Assessment]:
    """The stored queue, worst first."""
    found = (assessment_of(desk, row.key) for row in stored_rows(desk))
    return [assessment for assessment in found if assessment is not None]
