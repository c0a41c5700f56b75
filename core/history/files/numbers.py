"""Numbers as people write them: with either decimal mark, grouped, or followed by a unit."""

import re
from collections import Counter
from collections.abc import Iterable

from perftriage.core.history.files.collector import (
    AmbiguityError,
    Collector,
    ResultFile,
    located,
    quoted,
)
from perftriage.core.model.scan import DecimalMark
from perftriage.core.units import DIGITS_BY_MARK, read_number, split_number

_ENOUGH_VOTES = 50
_SPACER = re.compile(r"(?<=[\d.,])[\s'’_](?=\d{3})")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


def parse_number(cell: str, mark: DecimalMark) -> tuple[float, str]:
    """The number in a cell, and the unit written after it. Raises ValueError."""
    return read_number(_bare(cell), mark)


def _bare(cell: str) -> str:
    return _SPACER.sub("", cell.strip().replace("\u2212", "-").removeprefix("'"))


def plain_with_comma(cell: str) -> float:
    """What `float` is to a decimal point: quick, and a ValueError for anything unusual."""
    if not isinstance(cell, str) or "." in cell:
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def find_decimal_mark(
    cells: Iterable[tuple[int, str]], delimiter: str, file: ResultFile, into: Collector
) -> DecimalMark:
    """The mark that most cells prove, so that one mistyped cell is a bad row and no more."""
    votes: Counter[str] = Counter()
    doubtful: dict[str, tuple[int, str]] = {}  # by "." or ",": the first cell like 1,234
    has_whole_numbers = False
    for line, cell in cells:
        try:
            digits, exponent, _ = split_number(_bare(cell))
        except ValueError:
            continue
        if digits.lstrip("+-").isdigit():
            has_whole_numbers = True
        elif not exponent and (either := _EITHER.fullmatch(digits)):
            doubtful.setdefault(either[1], (line, cell))
        elif exponent:
            votes["comma" if "," in digits else "point"] += 1
        else:
            votes.update(mark for mark, form in DIGITS_BY_MARK.items() if form.fullmatch(digits))
        if votes.total() >= _ENOUGH_VOTES:
            break
    if votes:
        return "comma" if votes.most_common(1)[0][0] == "comma" else "point"
    if not doubtful or delimiter != ";" and "," not in doubtful:
        return "point"
    line, cell = doubtful.get(",") or doubtful["."]
    where = located(file.path, line)
    # Spreadsheets write semicolons where commas are decimal, and three places is a common format.
    if delimiter == ";" and len(doubtful) == 1 and not has_whole_numbers:
        mark: DecimalMark = "comma" if "," in doubtful else "point"
        other = "point" if mark == "comma" else "comma"
        into.notices.append(
            f"{where}: {quoted(cell)} was read with a decimal {mark}. "
            f"If that separates thousands, pass --decimal {other}."
        )
        return mark
    raise AmbiguityError(
        f"{where}: {quoted(cell)} is ambiguous: its separator may mark decimals or thousands.",
        *("decimal", "point", "comma"),
    )
