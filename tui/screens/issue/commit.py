"""One commit: what can be done with it, and its diff on the whole screen."""

from collections.abc import Awaitable, Callable
from typing import NamedTuple

from rich.text import Text
from textual.app import ComposeResult

from perftriage.core.desk import Desk
from perftriage.core.desk.sources.benchmarks import benchmark_source
from perftriage.core.desk.sources.commits import CommitSource
from perftriage.core.desk.sources.owners import blame
from perftriage.core.desk.triage import culprits
from perftriage.core.errors import InputError, PerftriageError
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.commit import BenchmarkSource, RankedCommit
from perftriage.core.model.evidence import Blame
from perftriage.core.model.filing import is_among
from perftriage.core.model.job import Measured
from perftriage.core.text import counted
from perftriage.tui import look
from perftriage.tui.dialogs.browse import browse
from perftriage.tui.dialogs.prompts import Choice, Pick
from perftriage.tui.keys import COMMIT, DIFF
from perftriage.tui.screens.code_view import DiffPage, SourceScreen
from perftriage.tui.screens.issue import commits_rows
from perftriage.tui.screens.jobs.launch import launch
from perftriage.tui.text.cells import fit
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.bases import ConsolePart
from perftriage.tui.widgets.canvas import Canvas
from perftriage.tui.widgets.code_lines import CodeRow, diff_rows
from perftriage.tui.widgets.text_view import Reader

_THIS_TEST, _EVERY_TEST, _EVENT = "this", "every", "event"


class Subject(NamedTuple):
    assessment: Assessment
    test: TestAssessment
    candidate: RankedCommit
    measured: Measured | None
    explained: list[Text]  # what a model wrote of it


class CommitActions(ConsolePart):
    """The actions of the COMMIT keys."""

    def subject(self) -> Subject:
        raise NotImplementedError

    def action_verify_commit(self) -> None:
        assessment, test, candidate, *_ = self.subject()
        launch(self.shell, assessment, "verify", test.filed.id, candidate.commit.sha)

    def action_confirm_culprit(self) -> None:
        self._ask_for_which_tests("Confirm {} as the culprit of", _confirm, _confirm_event)

    def action_rule_out(self) -> None:
        subject = self.subject()
        told = (one.commit.sha for one in subject.assessment.accusations)
        # Whoever says "not mine" means the whole hand-over.
        is_told = is_among(subject.candidate.commit.sha, told)
        self._ask_for_which_tests("Rule {} out for", _rule_out, every_first=is_told)

    def action_browse_commit(self) -> None:
        subject = self.subject()
        commit = Blame(subject.candidate.commit.sha, pull=subject.candidate.commit.pull)
        browse(self.shell, subject.assessment, subject.test, [commit])

    def action_copy_commit(self) -> None:
        self.shell.copy(self.subject().candidate.commit.sha)

    def action_commit_details(self) -> None:
        shell, subject = self.shell, self.subject()
        commit, asked_on = subject.candidate.commit, shell.screen

        async def show() -> None:
            found = await shell.network(lambda: blame(shell.desk, commit.sha))
            if shell.screen is asked_on:
                width = shell.size.width - 3
                lines = commits_rows.details(
                    subject.candidate, subject.measured, subject.explained, found, width
                )
                shell.say("")
                shell.open(Reader(f"{commit.sha[:7]} {commit.title}", lines))

        shell.say("Looking up its owners…", look.QUIET)
        self.start(show())

    def action_benchmark_source(self) -> None:
        shell, filed = self.shell, self.subject().test.filed

        def find() -> BenchmarkSource:
            if source := benchmark_source(shell.desk, filed):
                return source
            raise InputError(
                "The benchmark's source was not found. Set `benchmarks_clone` under [code] "
                "to search a clone for it."
            )

        shell.open(SourceScreen(find))

    def _ask_for_which_tests(
        self,
        question: str,
        record: Callable[[Desk, Subject, str | None], str],
        record_event: Callable[[Desk, Subject], str] | None = None,
        *,
        every_first: bool = False,
    ) -> None:
        shell, subject = self.shell, self.subject()
        names = [test.filed.id for test in subject.assessment.tests]
        name = short_name(subject.test.filed.id, shell.size.width - 6, names)
        choices = [Choice(_THIS_TEST, name)]
        if len(names) > 1:
            every = Choice(_EVERY_TEST, "every test of the issue that is not closable")
            choices.insert(0 if every_first else 1, every)
        if record_event and (event := subject.assessment.event) and event.siblings:
            choices.append(Choice(_EVENT, "the whole event: this issue and its siblings"))

        async def show(recording: Awaitable[str]) -> None:
            shell.say(await recording)
            shell.reload()

        def record_for(reach: str) -> str:
            if record_event and reach == _EVENT:
                return record_event(shell.desk, subject)
            test_id = subject.test.filed.id if reach == _THIS_TEST else None
            return record(shell.desk, subject, test_id)

        def chosen(answer: list[str]) -> None:
            shell.start(show(shell.network(lambda: record_for(answer[0]))))

        shell.open(Pick(question.format(subject.candidate.commit.sha[:7]), choices, chosen))


def _confirm(desk: Desk, subject: Subject, test_id: str | None) -> str:
    result = culprits.fetch_and_confirm(
        desk, subject.assessment, subject.candidate.commit.sha, test_id
    )
    found = result.commit
    owners = ", ".join(found.authors or found.area_owners) or "none found"
    then = result.sequel or f"Owners: {owners}. See Actions."
    return result.warning or f"{found.sha[:7]} is confirmed. {then}"


def _confirm_event(desk: Desk, subject: Subject) -> str:
    result = culprits.fetch_and_confirm_event(
        desk, subject.assessment, subject.candidate.commit.sha
    )
    issues = counted(len(result.issues), "issue")
    then = result.warning or result.sequel or "See Ready."
    return f"{result.commit.sha[:7]} is confirmed for {issues}. {then}"


def _rule_out(desk: Desk, subject: Subject, test_id: str | None) -> str:
    result = culprits.fetch_and_rule_out(
        desk, subject.assessment, subject.candidate.commit.sha, test_id
    )
    return f"{result.warning or f'{result.commit.sha[:7]} is ruled out.'} {result.sequel}".strip()


def read_diff(desk: Desk, candidate: RankedCommit) -> tuple[list[CodeRow], str]:
    """Its rows, the files that match the test first, and what to say if there are none."""
    try:
        diffs = CommitSource.of_code(desk).diff(candidate.commit)
    except PerftriageError as error:
        return [], str(error)
    ordered = sorted(diffs, key=lambda diff: candidate.file_order(diff.change))
    return diff_rows(ordered), "This commit changes no files."


class DiffScreen(DiffPage, CommitActions):
    KEYS = (DIFF, COMMIT)

    def __init__(self, subject: Subject) -> None:
        super().__init__()
        self._subject = subject

    def subject(self) -> Subject:
        return self._subject

    def compose(self) -> ComposeResult:
        yield from (Canvas(self._draw_title, classes="bar"), self._file_bar)
        yield from (self._view, self.footer)

    def on_mount(self) -> None:
        self.set_focus(self._view)
        self._view.show((), empty="Reading the diff…")
        self.start(self._load())

    async def _load(self) -> None:
        shell, candidate = self.shell, self._subject.candidate
        self._show_diff(*await shell.network(lambda: read_diff(shell.desk, candidate)))

    def _draw_title(self, width: int, height: int) -> list[Text]:
        commit = self._subject.candidate.commit
        title = fit(commit.title, width - 8)
        return [Text.assemble((commit.sha[:7], look.ACCENT), " ", (title, look.STRONG))]
