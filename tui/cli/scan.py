"""`scan`: the lasting steps in a lab's own result files."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from perftriage.core.analysis.scan.group import ScanHit, machine_warnings
from perftriage.core.clock import format_date, format_iso, parse_iso
from perftriage.core.desk.scan import drafts
from perftriage.core.desk.scan.drafts import DraftGroup
from perftriage.core.desk.scan.ledger import Claim
from perftriage.core.model.judgement import Verdict
from perftriage.core.model.scan import ScanOptions
from perftriage.core.report.formats import wrap
from perftriage.core.text import counted, one_line
from perftriage.core.units import format_percent, format_value
from perftriage.tui.cli.context import open_desk, percent
from perftriage.tui.cli.output import progress_bar, say, say_json, warn

_SHOWN_NOTICES = 20
_SHOWN_GROUPS = 10
_SHOWN_TESTS = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "paths", metavar="PATH", nargs="+", type=Path, help="a result file, or a folder of them"
    )
    add_reading_options(parser)
    for flag, summary in (
        ("--dismiss", "first dismiss this draft, so that its steps are never drafted again"),
        ("--restore", "first bring back this dismissed draft"),
    ):
        parser.add_argument(flag, metavar="DRAFT", action="append", default=[], help=summary)


def add_reading_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--clone", metavar="DIR", type=Path, help="the clone that the results are from"
    )
    parser.add_argument(
        "--dates", choices=("day-first", "month-first"), help="how to read 01/02/2026 in a table"
    )
    parser.add_argument(
        "--decimal", choices=("point", "comma"), help="the decimal mark of a table's values"
    )
    parser.add_argument(
        "--higher-is-better",
        metavar="PATTERN",
        action="append",
        default=[],
        help="tests that are better when higher, such as 'score*'",
    )
    parser.add_argument(
        "--since", metavar="DATE", type=date, help="only steps from this day on, as 2026-01-31"
    )
    parser.add_argument(
        "--min-change",
        metavar="5%",
        type=percent,
        default=0.0,
        help="only steps this large; under 1%%, it looks for smaller ones",
    )


def date(text: str) -> float:
    return parse_iso(text)


def reading_options(args: argparse.Namespace) -> ScanOptions:
    clone = str(args.clone.resolve()) if args.clone else ""
    patterns = tuple(args.higher_is_better)
    return ScanOptions(args.dates, args.decimal, clone, patterns, args.since, args.min_change)


def run(args: argparse.Namespace) -> int:
    desk = open_desk(args)
    for key in args.dismiss:
        drafts.dismiss(desk, key)
    for key in args.restore:
        drafts.restore(desk, key)
    with progress_bar() as advance:
        found, groups = drafts.scan_and_draft(desk, args.paths, reading_options(args), advance)
    if args.json:
        say_json([_as_json(each, group.claim) for group in groups for each in group.findings])
    else:
        for group in groups[:_SHOWN_GROUPS]:
            _show(group)
        if rest := groups[_SHOWN_GROUPS:]:
            say(f"{_summary(rest)} `perftriage list` has every draft.\n")
        say(drafts.tally(found, groups))
        if any(group.is_draft for group in groups):
            say("`perftriage open PATH` shows their charts, and `investigate` measures them.")
            say("`perftriage approve DRAFT` files one.")
    for notice in found.notices[:_SHOWN_NOTICES]:
        warn(notice)
    if len(found.notices) > _SHOWN_NOTICES:
        warn(f"... and {counted(len(found.notices) - _SHOWN_NOTICES, 'more notice')}.")
    for problem in found.problems:
        warn(f"perftriage: {problem}")
    return 1 if found.problems else 0


def _as_json(finding: ScanHit, claim: Claim) -> dict[str, object]:
    span = finding.range
    return {
        "test": finding.test,
        "verdict": finding.verdict.value,
        "baseline": _tidy(finding.before),
        "compare": _tidy(finding.after),
        "unit": finding.series.unit,
        "baselineCommit": span.baseline if span else None,
        "compareCommit": span.compare if span else None,
        "date": None if finding.date is None else format_iso(finding.date),
        "latest": None if finding.latest is None else _tidy(finding.latest),
        "gradual": finding.until is not None,
        "config": str(finding.config),
        "draft": claim.key or None,
        "status": claim.fate.value,
        "filedAs": str(claim.issue) if claim.issue else None,
    }


def _tidy(value: float) -> float:
    """Without the last digits, which only tell what unit the file had."""
    return float(f"{value:.12g}")


def _show(group: DraftGroup) -> None:
    first, claim = group.findings[0], group.claim
    heading = (
        claim.key,
        counted(len(group.findings), first.verdict.value),
        _place(first),
        "" if first.date is None else format_date(first.date),
        str(first.config),
        f"(filed as {claim.issue})" if claim.issue else f"({claim.fate})".replace("(open)", ""),
    )
    say(one_line("  ".join(part for part in heading if part)))
    for warning in machine_warnings(group.findings):
        say(wrap(one_line(warning), "  ! ", "    "))
    largest = sorted(group.findings, key=lambda finding: -finding.size)
    for finding in largest[:_SHOWN_TESTS]:
        before, after = (
            format_value(v, finding.series.unit) for v in (finding.before, finding.after)
        )
        change = f"{format_percent(finding.percent):>8}  {before:>10} -> {after:<10}"
        say(one_line(f"{change}  {finding.test}  {finding.remark}".rstrip()))
    if rest := largest[_SHOWN_TESTS:]:
        say(f"{'':8}  ... and {counted(len(rest), 'smaller one')}")
    say()


def _summary(groups: Sequence[DraftGroup]) -> str:
    verdicts = [finding.verdict for group in groups for finding in group.findings]
    kinds = (Verdict.REGRESSION, Verdict.IMPROVEMENT)
    steps = " and ".join(counted(verdicts.count(kind), kind.value) for kind in kinds)
    return f"Not shown: {steps}, in {counted(len(groups), 'more group')}."


def _place(finding: ScanHit) -> str:
    span = finding.range
    if span is None:
        return f"at point {finding.index + 1}"
    # Cutting a tag or a build's name as if it were a hash would hide what tells two apart.
    return str(span) if len(span.compare) >= 40 else f"{span.baseline}..{span.compare}"
