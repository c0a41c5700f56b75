"""How a test looks: as a row, and in full."""

from collections.abc import Sequence
from typing import NamedTuple

from rich.text import Text

from perftriage.core.clock import format_date
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence
from perftriage.core.report.chance import chance_in_words
from perftriage.core.settings import Settings
from perftriage.core.units import display_scale, format_percent, format_value
from perftriage.tui import look
from perftriage.tui.text.cells import (
    SPARK_WIDTH,
    VERDICT_WIDTH,
    fit,
    link,
    spark_width,
    sparkline,
    verdict_cell,
)
from perftriage.tui.text.names import short_name

# The earlier agent's statistics, and the order in which they get a column as the width grows.
_FIGURES = {"baseline": 10, "compare": 11, "mean": 11, "sd": 10, "n": 5, "z": 7, "thresh": 8}
_FIRST_SHOWN = (("baseline", "compare"), ("z", "thresh"), ("mean", "sd", "n"))
_CHANCE_WIDTH, _CHANGE_WIDTH = 6, 7
_LEAST_NAME, _FAIR_NAME = 8, 40


class _Columns(NamedTuple):
    name: int
    figures: tuple[str, ...]
    spark: int


def _columns(width: int) -> _Columns:
    left = width - VERDICT_WIDTH - _CHANCE_WIDTH - _CHANGE_WIDTH - SPARK_WIDTH - 1
    shown: list[str] = []
    for titles in _FIRST_SHOWN:
        if left - (needed := sum(_FIGURES[title] for title in titles)) < _FAIR_NAME:
            break
        shown += titles
        left -= needed
    spark = spark_width(left - _FAIR_NAME)
    name = max(left + SPARK_WIDTH - spark, _LEAST_NAME)
    return _Columns(name, tuple(t for t in _FIGURES if t in shown), spark)


def has_every_figure(width: int) -> bool:
    return len(_columns(width).figures) == len(_FIGURES)


def column_titles(width: int) -> Text:
    columns = _columns(width)
    figures = "".join(title.rjust(_FIGURES[title]) for title in columns.figures)
    return Text(
        f" {'verdict':<{VERDICT_WIDTH}} real {'test':<{columns.name}} change "
        f"{'history':<{columns.spark}}{figures}",
        look.QUIET,
    )


def row_line(test: TestAssessment, width: int, names: Sequence[str]) -> Text:
    columns, figures = _columns(width), _figures(test)
    verdict, style = verdict_cell(test.verdict, 0)
    if test.override:
        verdict += "*"
    chance = chance_in_words(test, unit="")
    cells = (_cell(figures[t], _FIGURES[t]) for t in columns.figures if t in figures)
    line = Text.assemble(
        (verdict, style),
        (f"{chance} ".rjust(VERDICT_WIDTH + _CHANCE_WIDTH - len(verdict)), look.QUIET),
        fit(short_name(test.filed.id, columns.name, names), columns.name),
        (f"{format_percent(test.change_percent):>{_CHANGE_WIDTH}} ", style),
        sparkline(test.spark, test.verdict, columns.spark),
        ("".join(cells), look.QUIET),
    )
    if "mean" not in figures and has_every_figure(width):
        line.append(f"  {_why_no_figures(test)}", look.CAUTION)
        line.truncate(width, overflow="ellipsis")
    return line


def _cell(figure: str, width: int) -> str:
    """A long unit, such as allocs/op, is left to the chart."""
    return f" {figure if len(figure) < width else figure.split()[0]}".rjust(width)


def _why_no_figures(test: TestAssessment) -> str:
    return test.history_problem or "No earlier points."


def figures_line(test: TestAssessment, width: int) -> Text:
    """The statistics of the selected test, for a terminal that has no room for their columns."""
    figures, filed = _figures(test), test.filed
    parts = [Text(f"{filed.baseline} → {filed.compare} {format_percent(filed.change_percent)}")]
    if "mean" not in figures:
        parts.append(Text(_why_no_figures(test), look.CAUTION))
    else:
        figures["sd"] = figures["sd"].split()[0]  # its unit is the mean's
        parts += (Text.assemble((f"{t} ", look.QUIET), figures[t]) for t in list(_FIGURES)[2:])
    spaced = Text("  ").join(parts)
    return spaced if spaced.cell_len <= width else Text(" ").join(parts)


