"""How a test looks: as a row, and in full."""

from collections.abc import Sequence

from rich.text import Text

from perftriage.core.clock import format_date
from perftriage.core.model.assessment import Assessment, TestAssessment
from perftriage.core.model.evidence import Evidence
from perftriage.core.model.judgement import Judgement
from perftriage.core.units import display_scale, format_chance, format_percent, format_value
from perftriage.tui import look
from perftriage.tui.text.cells import VERDICT_WIDTH, fit, link, spark_width, sparkline, verdict_cell
from perftriage.tui.text.names import short_name

ONE_LINE_FROM_WIDTH = 136
_COLUMNS = (
    ("baseline", 10),
    ("compare", 11),
    ("change", 8),
    ("mean", 11),
    ("sd", 10),
    ("n", 5),
    ("z", 7),
    ("thresh", 8),
)
_FIGURES_WIDTH = sum(width for _, width in _COLUMNS)
_INDENT = 2
_CHANCE_WIDTH = 7


def column_titles(width: int) -> Text:
    figures = "".join(title.rjust(size) for title, size in _COLUMNS)
    if width < ONE_LINE_FROM_WIDTH:
        return Text(" " * (1 + _INDENT) + figures, look.QUIET)
    names = f"{'verdict':<{VERDICT_WIDTH}}{'chance':<{_CHANCE_WIDTH}}test"
    names = names.ljust(width - _FIGURES_WIDTH - _spark(width) - 2)
    return Text(f" {names}{figures}  history", look.QUIET)


def row_lines(test: TestAssessment, width: int, names: Sequence[str]) -> list[Text]:
    """One line on a wide terminal; else the name above the figures."""
    is_wide = width >= ONE_LINE_FROM_WIDTH
    chance = _chance_cell(test.judgement, is_wide)
    room = width - VERDICT_WIDTH - len(chance) - _spark(width) - 2 - _FIGURES_WIDTH * is_wide
    verdict, style = verdict_cell(test.verdict)
    if test.override:
        verdict = f"{verdict.rstrip()}*".ljust(VERDICT_WIDTH)
    head = Text.assemble(
        (verdict, style), (chance, look.QUIET), fit(short_name(test.filed.id, room, names), room)
    )
    spark = sparkline(test.spark, test.verdict, _spark(width))
    if is_wide:
        return [Text.assemble(head, _figures(test, _FIGURES_WIDTH), "  ", spark)]
    return [
        Text.assemble(head, "  ", spark),
        Text.assemble(" " * _INDENT, _figures(test, width - _INDENT)),
    ]


def _chance_cell(judgement: Judgement, has_title: bool) -> str:
    shown = format_chance(judgement.chance) if judgement.has_chance else ""
    if has_title:
        return f"{shown} ".rjust(_CHANCE_WIDTH)
    return f"{shown:>3} real  " if shown else ""


def _spark(width: int) -> int:
    return spark_width(width - (ONE_LINE_FROM_WIDTH if width >= ONE_LINE_FROM_WIDTH else 78))


def _figures(test: TestAssessment, width: int) -> Text:
    filed, classic = test.filed, test.judgement.classic
    unit = filed.baseline.unit
    cells = [str(filed.baseline), str(filed.compare), format_percent(filed.change_percent)]
    if classic.mean is not None:
        divisor, unit_name = display_scale(classic.mean, unit)
        cells += [
            format_value(classic.mean, unit),
            f"{_or_dash(classic.deviation, divisor)} {unit_name * (len(unit_name) <= 2)}".rstrip(),
            str(classic.count),
            _or_dash(classic.z),
            f"{classic.threshold_percent:.1f}%",
        ]
    line = Text()
    for cell, (title, size) in zip(cells, _COLUMNS, strict=False):
        style = look.VERDICT_STYLES[test.verdict] if title == "change" else look.QUIET
        line.append(f" {cell}".rjust(size), style)
    if classic.mean is None:
        line.append(f"  {test.history_problem or 'No earlier points.'}", look.CAUTION)
    line.truncate(width, overflow="ellipsis", pad=True)
    return line


def _or_dash(value: float | None, divisor: float = 1.0) -> str:
    if value is None:
        return "-"
    return f"{value / divisor:.2f}" if abs(value / divisor) < 1000 else f"{value / divisor:.0f}"


def explanation(test: TestAssessment) -> list[Text]:
    """The reason, then what else a triager must know before trusting it."""
    judgement = test.judgement
    lines = [Text(test.reason)]
    if judgement.would_settle and test.verdict is judgement.verdict:
        lines[0].append(f" What would settle it: {judgement.would_settle}")
    lines += [Text(f"! {caveat.text}", look.CAUTION) for caveat in judgement.caveats]
    return lines + [_evidence(culprit) for culprit in test.culprits]


def size_of(test: TestAssessment) -> str:
    size = test.judgement.size
    if size is None:
        return str(test.judgement.shape)
    low, high = format_percent(size.low), format_percent(size.high)
    return f"{test.judgement.shape} {format_percent(size.percent)} ({low} to {high})"


def details(assessment: Assessment, test: TestAssessment) -> list[Text]:
    filed, judgement, override = test.filed, test.judgement, test.override
    facts = {
        "Verdict": Text.assemble(verdict_cell(test.verdict, 0), f", {size_of(test)}"),
        "Chance": Text(
            f"{format_chance(judgement.chance)} that the change lasts"
            if judgement.has_chance
            else ""
        ),
        "Filed": Text(
            f"{filed.baseline} → {filed.compare}, {format_percent(filed.change_percent)}"
        ),
        "Machine": Text(str(filed.config)),
        "Filed range": Text(str(filed.range or "")),
        "Best range": Text(str(test.range) if test.range and test.range != filed.range else ""),
        "History": link(
            test.history_problem or f"{test.points} points from {test.history_source}",
            filed.history_url,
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
