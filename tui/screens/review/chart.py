"""The chart of the issue that is selected in Review."""

from functools import partial

from rich.text import Text

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.series import History, NoHistory
from perftriage.tui import look
from perftriage.tui.text.cells import rule
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.canvas import Draw
from perftriage.tui.widgets.plots import history_plot

_DATED_FROM_HEIGHT = 8


def read_chart(desk: Desk, key: str) -> Draw:
    """Read the history of the issue's worst test, and give the function that draws it."""
    assessment = assessment_of(desk, key)
    if assessment is None or (test := assessment.worst_test) is None:
        return lambda width, height: [rule("no chart", width)]
    return partial(_draw, assessment, test, history_of(desk, key, test.filed.id))


def _draw(
    issue: Assessment, test: TestAssessment, history: History, width: int, height: int
) -> list[Text]:
    which = f" · worst of {len(issue.tests)}" if len(issue.tests) > 1 else ""
    name = short_name(test.filed.id, width - len(issue.label + which) - 7)
    title = rule(Text.assemble(f"{issue.label} {name}", (which, look.QUIET)), width)
    if isinstance(history, NoHistory):
        return [title, Text(history.reason, look.QUIET)]
    dated = height >= _DATED_FROM_HEIGHT
    return [title, *history_plot(history, test, width, height - 1, dated=dated)]
