"""The pane beside the queue on a wide terminal."""

from rich.console import Console
from rich.text import Text

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.model.series import Series
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import rule, short_name, with_short_names
from perftriage.tui.widgets.plots import history_plot
from perftriage.tui.widgets.strips import wrap

_PLOT_HEIGHT = 10
_MOST_REMARKS = 3


def preview(desk: Desk, key: str, width: int, height: int, console: Console) -> list[Text]:
    assessment = assessment_of(desk, key)
    if assessment is None:
        return []
    lines = list(wrap([Text(assessment.title, look.STRONG), Text()], width, console))
    if assessment.remarks:
        said = [Text(str(remark), look.CAUTION) for remark in assessment.remarks[:_MOST_REMARKS]]
        lines += [rule("people", width), *wrap([*said, Text()], width, console)]
    if worst := assessment.worst_test:
        lines.append(rule(short_name(worst.filed.id, width - 6), width))
        series = history_of(desk, key, worst.filed.id)
        if isinstance(series, Series):
            lines += history_plot(series, worst, width, min(_PLOT_HEIGHT, height // 3))
        lines += wrap([Text(worst.reason), Text()], width, console)
    plan = propose(desk, assessment)
    names = [test.filed.id for test in assessment.tests]
    reason = with_short_names(plan.reason, names, width - 1)
    lines += [rule(plan.rule, width), *wrap([Text(reason), Text()], width, console)]
    lines.append(rule("tests", width))
    for test in assessment.tests[: max(height - len(lines), 0)]:
        sign = f"{look.VERDICT_SIGNS[test.verdict]} {format_percent(test.filed.change_percent):>7} "
        name = short_name(test.filed.id, width - len(sign), names)
        lines.append(Text.assemble((sign, look.VERDICT_STYLES[test.verdict]), name))
    return lines
