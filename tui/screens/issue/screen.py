"""One issue, in five tabs."""

from collections.abc import Callable, Mapping, Sequence

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk.issues.stored import assessment_of
from perftriage.core.desk.triage.calls import EyeCall
from perftriage.core.errors import InputError
from perftriage.core.model.assessment import Assessment, stepped_of
from perftriage.core.model.job import JobState
from perftriage.tui import look
from perftriage.tui.keys import CALLS, INVESTIGATING, ISSUE, TABS, TO_WALL, TRIAGE, KeyGroup
from perftriage.tui.screens.issue.tests_tab import TestsPane
from perftriage.tui.screens.triage import TriagePage
from perftriage.tui.shell import Shell
from perftriage.tui.text.cells import link, spread, tab_line, verdict_cell
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.issue_state import (
    action_cell,
    badges,
    configuration_words,
    investigation_note,
)

TAB_NAMES = ("Tests", "Commits", "Jobs", "Actions", "Thread")
_ON_EVERY_TAB = (TO_WALL, ISSUE, TABS, TRIAGE, INVESTIGATING)


def open_issue(
    shell: Shell,
    key: str,
    tab: str = "Tests",
    remember: Callable[[str, str], None] = lambda key, tab: None,
    *,
    order: Sequence[str] = (),
    test_id: str | None = None,
) -> None:
    """`remember` is told the issue and tab that are open, and "" when none is.

    `order` holds the keys of the list that the issue is in, for the next and the previous.
    """
    assessment = assessment_of(shell.desk, key)
    if assessment is None:
        raise InputError(f"{key} is no longer stored. Sync to fetch it.")
    shell.open(IssueScreen(assessment, tab, remember, order, test_id))


