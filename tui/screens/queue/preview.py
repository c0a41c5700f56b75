"""The pane beside the queue on a wide terminal."""

from functools import partial

from rich.console import Console
from rich.text import Text

from perftriage.core.desk import Desk
from perftriage.core.desk.issues.proposals import propose
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.model.assessment import Assessment, stepped_of, worst_first
from perftriage.core.model.plan import Plan
from perftriage.core.model.series import History, Series
from perftriage.core.units import format_chance, format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import rule, short_name, with_short_names
from perftriage.tui.widgets.canvas import Draw
from perftriage.tui.widgets.plots import history_plot
from perftriage.tui.widgets.strips import wrap

_PLOT_HEIGHT = 14
_MOST_REMARKS = 3


def read_preview(desk: Desk, key: str, lab_note: str, console: Console) -> Draw:
    """Read what the preview of an issue shows, and give the function that draws it."""
    assessment = assessment_of(desk, key)
    if assessment is None:
        return lambda width, height: []
    worst = assessment.worst_test
    series = history_of(desk, key, worst.filed.id) if worst else None
    return partial(_draw, assessment, series, propose(desk, assessment), lab_note, console)


def _draw(
    assessment: Assessment,
    series: History | None,
    plan: Plan,
    lab_note: str,
    console: Console,
    width: int,
    height: int,
) -> list[Text]:
    lines = list(wrap([Text(assessment.title, look.STRONG), Text()], width, console))
    if assessment.remarks:
        said = [Text(str(remark), look.CAUTION) for remark in assessment.remarks[:_MOST_REMARKS]]
        lines += [rule("people", width), *wrap([*said, Text()], width, console)]
    if worst := assessment.worst_test:
        lines.append(rule(short_name(worst.filed.id, width - 6), width))
        if isinstance(series, Series):
            lines += history_plot(series, worst, width, min(_PLOT_HEIGHT, height // 3))
        lines += wrap([Text(worst.reason), Text()], width, console)
    names = [test.filed.id for test in assessment.tests]
    reason = with_short_names(plan.reason, names, width - 1)
    notes = [Text(reason), *([Text(lab_note, look.ACCENT)] if lab_note else []), Text()]
    lines += [rule(plan.rule, width), *wrap(notes, width, console)]
    lines.append(rule(stepped_of(assessment.stepped, len(names)) or "tests", width))
    for test in sorted(assessment.tests, key=worst_first)[: max(height - len(lines), 0)]:
        sign = f"{look.VERDICT_SIGNS[test.verdict]} {format_percent(test.change_percent):>7} "
        judgement = test.judgement
        chance = f"{format_chance(judgement.chance):>3} real " if judgement.has_chance else ""
        name = short_name(test.filed.id, width - len(sign) - len(chance), names)
        style = look.VERDICT_STYLES[test.verdict]
        lines.append(Text.assemble((sign, style), (chance, look.QUIET), name))
    return lines