def _figures(test: TestAssessment) -> dict[str, str]:
    filed, classic = test.filed, test.judgement.classic
    figures = {"baseline": str(filed.baseline), "compare": str(filed.compare)}
    if classic.mean is None:
        return figures
    divisor, unit = display_scale(classic.mean, filed.baseline.unit)
    return figures | {
        "mean": format_value(classic.mean, filed.baseline.unit),
        "sd": f"{_or_dash(classic.deviation, divisor)} {unit * (len(unit) <= 2)}".rstrip(),
        "n": str(classic.count),
        "z": _or_dash(classic.z),
        "thresh": f"{classic.threshold_percent:.1f}%",
    }


def _or_dash(value: float | None, divisor: float = 1.0) -> str:
    if value is None:
        return "-"
    return f"{value / divisor:.2f}" if abs(value / divisor) < 1000 else f"{value / divisor:.0f}"


def explanation(test: TestAssessment) -> list[Text]:
    """The reason, then what else a triager must know before trusting it."""
    judgement = test.judgement
    lines = [Text(test.reason)]
    if judgement.would_settle and test.verdict is judgement.verdict:
        lines[0].append(f" What would decide it: {judgement.would_settle}")
    lines += [Text(f"! {caveat.text}", look.CAUTION) for caveat in judgement.caveats]
    return lines + [_evidence(culprit) for culprit in test.culprits]


def size_of(test: TestAssessment) -> str:
    size = test.judgement.size
    if size is None:
        return str(test.judgement.shape)
    low, high = format_percent(size.low), format_percent(size.high)
    return f"{test.judgement.shape} {format_percent(size.percent)} ({low} to {high})"


def details(assessment: Assessment, test: TestAssessment, settings: Settings) -> list[Text]:
    from perftriage.core.history.pages.source import allowed_link  # slow to load

    filed, override = test.filed, test.override
    facts = {
        "Verdict": Text.assemble(verdict_cell(test.verdict, 0), f", {size_of(test)}"),
        "Chance": Text(chance_in_words(test, unit=" that the change lasts")),
        "Filed": Text(
            f"{filed.baseline} → {filed.compare}, {format_percent(filed.change_percent)}"
        ),
        "Machine": Text(str(filed.config)),
        "Filed range": Text(str(filed.range or "")),
        "Best range": Text(str(test.range) if test.range and test.range != filed.range else ""),
        "History": link(
            test.history_problem or f"{test.points} points from {test.history_source}",
            allowed_link(settings.history, filed.history_url),
        ),
        "Finding": Text(f"{test.finding_confidence}/5  {test.finding_rationale}"),
        "Regression": Text(f"{test.regression_confidence}/5  {test.regression_rationale}"),
        "Override": Text(
            f"{override.by}, {format_date(override.at)}: {override.note}" if override else ""
        ),
    }
    lines = [Text(filed.id, look.STRONG), Text(), *explanation(test), Text()]
    lines += [
        Text.assemble((f"{name:<13}", look.QUIET), fact) for name, fact in facts.items() if fact
    ]
    if others := [record for record in test.evidence if record not in test.culprits]:
        lines += [Text(), Text("Evidence", look.HEADING), *map(_evidence, others)]
    if assessment.problems or assessment.notes:
        lines += [Text(), Text("About the issue", look.HEADING)]
        lines += [Text(f"! {problem}", look.CAUTION) for problem in assessment.problems]
        lines += [Text(note) for note in assessment.notes]
    return lines


def _evidence(record: Evidence) -> Text:
    commit = f"{record.commit.sha[:7]} {record.commit.title}" if record.commit else record.note
    finding = record.finding.replace("_", " ")
    return Text.assemble((f"{record.level.capitalize()} {finding}: ", look.ACCENT), commit)
