"""A Filing in the bot's layout or in a draft's, either of which `parse` gives back."""

from datetime import UTC, datetime
from itertools import groupby

from perftriage.core.clock import format_iso
from perftriage.core.intake.markup import (
    CAUTION,
    ZERO_WIDTH,
    entities,
    entity,
    escape,
    escape_address,
)
from perftriage.core.intake.names import short_name
from perftriage.core.intake.rows import DEFAULT_COUNTER, EM_DASH
from perftriage.core.intake.runs import is_hash
from perftriage.core.intake.sections import OUR_RUN_HEADING
from perftriage.core.model.filing import FiledTest, Filing
from perftriage.core.text import one_line
from perftriage.core.units import Quantity, display_scale, format_percent, is_rate, parse_quantity

_SIGNIFICANT_DIGITS = 6
_LONGEST_PLATFORM = 150  # GitHub takes titles of 256 characters
_COLUMNS = (
    *("Benchmark", "Baseline", "Test", "Test/Base", "Test Quality", "Edge Detector"),
    *("Baseline IR", "Compare IR", "IR Ratio"),
)


def write_title(filing: Filing) -> str:
    count = len(filing.tests) if filing.announced is None else filing.announced
    platform = one_line(filing.platform)[:_LONGEST_PLATFORM].replace("@", "@" + ZERO_WIDTH)
    improved = bool(filing.tests) and all(map(_improved, filing.tests))
    kind = ("Improvement" if improved else "Regression") + ("" if count == 1 else "s")
    date = "" if filing.filed_at is None else f" on {_date(filing.filed_at)}"
    return f"[Perf] {platform + ': ' if platform else ''}{count} {kind}{date}"


def write_body(filing: Filing) -> str:
    """Tests keep their order; neighbours that share a run and a class share a table."""
    groups = groupby(filing.tests, key=lambda test: (_bots_run(test), _heading(test)))
    return "\n---\n\n".join(_group(*heads, list(tests)) for heads, tests in groups)


def write_draft(filing: Filing, opening: str) -> str:
    """For a person: full names, and nothing that is empty. The tests lose their `group`."""
    blocks = [f"{CAUTION}\n> {escape(text)}" for text in filing.cautions] + [opening]
    runs = [(facts, list(tests)) for facts, tests in groupby(filing.tests, key=_facts)]
    for facts, tests in runs:
        known = "".join(f"\n{name} | {value}" for name, value in facts.items() if value)
        if known or len(runs) > 1:
            blocks += [f"### {OUR_RUN_HEADING}", f"Name | Value\n-- | --{known}"]
        rows = "".join(map(_plain_row, tests))
        blocks.append(f"Benchmark | Baseline | Compare | Change\n-- | --: | --: | --:{rows}")
    if filing.filed_at is not None:
        blocks.append(f'<!-- DATA: {{"RegressionDate": "{format_iso(filing.filed_at)}"}} -->')
    return "\n\n".join(blocks) + "\n"


def _plain_row(test: FiledTest) -> str:
    # The reader takes a cell with an open bracket to go on.
    label = entities("[()]", escape(test.name))
    if test.counter:
        label += " - " + _beginning_with_entity(test.counter)
    before, after = _value(test.baseline), _value(test.compare)
    return f"\n| {label} | {before} | {after} | {format_percent(test.change_percent)} |"


def _date(moment: float) -> str:
    at = datetime.fromtimestamp(moment, UTC)
    half = "AM" if at.hour < 12 else "PM"
    return f"{at.month}/{at.day}/{at.year} {at.hour % 12 or 12}:{at:%M:%S} {half} +00:00"


def _improved(test: FiledTest) -> bool:
    change = test.compare.value - test.baseline.value
    return change > 0 if test.higher_is_better else change < 0


def _group(run: str, heading: str, tests: list[FiledTest]) -> str:
    header = " | ".join(_COLUMNS) + "\n" + " | ".join(["--"] * len(_COLUMNS))
    rows = "\n".join(_row(test) + " | |" for test in tests)
    details = "".join(f"### {_name(test.name)}\n\n" for test in tests)
    return f"{run}\n\n### {heading}\n\n{header}\n{rows}\n\n<details>\n\n{details}</details>\n"


def _bots_run(test: FiledTest) -> str:
    table = "\n".join(f"{name} | {value}" for name, value in _facts(test).items())
    return f"### Run Information\n\nName | Value\n-- | --\n{table}"


def _facts(test: FiledTest) -> dict[str, str]:
    config = test.config
    facts = {"Architecture": escape(config.arch), "OS": escape(config.os)}
    facts["Queue"] = escape(config.queue)
    if test.range and is_hash(test.range.baseline) and is_hash(test.range.compare):
        facts |= {"Baseline": test.range.baseline, "Compare": test.range.compare}
    facts["Configs"] = ", ".join(":".join(map(_option, pair)) for pair in config.options)
    if test.higher_is_better != is_rate(test.baseline.unit):
        facts["Better"] = "higher" if test.higher_is_better else "lower"
    return facts


def _option(text: str) -> str:
    return entities("[,:]", escape(text))


def _heading(test: FiledTest) -> str:
    kind = "Improvements" if _improved(test) else "Regressions"
    return f"{kind} in {escape(test.group)}" if test.group else kind


def _name(name: str) -> str:
    """A test called "Docs" or "Run Information" must not be taken for that section."""
    if "." in name.partition(" ")[0] and name[0].isalpha():
        return escape(name)
    return _beginning_with_entity(name)


def _beginning_with_entity(text: str) -> str:
    escaped = escape(text)
    return escaped if escaped[:1] in ("", "&") else entity(escaped[0]) + escaped[1:]


def _link(label: str, url: str) -> str:
    return f'<a href="{escape_address(url)}">{label}</a>'


def _row(test: FiledTest) -> str:
    dash = EM_DASH if test.history_url else " - "
    label = escape(short_name(test.name, test.group))
    if test.counter:
        # Entities mark the label as ours, with a single dash before its counter.
        label = entities("[()]", label)
        label += dash + _beginning_with_entity(test.counter)
    else:
        label += dash + DEFAULT_COUNTER
    items = [_link(label, test.history_url) if test.history_url else label]
    if test.source_url:
        items.append("📝 - " + _link("Benchmark Source", test.source_url))
    listed = "".join(f"<li>{item}</li>" for item in items)
    ratio = f"{test.compare.value / test.baseline.value:.2f}" if test.baseline.value else ""
    return f"|<ul>{listed}</ul> | {_value(test.baseline)} | {_value(test.compare)} | {ratio} |"


def _value(quantity: Quantity) -> str:
    divisor, unit = display_scale(quantity.value, quantity.unit)
    number = _number(quantity.value / divisor)
    plain = f"{number} {unit}".rstrip()
    read = parse_quantity(plain)
    if read and read.unit == quantity.unit and escape(unit) == unit:
        return plain
    return f"{_number(quantity.value)} <code>{escape(quantity.unit or '')}</code>"


def _number(value: float) -> str:
    """Two decimals, as the bot prints, and more where they carry significant digits."""
    rounded = f"{value:.{_SIGNIFICANT_DIGITS}g}"
    fixed = f"{value:.2f}"
    if abs(value) >= 1e15:
        return repr(value)
    return fixed if abs(value) >= 1e4 or float(fixed) == float(rounded) else rounded
