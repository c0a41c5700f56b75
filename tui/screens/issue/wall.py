"""The wall of one issue's tests. A call there overrides a test's verdict."""

from collections.abc import Callable, Sequence

from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.desk.triage.calls import EyeCall, call_on_test, call_tests, take_back_tests
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment
from perftriage.tui.keys import CALLS, TRIAGE, WALL, WALL_OF_TESTS
from perftriage.tui.screens.wall.calls import after_last_call, ask_override, regressions_in
from perftriage.tui.screens.wall.grid import Grid
from perftriage.tui.screens.wall.tile import Tile


class TestWall(Grid):
    __test__ = False
    KEYS = (CALLS, WALL, WALL_OF_TESTS, TRIAGE)

    def __init__(self, issue: Assessment, at: str | None, opened: Callable[[str], None]) -> None:
        ids = [test.filed.id for test in issue.ranked_tests]
        if not ids:
            raise InputError("This issue has no test that could be read.")
        super().__init__(f"Tests of {issue.label}", ids, ids.index(at) if at in ids else 0)
        self._issue, self._opened = issue, opened
        self.calls = {test.filed.id: call_on_test(test) for test in issue.tests}

    def targets(self) -> list[str]:
        return [self._issue.key]

    def chosen_test(self) -> str | None:
        return self.current

    def go_back(self) -> None:
        if self.marks:
            self.mark(set())
        else:
            super().go_back()

    def read_tiles(self, ids: Sequence[str]) -> dict[str, Tile]:
        desk, tiles = self.shell.desk, {}
        issue = self._issue = assessment_of(desk, self._issue.key) or self._issue
        for test in filter(None, map(issue.test, ids)):
            name, note = test.filed.id, test.override.note if test.override else ""
            history, place = history_of(desk, issue.key, name), str(self.ids.index(name) + 1)
            tiles[name] = Tile(issue, test, history, call_on_test(test), place, note)
        return tiles

    def record_call(self, ids: Sequence[str], call: EyeCall) -> Callable[[], None]:
        self.marks = set()
        return lambda: call_tests(self.shell.desk, self._issue.key, ids, call)

    def record_take_back(self, ids: Sequence[str]) -> None:
        take_back_tests(self.shell.desk, self._issue.key, ids)

    def regressions_among(self, ids: Sequence[str]) -> str:
        return regressions_in(list(filter(None, map(self._issue.test, ids))))

    def when_all_are_called(self) -> str:
        return after_last_call(self.shell, self._issue)

    async def action_next_test(self) -> None:
        await self.show((self.cursor + 1) % len(self.ids))

    async def action_previous_test(self) -> None:
        await self.show((self.cursor - 1) % len(self.ids))

    def action_open_tile(self) -> None:
        self.app.pop_screen()
        self._opened(self.current)

    async def action_mark_test(self) -> None:
        self.mark(self.marks ^ {self.current})
        await self.show(self.cursor + 1)

    def action_mark_all_tests(self) -> None:
        uncalled = {name for name in self.ids if not self.calls.get(name)}
        self.mark(set() if self.marks >= uncalled else uncalled)

    def action_override_tests(self) -> None:
        tests = list(filter(None, map(self._issue.test, self.chosen())))
        ask_override(self.shell, self._issue.key, tests, lambda: self.mark(set()))
