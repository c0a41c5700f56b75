"""How the queue's lines look. An issue's row fills 78 cells; more width adds its worst test."""

from rich.text import Text

from perftriage.core.model.row import Row
from perftriage.core.queue.views import Fold
from perftriage.core.text import counted
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import (
    SPARK_WIDTH,
    VERDICT_WIDTH,
    fit,
    short_name,
    spark_width,
    sparkline,
    verdict_cell,
)

_ROW_WIDTH = 78
_ACTION_WIDTH = 16
_LEAST_NAME_WIDTH = 16


def column_titles(width: int) -> Text:
    spark = spark_width(width - _ROW_WIDTH)
    titles = (
        f"   {'verdict':<{VERDICT_WIDTH}}{'issue':<8}{'platform':<10} tests change "
        f"{'history':<{spark}} {'proposed':<{_ACTION_WIDTH}}"
    )
    if width - _ROW_WIDTH - (spark - SPARK_WIDTH) > _LEAST_NAME_WIDTH:
        titles += " worst test"
    return Text(titles, look.QUIET)


def issue_line(row: Row, width: int, *, marked: bool, in_event: bool, action: Text) -> Text:
    verdict = verdict_cell(row.verdict)
    if row.pending:
        verdict = "… waiting".ljust(VERDICT_WIDTH), look.QUIET
    spark = spark_width(width - _ROW_WIDTH)
    used = _ROW_WIDTH + spark - SPARK_WIDTH
    label = f"{row.label}!" if row.troubled and not row.pending else row.label
    line = Text.assemble(
        ("*" if marked else "│" if in_event else " ", look.KEY if marked else look.QUIET),
        " ",
        verdict,
        (fit(label, 8), look.STRONG if marked else ""),
        _platform_and_tests(row),
        (f"{format_percent(row.change):>7} "[-8:], look.VERDICT_STYLES[row.verdict]),
        Text(" " * spark) if row.pending else sparkline(row.spark, row.verdict, spark),
        " ",
        action,
    )
    # A remark in place of an action may run on over the worst test.
    if row.remark and action.plain == row.remark.brief:
        line.truncate(width, overflow="ellipsis")
        return line
    line.truncate(used, pad=True)
    if (room := width - used - 1) >= _LEAST_NAME_WIDTH:
        line.append(" " + short_name(row.worst_test, room), look.QUIET)
        if row.remark:
            line.append(f"  {row.remark.brief}", look.CAUTION)
            line.truncate(width, overflow="ellipsis")
    return line


def _platform_and_tests(row: Row) -> Text:
    """Shows "2/40" where only some tests stepped. A long platform gives way to it."""
    some = 0 < row.stepped < row.test_count
    tests = f" {row.stepped}/{row.test_count}" if some else f"{row.test_count:>3}"
    return Text.assemble(fit(row.platform, 16 - len(tests)), (tests, look.QUIET))


def fold_line(fold: Fold, width: int, *, marked: int) -> Text:
    lead = fold.rows[0]
    details = [counted(len(fold.rows), "issue"), lead.event_detail]
    if marked and fold.is_closed:
        details.insert(1, f"{marked} marked")
    rest = "".join(f" · {detail}" for detail in details if detail)
    name = fit(lead.event_name, max(width - len(rest) - 2, 12)).rstrip()
    return Text.assemble(
        ("▸ " if fold.is_closed else "▾ ", look.VERDICT_STYLES[lead.verdict]),
        (name, look.STRONG),
        (rest, look.QUIET),
    )
