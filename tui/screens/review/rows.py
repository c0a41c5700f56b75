"""How a staged plan looks in Review: its row, its writes in full, and its chart."""

from collections.abc import Iterator, Sequence
from functools import partial

from rich.text import Text

from perftriage.core.actions.outbox.blame_preview import BlamePreview
from perftriage.core.desk import Desk
from perftriage.core.desk.issues.stored import assessment_of, history_of
from perftriage.core.desk.writes.approve import PlanPreview
from perftriage.core.model.assessment import LASTING, Assessment, TestAssessment
from perftriage.core.model.plan import Plan, Rule, WriteKind
from perftriage.core.model.row import Row
from perftriage.core.model.series import History, NoHistory
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import fit, rule, spark_width, sparkline, spread, verdict_cell
from perftriage.tui.text.names import short_name
from perftriage.tui.widgets.canvas import Draw
from perftriage.tui.widgets.comment_lines import comment_lines
from perftriage.tui.widgets.plots import history_plot

_ROW_WIDTH = 78
_REMARK_WIDTH = 26
_SPARK_BESIDE_BLAME = 120  # the width from which a row has room for both
_LEAST_FLAG = 7
_MOST_REMARKS = 3
_FIX_UNSEEN = "The points so far do not show the fix yet. It comes back if later ones do not."
_DATED_FROM_HEIGHT = 8


def plan_line(one: PlanPreview, row: Row | None, width: int) -> Text:
    """`row` is None once the issue has left the queue, as when its close is being undone."""
    flag = _flag(one)
    if row is None:
        return spread(Text(f"  {one.plan.key}"), flag, width)
    blame = one.blame
    change, test = (blame.percent, blame.test) if blame else (row.change, row.worst_test)
    line = Text.assemble(
        "  ",
        verdict_cell(row.verdict),
        fit(row.label, max(8, len(row.label) + 1)),
        (f"{format_percent(change):>6} ", look.VERDICT_STYLES[row.verdict]),
    )
    if not blame or width >= _SPARK_BESIDE_BLAME:
        line += sparkline(row.spark, row.verdict, spark_width(width - _ROW_WIDTH)) + " "
    if blame:  # the commit and the person are never cut for the test's name or a remark
        line += _commit_and_person(blame)
        flag.truncate(max(width - line.cell_len - 1, _LEAST_FLAG), overflow="ellipsis")
    line.append(short_name(test, max(width - line.cell_len - flag.cell_len - 1, 0)))
    return spread(line, flag, width)


def _commit_and_person(blame: BlamePreview) -> Text:
    people = _first_of([f"@{name}" for name in blame.people])
    if blame.is_withdrawal:
        people = people and f"not {people}"
    return Text.assemble(
        (f"{_first_of(blame.commits) or 'no range'} ", look.ACCENT),
        (f"{people or 'no ping'} ", look.STRONG if people else look.QUIET),
    )


def _first_of(names: Sequence[str]) -> str:
    return " ".join(names[:1]) + f" +{len(names) - 1}" * (len(names) > 1)


def _flag(one: PlanPreview) -> Text:
    if one.refusal:
        return Text("refused", look.BAD)
    if one.already:
        return Text("approved before", look.QUIET)
    if one.plan.remarks and any(map(one.plan.has, (WriteKind.CLOSE, WriteKind.TRANSFER))):
        return Text(fit(one.plan.remarks[0].brief, _REMARK_WIDTH).rstrip(), look.CAUTION)
    if one.plan.rule is Rule.BY_EYE:
        return Text("your call", look.CAUTION if one.plan.verdict in LASTING else look.STAGED)
    if _fix_is_unseen(one.plan):
        return Text("not recovered", look.CAUTION)
    if one.plan.override_reason:
        return Text("your reason" if one.plan.watch else "override", look.CAUTION)
    is_final = any(write.permanent and write.step.repo for write in one.writes)
    return Text("no undo" if is_final else "", look.CAUTION)


def _fix_is_unseen(plan: Plan) -> bool:
    return plan.claims_fix and not plan.verdict.closable


def in_full(one: PlanPreview, width: int, *, exact: bool) -> Iterator[Text]:
    if one.refusal or one.already:
        yield Text(f"Will not be sent: {one.refusal or one.already}", look.BAD)
    remarks = one.plan.remarks
    yield from (Text(str(remark), look.CAUTION) for remark in remarks[:_MOST_REMARKS])
    if len(remarks) > _MOST_REMARKS:
        yield Text(f"The Thread tab has {len(remarks) - _MOST_REMARKS} more.", look.CAUTION)
    if one.plan.override_reason:
        whose = "Your decision" if one.plan.watch else "Override"
        yield Text(f"{whose}: {one.plan.override_reason}", look.CAUTION)
    if _fix_is_unseen(one.plan):
        yield Text(f"! {_FIX_UNSEEN}", look.CAUTION)
    # The writes first, so that a long comment cannot push a close out of sight.
    for number, write in enumerate(one.writes, 1):
        is_elsewhere = number == 1 or write.target != one.writes[number - 2].target
        target = f"  {write.target}" if is_elsewhere else ""
        yield Text.assemble((f"{number}. {write.action}", look.STRONG), (target, look.QUIET))
        yield from (Text(f"   ! {warning}", look.CAUTION) for warning in write.warnings)
    for number, write in enumerate(one.writes, 1):
        if text := write.step.exact_text:
            yield Text(f"{'Exact text' if exact else 'Text'} of {number}:", look.ACCENT)
            yield from comment_lines(text, width, exact=exact, indent=3)


def read_chart(desk: Desk, key: str) -> Draw:
    """Read the history of the issue's worst test, and give the function that draws it."""
    assessment = assessment_of(desk, key)
    if assessment is None or (test := assessment.worst_test) is None:
        return lambda width, height: [rule("no chart", width)]
    return partial(_draw_chart, assessment, test, history_of(desk, key, test.filed.id))


def _draw_chart(
    issue: Assessment, test: TestAssessment, history: History, width: int, height: int
) -> list[Text]:
    which = f" · worst of {len(issue.tests)}" if len(issue.tests) > 1 else ""
    name = short_name(test.filed.id, width - len(issue.label + which) - 7)
    title = rule(Text.assemble(f"{issue.label} {name}", (which, look.QUIET)), width)
    if isinstance(history, NoHistory):
        return [title, Text(history.reason, look.QUIET)]
    dated = height >= _DATED_FROM_HEIGHT
    return [title, *history_plot(history, test, width, height - 1, dated=dated)]
