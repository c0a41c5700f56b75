"""The Thread tab: the issue's facts, its siblings, the earlier agent's opinion, the comments."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.clock import DAY, format_time
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.desk.snapshot import Snapshot
from perftriage.core.desk.team.activity import Activity, activity_of
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import SecondOpinion
from perftriage.core.model.issue import Comment, short_key
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.keys import COMMENT_TEXT
from perftriage.tui.text.cells import link, verdict_cell
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.comment_lines import comment_lines
from perftriage.tui.widgets.issue_state import configuration_words
from perftriage.tui.widgets.text_view import TextView

_NAME_WIDTH = 60
_OUR_MARKER = re.compile(r"<!-- perftriage(:\w+|-culprits [\w: ]+) -->")


class ThreadPane(Pane):
    KEYS = (COMMENT_TEXT,)

    def __init__(self) -> None:
        super().__init__()
        self._view = TextView()
        self._assessment: Assessment | None = None
        self._is_exact = False

    @property
    def focus_target(self) -> Widget:
        return self._view

    def compose(self) -> ComposeResult:
        yield self._view

    def action_exact_text(self) -> None:
        self._is_exact = not self._is_exact
        if self._assessment:
            self.show(self._assessment, None)

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        self._assessment, width = assessment, self.app.size.width - 3
        read = partial(comment_lines, width=width, exact=self._is_exact, indent=2)
        issue = issue_of(self.shell.desk, assessment.key)
        comments = issue.comments if issue else ()
        lines = [*_facts(assessment), *_event(assessment, self.shell.snapshot)]
        if self.shell.desk.settings.team.record:
            lines += _team(activity_of(self.shell.desk, assessment.key))
        if assessment.second_opinion:
            lines += _opinion(assessment.second_opinion, read)
        for comment in comments:
            lines += _comment(comment, read)
        if not comments:
            lines += [Text(), Text(f"No comments. {self.shell.keymap.name('comment')} writes one.")]
        self._view.show(lines, keep_place=True)


def _facts(assessment: Assessment) -> Iterator[Text]:
    if assessment.url:
        yield link(assessment.url, assessment.url, look.ACCENT)
    for name, values in (("Labels", assessment.labels), ("Assigned", assessment.assignees)):
        if values:
            yield Text.assemble((f"{name}: ", look.QUIET), ", ".join(values))
    if hand_over := assessment.hand_over:
        told = f"by {hand_over.by}, {format_time(hand_over.at)}"
        yield Text.assemble(("Handed over: ", look.QUIET), told)
        if hand_over.reply:  # the thread has it last, under a long hand-over comment
            where = f"On pull request #{hand_over.reply_on}, " if hand_over.reply_on else ""
            yield Text(f"{where}{hand_over.reply}", look.CAUTION)
    if withdrawn := [told.commit.sha[:7] for told in assessment.accusations if told.is_withdrawn]:
        yield Text.assemble(("Taken back: ", look.QUIET), ", ".join(withdrawn))
    yield from (Text(f"! {problem}", look.CAUTION) for problem in assessment.problems)
    yield from (Text(note) for note in assessment.notes)


def _team(found: list[Activity]) -> Iterator[Text]:
    if found:
        yield from (Text(), Text("The team's record", look.HEADING))
    for at, by, what in found:
        when = format_time(at) if at >= DAY else "earlier"
        yield Text.assemble((f"  {when:<16}  ", look.QUIET), (by, look.STRONG), f" {what}")


def _event(assessment: Assessment, snapshot: Snapshot) -> Iterator[Text]:
    event = assessment.event
    if event and event.siblings:
        yield from (Text(), Text(f"Same event: {event.name}", look.HEADING))
        words = configuration_words(snapshot, (sibling.key for sibling in event.siblings))
        for sibling in event.siblings:
            where = f"{sibling.platform} {words[sibling.key]}".rstrip()
            lead = "  (lead)" if sibling.key == event.lead else ""
            name = short_key(str(sibling.ref or sibling.key), assessment.repo)
            gone = "" if snapshot.queue.row(sibling.key) else "  not in the queue"
            said = f"{name}  {where}{lead}"
            yield Text.assemble("  ", verdict_cell(sibling.verdict), said, (gone, look.QUIET))


def _opinion(opinion: SecondOpinion, read: Callable[[str], list[Text]]) -> Iterator[Text]:
    yield from (Text(), Text("Second opinion, by PerfTriageAgent; not our evidence", look.HEADING))
    yield from read(opinion.summary)
    if opinion.finding_confidence and opinion.regression_confidence:
        scores = (
            f"finding {opinion.finding_confidence}/5, regression {opinion.regression_confidence}/5"
        )
        yield Text(f"  Its confidence: {scores}", look.QUIET)
    if opinion.likely_commit:
        yield Text(f"  Its likely cause: {opinion.likely_commit[:12]}")
    names = [row.test for row in opinion.rows]
    for row in opinion.rows:
        called = {True: "noise", False: "real", None: ""}[row.is_noise]
        name = short_name(row.test, _NAME_WIDTH, names)
        yield Text(f"  {called:<6}{format_percent(row.change_percent):>6}  {name}")
    for search in opinion.bisections:
        yield Text(f"  Its bisection of {search.test}: {search.status} {search.culprit[:12]}")
    if opinion.actions:
        yield from read(f"Its proposal: {'; '.join(one.rstrip('.') for one in opinion.actions)}")


def _comment(comment: Comment, read: Callable[[str], list[Text]]) -> Iterator[Text]:
    when = f"  {format_time(comment.created_at)}" if comment.created_at else ""
    yield from (
        Text(),
        Text.assemble((comment.author or "someone", look.HEADING), (when, look.QUIET)),
    )
    yield from read(_OUR_MARKER.sub("", comment.body).strip())
