"""Numbers and dates as people and spreadsheets write them. A time without a zone is UTC."""

import re
from collections import Counter
from collections.abc import Callable, Iterable
from datetime import datetime, timedelta, timezone

from dateutil import parser

from perftriage.core.clock import DAY, parse_iso
from perftriage.core.history.files.collector import (
    AmbiguityError,
    Collector,
    ResultFile,
    located,
    quoted,
)
from perftriage.core.model.scan import DateOrder, DecimalMark
from perftriage.core.units import proven_mark, read_number, split_number

_ENOUGH_VOTES = 50
_SPACER = re.compile(r"(?<=[\d.,])[\s'’_](?=\d{3})")
_EITHER = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_LONGEST = 60
_YEAR_2200 = 7_258_118_400
_SPREADSHEET_DAYS = (20_000, 80_000)  # days since 1899-12-30: the years 1954 to 2119
_SPREADSHEET_EPOCH = 25_569
_YEAR_LAST = re.compile(r"(?<![\d:])(\d\d?)[^\w:]+(\d\d?)[^\w:]+(?:\d{4}|\d\d)(?![\d:])")
# dateutil reads GMT+2 as POSIX does, two hours behind; people and JavaScript mean ahead.
_BESIDE_OFFSET = re.compile(r"(?:GMT|UTC)(?=[-+]\d)|(?<=[-+]\d{4}) UTC$")
_ORDERS = ("dates", "day-first", "month-first")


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
        elif exponent:
            votes["comma" if "," in digits else "point"] += 1
        elif proven := proven_mark(digits):
            votes[proven] += 1
        elif either := _EITHER.fullmatch(digits):
            doubtful.setdefault(either[1], (line, cell))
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


def parse_date(text: str, order: Callable[[], DateOrder]) -> float:
    """Read a date, or raise ValueError. `order` is asked only for one such as 01/02/2026."""
    text = text.strip().removeprefix("'")
    if len(text) > _LONGEST:
        raise ValueError(text)
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return _from_number(text)
    try:
        return _plausible(parse_iso(text))
    except ValueError:
        return _plausible(_from_words(_BESIDE_OFFSET.sub("", text.upper()), order))


def _plausible(moment: float) -> float:
    if not 0 <= moment < _YEAR_2200:
        raise ValueError("a date is outside the years 1970 to 2199")
    return moment


def find_date_order(
    cells: Iterable[tuple[int, str]], asking: tuple[int, str], file: ResultFile
) -> DateOrder:
    """The order that a column proves, as 13/01/2026 does. `asking` is the cell that needs it."""
    proofs: dict[DateOrder, int] = {}
    for line, cell in cells:
        if match := _YEAR_LAST.search(cell):
            first, second = int(match[1]), int(match[2])
            if min(first, second) <= 12 < max(first, second) <= 31:
                proofs.setdefault("day-first" if first > 12 else "month-first", line)
    if len(proofs) > 1:
        raise AmbiguityError(
            f"{file.path}: the date on line {proofs['day-first']} has the day first, and that on "
            f"line {proofs['month-first']} the month.",
            *_ORDERS,
        )
    if proofs:
        return next(iter(proofs))
    line, cell = asking
    raise AmbiguityError(
        f"{located(file.path, line)}: the date {quoted(cell)} is ambiguous: the day or the "
        "month may come first.",
        *_ORDERS,
    )


def _from_number(text: str) -> float:
    if text.isdigit() and len(text) in (8, 12, 14) and text.startswith(("19", "20")):
        return _plausible(parse_iso(f"{text[:8]}T{text[8:] or '00'}"))
    number = float(text.replace(",", "."))
    if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
        return _plausible(round((number - _SPREADSHEET_EPOCH) * DAY, 0))
    for per_second in (1, 1e3, 1e6, 1e9):
        if 1e8 <= number / per_second < _YEAR_2200:
            return number / per_second
    raise ValueError(text)


def _from_words(text: str, order: Callable[[], DateOrder]) -> float:
    numbers = _YEAR_LAST.search(text)
    day_first = numbers is not None and order() == "day-first"
    try:
        # dateutil takes missing parts from its default, so two defaults show that one is missing.
        moment, again = (
            parser.parse(text, dayfirst=day_first, default=default, tzinfos=_zone)
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        )
    except ArithmeticError:
        raise ValueError(text) from None
    # It also swaps a day and a month that do not fit the order.
    if moment != again or numbers and moment.day != int(numbers[1 if day_first else 2]):
        raise ValueError(text)
    return moment.timestamp()


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        raise ValueError(f"{name} may mean several zones")
    return timezone(timedelta(seconds=offset or 0))
