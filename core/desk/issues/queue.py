"""The stored queue, and everything in the journal that its screen shows. No network, no numpy."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec import Struct

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of, queue_repo
from perftriage.core.errors import InputError, SettingsError
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.plan import Plan
from perftriage.core.model.row import Row
from perftriage.core.model.view import ViewState
from perftriage.core.queue.filters import parse_filter
from perftriage.core.queue.views import Fold, arrange
from perftriage.core.store import facts, notes, rows
from perftriage.core.store.notes import SyncStatus
from perftriage.core.text import counted

LONG_QUEUE = 3000  # rows; reading more would delay the first frame
_FIRST_SCREEN = 60


class Queue(Struct, frozen=True):
    rows: Mapping[str, Row] = {}
    revision: int = 0
    marks: frozenset[str] = frozenset()
    staged: Mapping[str, Plan] = {}
    snoozes: Mapping[str, int] = {}
    is_glimpse: bool = False  # it holds only the rows of the first frame
    followed: Mapping[str, Row] = {}  # the handed-over issues, which have left `rows`

    def row(self, key: str) -> Row | None:
        return self.rows.get(key) or self.followed.get(key)


def glimpse_queue(desk: Desk, scope: str) -> Queue:
    """Loads only the rows last in view if the queue is long. `load_queue` completes it."""
    if rows.count_rows(desk.cache, scope) > LONG_QUEUE and (
        found := rows.rows_of(desk.cache, visible_keys(desk, scope))
    ):
        return Queue(found, snoozes=_snoozes(desk, found), is_glimpse=True)
    return load_queue(desk, scope)


def load_queue(desk: Desk, scope: str, known: Queue | None = None) -> Queue:
    """Reads only the rows that changed since `known`."""
    known = known or Queue()
    found, revision = rows.load_rows(desk.cache, scope, known.rows, known.revision)
    followed, _ = rows.load_rows(
        desk.cache, rows.followed_scope(scope), known.followed, known.revision
    )

    def is_shown(key: str) -> bool:
        return key in found or key in followed

    staged = facts.STAGED.of_all(desk.journal)
    return Queue(
        found,
        revision,
        frozenset(key for key in facts.MARKS.of_all(desk.journal) if is_shown(key)),
        {key: plan for key, plan in staged.items() if is_shown(key) or _belongs(plan, scope)},
        _snoozes(desk, found),
        followed=followed,
    )


def _snoozes(desk: Desk, found: Mapping[str, Row]) -> dict[str, int]:
    """The points that each snoozed issue waits for, unless it has been decided meanwhile."""
    decided = {
        key
        for key, then in facts.SNOOZED_AS.of_all(desk.journal).items()
        if key in found and found[key].verdict not in (then, Verdict.UNCLEAR)
    }
    snoozes = facts.SNOOZES.of_all(desk.journal)
    return {key: points for key, points in snoozes.items() if key not in decided}


def stored_rows(desk: Desk, filter_text: str = "") -> list[Row]:
    """The repository's queue in the console's order, snoozed issues included."""
    return _rows_in(desk, queue_repo(desk), filter_text)


def rows_and_drafts(desk: Desk, filter_text: str = "") -> list[Row]:
    """The repository's queue, and then every scan's drafts."""
    return [row for scope in scopes(desk) for row in _rows_in(desk, scope, filter_text)]


def scopes(desk: Desk) -> list[str]:
    """The repository, and then each scan. Drafts need no repository."""
    scans = notes.LAST_SCAN.names(desk.cache)
    queue = [queue_repo(desk)] if desk.settings.github.issues or not scans else []
    return [*queue, *scans]


def drafts_elsewhere(desk: Desk) -> list[str]:
    """A notice for the repository's console, which does not show them."""
    count = sum(rows.count_rows(desk.cache, scan) for scan in notes.LAST_SCAN.names(desk.cache))
    return [f"`perftriage open RESULTS` shows your {counted(count, 'draft')}."] if count else []


def as_one(queues: Iterable[Queue]) -> Queue:
    whole = Queue()
    for one in queues:
        whole = Queue(
            {**whole.rows, **one.rows},
            staged={**whole.staged, **one.staged},
            snoozes={**whole.snoozes, **one.snoozes},
            followed={**whole.followed, **one.followed},
        )
    return whole


def queue_and_drafts(desk: Desk) -> Queue:
    return as_one(load_queue(desk, scope) for scope in scopes(desk))


def _rows_in(desk: Desk, scope: str, filter_text: str) -> list[Row]:
    matches = parse_filter(filter_text)
    found, _ = rows.load_rows(desk.cache, scope, {}, 0)
    lines = arrange(found.values(), matches=matches).lines
    return [line for line in lines if not isinstance(line, Fold)]


def still_staged(desk: Desk, plans: Iterable[Plan]) -> list[Plan]:
    """The plans that no key, and no other console, has taken back or changed."""
    staged = facts.STAGED.of_all(desk.journal)
    return [plan for plan in plans if staged.get(plan.key) == plan]


def set_marks(desk: Desk, keys: Iterable[str], marked: bool) -> None:
    with desk.journal.transaction():
        for key in keys:
            if marked:
                facts.MARKS.put(desk.journal, key, True)
            else:
                facts.MARKS.drop(desk.journal, key)


def recall_view(desk: Desk, scope: str) -> ViewState:
    is_repository = desk.is_repository(scope)
    first = ViewState(filter=desk.settings.console.filter if is_repository else "")
    try:
        parse_filter(first.filter)
    except InputError as error:
        raise SettingsError(f"console.filter in {desk.home.config}: {error}") from None
    return notes.VIEW_STATE.get(desk.cache, scope) or first


def remember_view(desk: Desk, scope: str, state: ViewState, visible: Iterable[str]) -> None:
    """Keeps the view for a restart. `visible` is what a running sync should fetch first."""
    with desk.cache.transaction():
        notes.VIEW_STATE.put(desk.cache, scope, state)
        notes.VISIBLE_KEYS.put(desk.cache, scope, list(visible))


def expect_first_view(desk: Desk, scope: str, ordered: Sequence[Row]) -> None:
    """Notes the top of the queue as what is in view, until a console has been opened."""
    if not visible_keys(desk, scope):
        notes.VISIBLE_KEYS.put(desk.cache, scope, [row.key for row in ordered[:_FIRST_SCREEN]])


def visible_keys(desk: Desk, scope: str) -> list[str]:
    return notes.VISIBLE_KEYS.get(desk.cache, scope) or []


def _belongs(plan: Plan, scope: str) -> bool:
    return plan.issue is not None and plan.issue.repo == scope


def open_assessments(desk: Desk) -> list[Assessment]:
    """The stored queue, worst first, and then the drafts."""
    found = (assessment_of(desk, row.key) for row in rows_and_drafts(desk))
    return [assessment for assessment in found if assessment is not None]


def sync_status(desk: Desk, scope: str) -> SyncStatus:
    return notes.SYNC_STATUS.get(desk.cache, scope) or SyncStatus()


def record_status(desk: Desk, scope: str, status: SyncStatus) -> None:
    notes.SYNC_STATUS.put(desk.cache, scope, status)


def lock_path(desk: Desk, scope: str) -> Path:
    name = "".join(letter if letter.isalnum() else "-" for letter in scope)
    return desk.home.cache_dir / f"sync-{name[-80:]}.lock"
