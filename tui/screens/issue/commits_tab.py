"""The Commits tab: the range of the chosen test, the likeliest culprit first."""

import asyncio

from rich.text import Text
from textual.app import ComposeResult
from textual.containers import Container, Vertical
from textual.widget import Widget

from perftriage.core.desk.jobs.status import measured_values
from perftriage.core.desk.triage.suspects import fetch_into_clone, fetch_ranking
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import RankedCommit, Ranking
from perftriage.core.model.evidence import Level
from perftriage.core.model.job import Measured
from perftriage.core.text import one_line
from perftriage.tui import look
from perftriage.tui.keys import COMMIT, COMMITS
from perftriage.tui.screens.code_view import CodeView
from perftriage.tui.screens.issue import commits_rows
from perftriage.tui.screens.issue.commit import CommitActions, DiffScreen, Subject, read_diff
from perftriage.tui.text.cells import spread
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.canvas import Canvas, paragraphs
from perftriage.tui.widgets.line_list import LineList
from perftriage.tui.widgets.text_view import Reader

_BESIDE_FROM_WIDTH = 140
_FILES_FROM_HEIGHT, _MOST_FILES = 36, 5
_LIST_SHARE = 0.3
_EXPLANATION_SHARE = 5  # it takes one line in so many, at most
_REST_SECONDS = 0.12


def _inputs(assessment: Assessment, test: TestAssessment) -> object:
    """What a ranking depends on. Its own guess comes back as evidence, and must not count."""
    known = [item for item in test.evidence if item.level is not Level.GUESSED]
    return test.filed, test.range, test.judgement.caveats, known, assessment.event


