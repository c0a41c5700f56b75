"""github-action-benchmark's alert: each test's current and previous value, and their commits."""

import re

from perftriage.core.intake.markup import escape, is_rule, own_lines, split_link, unescape
from perftriage.core.intake.rows import result_row
from perftriage.core.intake.runs import is_hash
from perftriage.core.intake.sections import ReportSection
from perftriage.core.units import Quantity, parse_quantity, quantity

_HEADER = re.compile(
    r"\|? ?Benchmark suite {0,99}[|\t] ?Current: ?(.{0,200}?) ?[|\t] ?Previous: ?(.{0,200}?) ?[|\t]"
)
_SUITE = re.compile(r"regression was detected for benchmark(?: \**'(.{1,200})'\**)?\.")
_DEFAULT_SUITE = "Benchmark"
# A range may follow the unit, and after a tab Go's further metrics.
_VALUE = re.compile(r"`?([-+]?\d[\d.,]*(?:[eE][-+]?\d+)?)`? ?([^\t]*?)(?: \([^\t]*\))?(?:\t.*)?")
_LONGEST_CELL = 500


def opens_alert(line: str) -> bool:
    return bool(_HEADER.match(line))


def read_alerts(text: str) -> list[ReportSection]:
    groups: dict[object, ReportSection] = {}
    suite = ""
    facts: dict[str, str] | None = None  # of the table that is being read
    for line in own_lines(text):
        cells = line.strip("|").rsplit("|", 3) if "|" in line else line.split("\t")
        if header := _HEADER.match(line):
            compare, baseline = (split_link(cell)[0].strip("` ") for cell in header.groups())
            is_range = is_hash(baseline) and is_hash(compare)
            facts = {"baseline": baseline, "compare": compare} if is_range else {}
            facts["queue"] = escape(suite)
        elif facts is None or len(cells) < 2:
            facts = None
            if named := _SUITE.search(line):
                suite = named[1] or _DEFAULT_SUITE
        elif not is_rule(line):
            name, *rest = (cell.strip() for cell in [*cells, "", ""][:4])
            current, previous, ratio = map(_value, rest)
            own = facts | {"better": _direction(previous, current, ratio)}
            values = (_spelt(previous) or rest[1], _spelt(current) or rest[0])
            row = result_row(unescape(name).replace("\\|", "|").strip("`"), *values)
            groups.setdefault(tuple(own.items()), ReportSection(own)).rows.append(row)
    return list(groups.values())


def _value(cell: str) -> Quantity | None:
    found = _VALUE.fullmatch(cell[:_LONGEST_CELL])
    number = parse_quantity(found[1]) if found else None
    return quantity(number.value, found[2]) if found and number else None


def _spelt(value: Quantity | None) -> str:
    """As `read_value` takes a unit of any words."""
    if value is None:
        return ""
    return f"{value.value!r} <code>{escape(value.unit)}</code>" if value.unit else repr(value.value)


def _direction(previous: Quantity | None, current: Quantity | None, ratio: Quantity | None) -> str:
    """The ratio says how many times worse a test got, and so which way is better."""
    if not (previous and current and ratio) or ratio.value == 1 or current == previous:
        return ""
    return "lower" if (current.value > previous.value) == (ratio.value > 1) else "higher"
