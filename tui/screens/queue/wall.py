"""The wall of issues. Each tile shows the test that keeps its issue open."""

from collections.abc import Callable, Mapping, Sequence

from rich.text import Text

from perftriage.core.actions.manual import only_claims
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.desk.triage.calls import EyeCall, call_issue, call_on_issue, take_back_issue
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import LASTING, Assessment, TestAssessment
from perftriage.core.model.issue import short_key
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.row import Row
from perftriage.core.model.series import NoHistory
from perftriage.core.queue.configurations import Configurations
from perftriage.core.queue.selection import wall_order
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.keys import CALLS, TRIAGE, WALL
from perftriage.tui.screens.issue.screen import open_issue
from perftriage.tui.screens.wall.grid import Grid
from perftriage.tui.screens.wall.tile import Tile
from perftriage.tui.shell import Shell
from perftriage.tui.widgets.issue_state import action_cell


def open_wall(shell: Shell, title: str, rows: Sequence[Row]) -> None:
    snapshot = shell.snapshot
    waiting = [row for row in rows if not snapshot.is_approved(row.key)]
    staged = snapshot.queue.staged.items()
    ordered = wall_order(waiting, {key for key, plan in staged if not only_claims(plan)})
    if not ordered:
        raise InputError("No issue here is waiting to be judged.")
    configurations = Configurations(snapshot.queue.rows.values())
    where = {row.key: configurations.name(row) for row in ordered}
    shell.open(IssueWall(title, where))


class IssueWall(Grid):
    KEYS = (CALLS, WALL, TRIAGE)

    def __init__(self, title: str, where: Mapping[str, str]) -> None:
        """`where` says what each issue ran on, by key and in the wall's order."""
        super().__init__(title, list(where))
        self._where = where
        self._shown_tests: dict[str, str] = {}  # by issue, once a key has settled which

    def targets(self) -> list[str]:
        return [self.current]

    def chosen_test(self) -> str | None:
        return self.tile.test.filed.id if self.tile.test else None

    def read_tiles(self, ids: Sequence[str]) -> dict[str, Tile]:
        found = (assessment_of(self.shell.desk, key) for key in ids)
        return {issue.key: self._read_tile(issue) for issue in found if issue}

    def record_call(self, ids: Sequence[str], call: EyeCall) -> Callable[[], None]:
        desk, seen, test_id = self.shell.desk, self.tile.issue, self.chosen_test()
        if self.shell.snapshot.is_approved(seen.key) or not seen.is_open:
            outbox = self.shell.keymap.name("outbox")
            raise InputError(f"{seen.label} is approved or closed already. {outbox} shows it.")
        if test_id:
            self._shown_tests[seen.key] = test_id
        return lambda: call_issue(desk, seen, test_id, call)

    def record_take_back(self, ids: Sequence[str]) -> None:
        for key in ids:
            take_back_issue(self.shell.desk, key)

    def regressions_among(self, ids: Sequence[str]) -> str:
        issue = self.tile.issue
        count = sum(test.verdict is Verdict.REGRESSION for test in issue.tests)
        said = f"{issue.label} has a regression in {counted(count, 'test')}."
        return f"{said} {_siblings_say(issue)}".rstrip() if count else ""

    def state_of(self, tile_id: str) -> Text:
        snapshot = self.shell.snapshot
        if (row := snapshot.queue.rows.get(tile_id)) is None:
            return Text("left the queue", look.QUIET)
        plan = snapshot.queue.staged.get(tile_id)
        # A close as noise is a call, which the tile knows sooner than the snapshot does.
        is_staged = plan and not (plan.rule.traits.closes_as_noise or only_claims(plan))
        return action_cell(row, snapshot) if is_staged or snapshot.is_approved(tile_id) else Text()

    def is_final(self, tile_id: str) -> bool:
        snapshot = self.shell.snapshot
        return snapshot.is_approved(tile_id) or tile_id not in snapshot.queue.rows

    def when_all_are_called(self) -> str:
        return f"That was the last. {self.shell.keymap.name('review')} reviews the closes."

    async def action_next_test(self) -> None:
        await self._step_test(1)

    async def action_previous_test(self) -> None:
        await self._step_test(-1)

    def action_open_tile(self) -> None:
        def follow(key: str, tab: str) -> None:
            if key in self.ids:
                self.cursor = self.ids.index(key)

        test_id = self.chosen_test()
        open_issue(self.shell, self.current, remember=follow, order=self.ids, test_id=test_id)

    async def _step_test(self, step: int) -> None:
        tile = self.tile
        tests = _likeliest_first(tile.issue)
        if tile.test is None or len(tests) < 2:
            raise InputError(f"{tile.issue.label} has no other test.")
        following = tests[(tests.index(tile.test) + step) % len(tests)]
        self._shown_tests[self.current] = following.filed.id
        await self.show(self.cursor)

    def _read_tile(self, issue: Assessment) -> Tile:
        desk, tests = self.shell.desk, _likeliest_first(issue)
        call, warning = call_on_issue(desk, issue), _warning(issue)
        if not tests:
            return Tile(issue, None, NoHistory(""), call, issue.label, issue.platform, "", warning)
        test = issue.test(self._shown_tests.get(issue.key, "")) or tests[0]
        where = self._where[issue.key]
        history = history_of(desk, issue.key, test.filed.id)
        count = _count(tests.index(test), tests)
        return Tile(issue, test, history, call, issue.label, where, count, warning)


def _likeliest_first(issue: Assessment) -> list[TestAssessment]:
    """If the first is noise to the eye, the rest are likely to be."""
    return sorted(issue.tests, key=lambda test: (test.verdict.rank, -test.judgement.chance))


def _count(index: int, tests: Sequence[TestAssessment]) -> str:
    if len(tests) == 1:
        return ""
    still_open = sum(not test.verdict.closable for test in tests)
    which = f"test {index + 1} · " if index else ""
    return f"{which}{still_open} of {len(tests)} open"


def _warning(issue: Assessment) -> str:
    if issue.remarks:
        return issue.remarks[0].brief
    if issue.problems or issue.cautions:
        return f"! {(*issue.problems, *issue.cautions)[0]}"
    return f"! {said}" if (said := _siblings_say(issue)) else ""


def _siblings_say(issue: Assessment) -> str:
    """What speaks for a step that the issue's own charts may not show."""
    if (event := issue.event) is None:
        return ""
    if event.contradictions:
        sibling = short_key(event.contradictions[0][1], issue.repo)
        return f"A test of it has a lasting step in {sibling}."
    lasting = [test for test in _likeliest_first(issue) if test.verdict in LASTING]
    if lasting and all(test.corroborated_by for test in lasting):
        sibling = short_key(lasting[0].corroborated_by, issue.repo)
        return f"The same test steps at this point in {sibling}."
    regressed = [one.key for one in event.siblings if one.verdict is Verdict.REGRESSION]
    if regressed and issue.verdict is Verdict.UNCLEAR:
        return f"{short_key(regressed[0], issue.repo)}, in its event, is a regression."
    return ""