class IssueScreen(TriagePage):
    KEYS: tuple[KeyGroup, ...] = _ON_EVERY_TAB

    def __init__(
        self,
        assessment: Assessment,
        tab: str,
        remember: Callable[[str, str], None],
        order: Sequence[str],
        test_id: str | None,
    ) -> None:
        super().__init__()
        self.assessment = assessment
        self._tab, self._remember, self._order = tab, remember, order
        self._first_test = test_id
        self._words = ""  # what is unusual in its configuration
        self._tests = TestsPane(assessment)
        self._panes: dict[str, Pane] = {"Tests": self._tests}
        self._title = Canvas(self._draw_title, classes="bar")
        self._tabs = Canvas(self._draw_tabs, classes="bar")

    def compose(self) -> ComposeResult:
        yield from (self._title, self._tabs, self._tests, self.footer)

    async def on_mount(self) -> None:
        (self._words,) = configuration_words(self.shell.snapshot, self.targets()).values()
        self._tests.show(self.assessment, None)
        if self._first_test:
            self._tests.choose(self._first_test)
        await self.show_tab(self._tab if self._tab in TAB_NAMES else "Tests")

    def targets(self) -> list[str]:
        return [self.assessment.key]

    def chosen_test(self) -> str | None:
        return self._tests.chosen

    def first_hints(self) -> Mapping[str, str]:
        is_shown = self.assessment.explanations and self._tab == "Commits"
        return {"quote_explanation": "quote the model"} if is_shown else {}

    def stores_changed(self) -> None:
        self.assessment = assessment_of(self.shell.desk, self.assessment.key) or self.assessment
        pane = self._panes.get(self._tab)
        if pane and pane.is_mounted:
            pane.show(self.assessment, self.chosen_test())
        self._title.redraw()
        self._tabs.redraw()

    def go_back(self) -> None:
        self._remember("", "")
        super().go_back()

    def action_investigate(self) -> None:
        self.investigate(self.assessment.label, self.targets())

    async def action_wall(self) -> None:
        from perftriage.tui.screens.issue.wall import TestWall

        wall = TestWall(self.assessment, self.chosen_test(), self._tests.choose)
        await self.show_tab("Tests")
        self.shell.open(wall)

    async def action_call_noise(self) -> None:
        await self._tests.call(EyeCall.NOISE)

    async def action_call_real(self) -> None:
        await self._tests.call(EyeCall.REAL)

    async def action_call_later(self) -> None:
        await self._tests.call(EyeCall.LATER)

    async def action_unstage(self) -> None:
        """With no plan to take back, in the Tests tab it takes back a call."""
        snapshot, issue = self.shell.snapshot, self.assessment
        has_plan = issue.key in snapshot.queue.staged or snapshot.is_approved(issue.key)
        may_have_call = self._tab == "Tests" and issue.is_open and not has_plan
        if not (may_have_call and await self._tests.take_back()):
            self.verbs().action_unstage()

    async def action_quote_explanation(self) -> None:
        from perftriage.core.desk.agents.explanations import stage_explanation

        shell, key = self.shell, self.assessment.key
        shell.say(await shell.store(lambda: stage_explanation(shell.desk, key)))
        shell.reload()
        await self.show_tab("Actions")

    def action_next_issue(self) -> None:
        self._step_issue(1)

    def action_previous_issue(self) -> None:
        self._step_issue(-1)

    def _step_issue(self, step: int) -> None:
        shell, order, key = self.shell, self._order, self.assessment.key
        if key not in order:
            raise InputError("This issue was not opened from the queue or the wall.")
        onwards = order[order.index(key) :: step][1:]
        queued = (other for other in onwards if shell.snapshot.queue.row(other))
        issue = next(filter(None, (assessment_of(shell.desk, other) for other in queued)), None)
        if issue is None:
            raise InputError(f"This is the {'last' if step > 0 else 'first'} issue of the list.")
        shell.open(IssueScreen(issue, self._tab, self._remember, order, None), in_place=True)

    async def action_next_tab(self) -> None:
        await self.show_tab(TAB_NAMES[(TAB_NAMES.index(self._tab) + 1) % len(TAB_NAMES)])

    async def action_previous_tab(self) -> None:
        await self.show_tab(TAB_NAMES[TAB_NAMES.index(self._tab) - 1])

    async def show_tab(self, name: str) -> None:
        # The calls are not the pane's keys, whose hints would crowd out the way to the next tab.
        self.KEYS = (*_ON_EVERY_TAB, CALLS) if name == "Tests" else _ON_EVERY_TAB
        self._tab = name
        with self.app.batch_update():
            for other, pane in self._panes.items():
                pane.display = other == name
            if name not in self._panes:
                self._panes[name] = self._new_pane(name)
                await self.mount(self._panes[name], before=self.footer)
            self._panes[name].show(self.assessment, self.chosen_test())
            self.set_focus(self._panes[name].focus_target)
            self._tabs.redraw()
        self._remember(self.assessment.key, name)

    def _new_pane(self, name: str) -> Pane:
        if name == "Commits":
            from perftriage.tui.screens.issue.commits_tab import CommitsPane

            return CommitsPane()
        if name == "Jobs":
            from perftriage.tui.screens.jobs.screen import JobsPane

            return JobsPane()
        if name == "Actions":
            from perftriage.tui.screens.issue.actions_tab import ActionsPane

            return ActionsPane(self.assessment)
        from perftriage.tui.screens.issue.thread_tab import ThreadPane

        return ThreadPane()

    def _draw_title(self, width: int, height: int) -> list[Text]:
        issue = self.assessment
        left = Text.assemble(
            link(issue.label, issue.url, look.STRONG),
            (f" {self._words}".rstrip(), look.ACCENT),
            " ",
            issue.title,
        )
        steps = stepped_of(issue.stepped, len(issue.tests))
        people = "".join(f"@{name} " for name in issue.assignees[:2])
        facts = (people, look.ACCENT), (steps and f"{steps} ", look.QUIET)
        right = Text.assemble(*facts, verdict_cell(issue.verdict, 0))
        return [spread(left, right, width)]

    def _draw_tabs(self, width: int, height: int) -> list[Text]:
        issue, snapshot = self.assessment, self.shell.snapshot
        running = any(
            job.request.issue == issue.key and job.state is JobState.RUNNING
            for job in snapshot.jobs
        )
        suffixes = {
            "Tests": f" {len(issue.tests)}",
            "Jobs": "…" if running else "",
            "Thread": "!" if issue.problems else "",
        }
        tabs = tab_line(
            [name + suffixes.get(name, "") for name in TAB_NAMES], TAB_NAMES.index(self._tab)
        )
        row = snapshot.queue.row(issue.key)
        state = action_cell(row, snapshot) if row else Text("closed", look.QUIET)
        modes = [Text(name.split()[0], style) for name, style in badges(self.shell)]
        used = sum(text.cell_len + 2 for text in (tabs, state, *modes))
        if (night := investigation_note(self.shell)) and used + len(night[0]) <= width:
            modes.insert(0, Text(*night))
        room = width - tabs.cell_len - 1 - sum(mode.cell_len + 2 for mode in modes)
        state.truncate(max(room, 1), overflow="ellipsis")
        return [spread(tabs, Text("  ").join([state, *modes]), width)]
