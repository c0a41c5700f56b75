"""The Thread tab: the issue's facts, its siblings, the earlier agent's opinion, the comments."""

import re
from collections.abc import Iterator

from rich.text import Text
from textual.app import ComposeResult
from textual.widget import Widget

from perftriage.core.clock import format_time
from perftriage.core.desk.issues.stored import issue_of
from perftriage.core.model.assessment import Assessment
from perftriage.core.model.filing import SecondOpinion
from perftriage.core.model.issue import Comment
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import link, verdict_cell
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.bases import Pane
from perftriage.tui.widgets.strips import paragraphs
from perftriage.tui.widgets.text_view import TextView

_NAME_WIDTH = 60
_OUR_MARKER = re.compile(r"<!-- perftriage:\w+ -->")


class ThreadPane(Pane):
    def __init__(self) -> None:
        super().__init__()
        self._view = TextView()

    @property
    def focus_target(self) -> Widget:
        return self._view

    def compose(self) -> ComposeResult:
        yield self._view

    def show(self, assessment: Assessment, test_id: str | None) -> None:
        issue = issue_of(self.shell.desk, assessment.key)
        comments = issue.comments if issue else ()
        lines = [*_facts(assessment), *_event(assessment)]
        if assessment.second_opinion:
            lines += _opinion(assessment.second_opinion)
        for comment in comments:
            lines += _comment(comment)
        if not comments:
            lines += [Text(), Text(f"No comments. {self.shell.keymap.name('comment')} writes one.")]
        self._view.show(lines, keep_place=True)


def _facts(assessment: Assessment) -> Iterator[Text]:
    if assessment.url:
        yield link(assessment.url, assessment.url, look.ACCENT)
    for name, values in (("Labels", assessment.labels), ("Assigned", assessment.assignees)):
        if values:
            yield Text.assemble((f"{name}: ", look.QUIET), ", ".join(values))
    yield from (Text(f"! {problem}", look.CAUTION) for problem in assessment.problems)
    yield from (Text(note) for note in assessment.notes)


def _event(assessment: Assessment) -> Iterator[Text]:
    event = assessment.event
    if event and event.siblings:
        yield from (Text(), Text(f"Same event: {event.name}", look.HEADING))
        for sibling in event.siblings:
            lead = "  (lead)" if sibling.key == event.lead else ""
            name = sibling.ref or sibling.key
            yield Text.assemble(
                "  ", verdict_cell(sibling.verdict), f"{name}  {sibling.platform}{lead}"
            )


def _opinion(opinion: SecondOpinion) -> Iterator[Text]:
    yield from (Text(), Text("Second opinion, by PerfTriageAgent; not our evidence", look.HEADING))
    yield from paragraphs(opinion.summary, indent=2)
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
        yield Text(f"  Its proposal: {'; '.join(opinion.actions)}")


def _comment(comment: Comment) -> Iterator[Text]:
    when = f"  {format_time(comment.created_at)}" if comment.created_at else ""
    yield from (
        Text(),
        Text.assemble((comment.author or "someone", look.HEADING), (when, look.QUIET)),
    )
    yield from paragraphs(_OUR_MARKER.sub("", comment.body).strip(), indent=2)
