"""How the queue's lines look, and how their columns share the width."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

from rich.cells import cell_len
from rich.text import Text

from perftriage.core.clock import DAY, format_duration
from perftriage.core.model.row import Row
from perftriage.core.queue.configurations import Configurations
from perftriage.core.queue.views import Fold
from perftriage.core.text import counted
from perftriage.core.units import format_percent
from perftriage.tui import look
from perftriage.tui.text.cells import VERDICT_WIDTH, fit, sparkline, spread, verdict_cell
from perftriage.tui.text.names import short_name

_NARROW_WIDTH, _WORDY_FROM_WIDTH = 78, 98
_CHANGE, _AGE, _LEAST_ACTION = 6, 4, 11
_FAIR_NAME, _FAIR_WORDY_NAME = 17, 22  # a long proposal is cut before the benchmark gets less
_LONGEST_OS = len("Linux")


class Columns(NamedTuple):
    """The widths, each with the space after it. The benchmark has what the others leave."""

    verdict: int  # with the event's line before it
    issue: int
    benchmark: int
    configuration: int
    tests: int
    spark: int
    action: int


class Widest(NamedTuple):
    """The longest that the rows have."""

    label: int = 0
    configuration: int = 0
    action: int = 0


def widest_of(rows: Collection[Row], configurations: Configurations) -> Widest:
    return Widest(
        max((len(row.label) + row.troubled for row in rows), default=0),
        configurations.widest,
        max((len(row.action) for row in rows), default=0) + len("● "),
    )


def columns_for(width: int, widest: Widest) -> Columns:
    """In 78 cells the verdict is only its sign, and the line under the list has the rest."""
    is_wordy = width >= _WORDY_FROM_WIDTH
    spare = max(width - (_WORDY_FROM_WIDTH if is_wordy else _NARROW_WIDTH), 0)
    configuration = (18 if is_wordy else 16) + spare // 6
    columns = Columns(
        verdict=VERDICT_WIDTH + 2 if is_wordy else 4,
        issue=min(max(widest.label, len("issue")), len("draft:12345678")) + 1,
        benchmark=0,
        configuration=min(max(widest.configuration, len("runs on")), configuration) + 1,
        tests=6 if is_wordy else 0,
        spark=9 + min(spare // 4, 22),
        action=_LEAST_ACTION,
    )
    left = width - sum(columns) - _CHANGE - 1 - _AGE
    fair = _FAIR_WORDY_NAME if is_wordy else _FAIR_NAME
    more = max(min(widest.action - _LEAST_ACTION, left - fair), 0)
    return columns._replace(benchmark=max(left - more, 8), action=_LEAST_ACTION + more)


def column_titles(columns: Columns) -> Text:
    titles = (
        f" {'verdict' if columns.tests else '':<{columns.verdict}}{'issue':<{columns.issue}}"
        f"{'benchmark':<{columns.benchmark}}{'runs on':<{columns.configuration}}"
        f"{'tests ' if columns.tests else ''}change {'history':<{columns.spark}}age proposed"
    )
    return Text(titles, look.QUIET)


def issue_line(
    row: Row,
    columns: Columns,
    *,
    marked: bool,
    branch: str,
    words: Sequence[str],
    now: float,
    action: Text,
    said: str = "",
) -> Text:
    """`branch` ties the row to its event's heading. A row without one starts at the margin."""
    verdict, style = ("… waiting", look.QUIET) if row.pending else verdict_cell(row.verdict, 0)
    line = Text()
    if marked or branch:
        line.append("* " if marked else f"{branch} ", look.KEY if marked else look.QUIET)
    line.append(
        (verdict if columns.tests else verdict[0]).ljust(columns.verdict - len(line)), style
    )
    label = f"{row.label}!" if row.troubled and not row.pending else row.label
    line.append(fit(label, columns.issue - 1) + " ", look.STRONG if marked else look.QUIET)
    name = short_name(row.worst_test or row.title, columns.benchmark - 1)
    line.append(fit(name, columns.benchmark - 1) + " ")
    line.append_text(_configuration(row.platform, words, columns.configuration - 1))
    if columns.tests:
        some = 0 < row.stepped < row.test_count
        line.append(f"{f'{row.stepped}/' * some}{row.test_count}".rjust(5) + " ", look.QUIET)
    line.append(f"{format_percent(row.change):>{_CHANGE}} ", look.VERDICT_STYLES[row.verdict])
    # What a person said matters more than the history, and needs the room.
    if said and action.plain == said:
        line.append_text(action)
    else:
        spark = columns.spark - 1
        line.append_text(
            Text(" " * spark) if row.pending else sparkline(row.spark, row.verdict, spark)
        )
        age = _age(now - row.filed_at) if row.filed_at else ""
        line.append(f"{age:>{_AGE}} ", look.QUIET)
        line.append_text(action)
    line.truncate(sum(columns) + _CHANGE + 1 + _AGE, overflow="ellipsis")
    return line


def _configuration(platform: str, words: Sequence[str], width: int) -> Text:
    """The first word always shows, if only its start. The others show where they fit whole."""
    system, slash, arch = platform.partition("/")
    if slash and len(system) > _LONGEST_OS and cell_len(" ".join((platform, *words[:1]))) > width:
        platform = f"{system[:3]}/{arch}"
    shown = list(words)
    while len(shown) > 1 and cell_len(" ".join((platform, *shown))) > width:
        shown.pop()
    cell = Text(fit(" ".join((platform, *shown)).strip(), width) + " ")
    cell.stylize(look.QUIET, 0, len(platform))
    return cell


def _age(seconds: float) -> str:
    """At most three cells."""
    if seconds >= 365 * DAY:
        return f"{seconds / (365 * DAY):.0f}y"
    return f"{seconds / (7 * DAY):.0f}w" if seconds >= 60 * DAY else format_duration(seconds)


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


def detail_line(row: Row, note: Text, width: int) -> Text:
    """What the row had no room for. It stands under the list when there is no preview."""
    facts = [row.steps_of_tests or counted(row.test_count, "test")]
    facts += [counted(row.later_points, "point")] if row.later_points and not note else []
    verdict = (
        ("waiting", look.QUIET) if row.pending else (row.verdict, look.VERDICT_STYLES[row.verdict])
    )
    line = Text.assemble(verdict, (f" · {' · '.join(facts)} · ", look.QUIET))
    note.truncate(width * 2 // 3, overflow="ellipsis")
    line.append(short_name(row.worst_test, width - line.cell_len - note.cell_len - 1), look.QUIET)
    return spread(line, note, width)