class CommitsPane(Pane, CommitActions):
    KEYS = (COMMITS, COMMIT)

    def __init__(self) -> None:
        super().__init__()
        self._about: tuple[Assessment, TestAssessment] | None = None
        self._loading: asyncio.Future[None] | None = None
        self._ranking: Ranking | None = None
        self._ranks: dict[str, int] = {}
        self._measured: dict[str, Measured] = {}
        self._layout = commits_rows.Layout()
        self._by_date = False
        self._busy = ""
        self._heading = Canvas(self._draw_heading, classes="note")
        self._titles = Canvas(self._draw_titles, name="commit-titles")
        self._detail = Canvas(self._draw_detail, name="commit-detail")
        self._list = LineList[RankedCommit](
            self._draw_row,
            identify=lambda candidate: candidate.commit.sha,
            moved=self._moved,
        )
        self._diff = CodeView()
        self._diff_of = ""  # the commit whose diff is shown, or on its way
        self._rows = Vertical(self._titles, self._list, id="commit-rows")
        self._commit = Vertical(self._detail, self._diff, id="commit")
        self._body = Container(self._rows, self._commit, id="commits-body")

    @property
    def focus_target(self) -> Widget:
        return self._list

    def compose(self) -> ComposeResult:
        yield from (self._heading, self._body)

    def on_resize(self) -> None:
        """The diff is below the list, or beside a long one on a wide terminal."""
        (width, height), count = self.app.size, len(self._list.items)
        most = max(int((height - 6) * _LIST_SHARE), 3)
        is_beside = width >= _BESIDE_FROM_WIDTH and count > most
        self._body.set_class(is_beside, "wide")
        self._commit.display = bool(count)
        self._rows.styles.height = "1fr" if is_beside or not count else min(count, most) + 1

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        test = assessment.test(test_id or "") or assessment.worst_test
        if test is None:
            self._list.show((), empty="No test could be read, so there is no range.")
            return
        before, self._about = self._about, (assessment, test)
        if before is None or before[1].filed != test.filed:
            self._measured = {}
            self._show_ranking(None, "Reading the range…")
        if before is None or _inputs(*before) != _inputs(assessment, test):
            self._load(quick=self._ranking is None and not self.shell.desk.settings.code.clone)
        if before and before[0].explanations + assessment.explanations:
            self._detail.redraw()
        self.start(self._load_values(assessment.key, test.filed.id))

    def subject(self) -> Subject:
        candidate = self._list.current
        if self._about is None or candidate is None:
            raise InputError("There is no commit here to act on.")
        sha, issue = candidate.commit.sha, self._about[0]
        explained = commits_rows.explanation_lines(issue, sha, is_first=self._ranks[sha] == 1)
        return Subject(*self._about, candidate, self._measured.get(sha), explained)

    def action_open_diff(self) -> None:
        self.shell.open(DiffScreen(self.subject()))

    def action_order_commits(self) -> None:
        self._by_date = not self._by_date
        self._list.show(self._ordered(), empty="There are no commits to order.")
        self._heading.redraw()

    def action_outside_suspects(self) -> None:
        ranking = self._ranking
        if ranking is None or not (ranking.outside or ranking.notes):
            raise InputError("Nothing outside the range is known to have changed.")
        lines = [*paragraphs("\n".join(ranking.outside)), Text()] if ranking.outside else []
        lines += paragraphs("\n".join(ranking.notes), look.CAUTION)
        self.shell.open(Reader(f"Outside {ranking.range}", lines))

    def action_fetch_commits(self) -> None:
        desk = self.shell.desk
        if self._about is None or self._busy:
            raise InputError(self._busy or "There is no range to read.")
        if not desk.settings.code.clone:
            self._load()
            return
        self._busy = "Fetching into the clone…"
        self._heading.redraw()
        self.start(self._fetch(*self._about))

    async def _fetch(self, assessment: Assessment, test: TestAssessment) -> None:
        shell = self.shell
        try:
            await shell.network(lambda: fetch_into_clone(shell.desk, assessment, test.filed.id))
        except PerftriageError as error:
            shell.complain(error)
        self._load()

    def _load(self, quick: bool = False) -> None:
        if self._loading:
            self._loading.cancel()
        if self._about:
            self._loading = self.start(self._rank(*self._about, quick))

    async def _rank(self, assessment: Assessment, test: TestAssessment, quick: bool) -> None:
        shell, desk = self.shell, self.shell.desk
        try:
            ranking = await shell.network(
                lambda: fetch_ranking(desk, assessment, test.filed.id, quick=quick)
            )
        except PerftriageError as error:
            self._busy = ""
            again = "fetches and tries" if desk.settings.code.clone else "tries"
            self._show_ranking(None, f"{error}\n{self._key('fetch_commits')} {again} again.")
            return
        self._busy = "Ranked by message so far. Reading the files…" if quick else ""
        self._show_ranking(ranking, ranking.advice)
        if quick:
            self._load()
        else:
            shell.reload()

    def _show_ranking(self, ranking: Ranking | None, empty: str) -> None:
        self._ranking = ranking
        self._layout = commits_rows.Layout.of(ranking, bool(self._measured))
        ranked = enumerate(ranking.candidates if ranking else (), 1)
        self._ranks = {candidate.commit.sha: rank for rank, candidate in ranked}
        candidates = self._ordered()
        # A cursor at the top is on "the best guess", not on any one commit.
        at = candidates[0].commit.sha if candidates and not self._list.cursor else None
        self._list.show(candidates, empty=empty, at=at)
        self.on_resize()
        self._moved()
        self._redraw()

    def _moved(self) -> None:
        self._detail.redraw()
        if (candidate := self._list.current) and candidate.commit.sha != self._diff_of:
            self._diff_of = candidate.commit.sha
            self._diff.show(())
            self.once_cursor_rests(_REST_SECONDS, lambda: self.start(self._load_diff(candidate)))

    async def _load_diff(self, candidate: RankedCommit) -> None:
        rows, empty = await self.shell.network(lambda: read_diff(self.shell.desk, candidate))
        if candidate.commit.sha == self._diff_of:
            self._diff.show(rows, empty=empty)

    async def _load_values(self, key: str, test_id: str) -> None:
        desk = self.shell.desk
        measured = await self.shell.store(lambda: measured_values(desk, key, test_id))
        if measured != self._measured:
            self._measured = measured
            self._layout = self._layout._replace(has_values=bool(measured))
            self._list.redraw()
            self._redraw()

    def _redraw(self) -> None:
        for canvas in (self._heading, self._titles, self._detail):
            canvas.redraw()

    def _ordered(self) -> list[RankedCommit]:
        candidates = list(self._ranking.candidates) if self._ranking else []
        return sorted(candidates, key=lambda c: c.position) if self._by_date else candidates

    def _key(self, action_id: str) -> str:
        return self.shell.keymap.name(action_id)

    def _draw_heading(self, width: int, height: int) -> list[Text]:
        ranking = self._ranking
        if ranking is None or self._about is None:
            return [Text(self._busy, look.QUIET)]
        lines = [commits_rows.heading(ranking, self._about[1].filed.id, self._by_date, width)]
        style = look.ACCENT if ranking.stands_out else look.CAUTION
        lines.append(Text(self._busy, look.QUIET) if self._busy else Text(ranking.advice, style))
        more = self._key("outside_suspects")
        if ranking.outside:
            hint = Text(f"{more} lists all", look.KEY)
            lines.append(spread(Text(one_line(f"Outside: {ranking.outside[0]}")), hint, width))
        if ranking.notes:
            verb = "fetches" if ranking.can_fetch else "retries"
            hint = Text(f"{self._key('fetch_commits')} {verb}, {more} says more", look.KEY)
            lines.append(spread(Text(one_line(ranking.notes[0]), look.CAUTION), hint, width))
        return lines

    def _draw_titles(self, width: int, height: int) -> list[Text]:
        if not self._list.items:
            return []
        return [commits_rows.column_titles(width - 2, self._layout)]

    def _draw_row(self, candidate: RankedCommit, width: int) -> Text:
        sha, measured = candidate.commit.sha, self._measured
        rank = self._ranks[sha]
        return commits_rows.row_line(candidate, rank, width, measured.get(sha), self._layout)

    def _draw_detail(self, width: int, height: int) -> list[Text]:
        if self._about is None or self._list.current is None:
            return []
        *_, candidate, measured, explained = self.subject()
        console, room = self.app.console, self.app.size.height // _EXPLANATION_SHARE
        hint = Text(f"{self._key('commit_details')} reads all", look.KEY)
        excerpt = commits_rows.explanation_excerpt(explained, width, max(room, 2), hint, console)
        most_files = _MOST_FILES if self.app.size.height >= _FILES_FROM_HEIGHT else 0
        return commits_rows.summary(candidate, measured, excerpt, width, most_files, console)
