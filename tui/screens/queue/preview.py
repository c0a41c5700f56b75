"""The pane beside the queue on a wide terminal."""

from functools import partial

from rich.console import Console
from rich.text import Text

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.model.assessment import Assessment, TestAssessment, stepped_of
from perftriage.core.model.plan import Plan
from perftriage.core.model.series import History, Series
from perftriage.core.report.chance import chance_in_words
from perftriage.core.text import counted
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import rule, spread, verdict_cell
from perftriage.tui.text.names import short_name, with_short_names
from perftriage.tui.widgets.canvas import Draw, wrap
from perftriage.tui.widgets.plots import history_plot

_PLOT_HEIGHT = 14
_MOST_REMARKS = 3


def read_preview(desk: Desk, key: str, lab_note: str, console: Console) -> Draw:
    """Read what the preview of an issue shows, and give the function that draws it."""
    assessment = assessment_of(desk, key)
    if assessment is None:
        return lambda width, height: []
    plan = propose(desk, assessment)
    test = assessment.test(plan.about) or assessment.worst_test
    series = history_of(desk, key, test.filed.id) if test else None
    return partial(_draw, assessment, test, series, plan, lab_note, console)


def _draw(
    issue: Assessment,
    test: TestAssessment | None,
    series: History | None,
    plan: Plan,
    lab_note: str,
    console: Console,
    width: int,
    height: int,
) -> list[Text]:
    """The chart is of the test that the plan speaks of, or else of the worst."""
    names = [one.filed.id for one in issue.tests]
    title = Text.assemble((issue.label, look.STRONG), " ", issue.title)
    lines = [spread(title, Text.assemble(verdict_cell(issue.verdict, 0)), width)]
    lines += wrap(
        [Text(str(test.filed.config) if test else "", look.QUIET), Text()], width, console
    )
    if issue.remarks:
        said = [Text(str(remark), look.CAUTION) for remark in issue.remarks[:_MOST_REMARKS]]
        lines += [rule("people", width), *wrap([*said, Text()], width, console)]
    if test:
        lines.append(rule(Text(short_name(test.filed.id, width - 6, names), look.STRONG), width))
        if isinstance(series, Series):
            lines += history_plot(series, test, width, min(_PLOT_HEIGHT, height // 3))
        lines += wrap([Text(test.reason), Text()], width, console)
    reason = plan.reason.replace(f" {test.reason}", "") if test else plan.reason
    notes = [Text(with_short_names(reason, names, width - 1))]
    notes += [Text(lab_note, look.ACCENT)] if lab_note else []
    lines += [rule(plan.rule.traits.title, width), *wrap([*notes, Text()], width, console)]
    lines.append(rule(stepped_of(issue.stepped, len(names)) or counted(len(names), "test"), width))
    tests = issue.ranked_tests[: max(height - len(lines), 0)]
    return lines + [_test_line(one, one is test, names, width) for one in tests]


def _test_line(test: TestAssessment, is_charted: bool, names: list[str], width: int) -> Text:
    sign = f"{look.VERDICT_SIGNS[test.verdict]} {format_percent(test.change_percent):>6} "
    chance = f"{chance_in_words(test):>9} " if test.judgement.has_chance else ""
    name = short_name(test.filed.id, width - len(sign) - len(chance), names)
    style = look.VERDICT_STYLES[test.verdict]
    return Text.assemble((sign, style), (chance, look.QUIET), (name, look.STRONG * is_charted))
