"""A table's decimal mark and order of dates: as the settings say, or as its own cells prove."""

from collections.abc import Iterable

from perftriage.core.errors import InputError
from perftriage.core.history.files.collector import Collector, ResultFile, located, quoted
from perftriage.core.history.files.dates import order_shown
from perftriage.core.history.files.numbers import survey
from perftriage.core.settings.history import DateOrder, DecimalMark

Cells = Iterable[tuple[int, str]]  # each with its line


class AmbiguityError(InputError):
    """It stops a whole scan, where a damaged file is only left out: an option settles it."""


def _remedy(key: str, one: str, other: str) -> str:
    return f"Pass --{key} {one} or --{key} {other}, or set `{key}` in [history.files]."


def find_decimal_mark(
    cells: Cells, delimiter: str, place: ResultFile, into: Collector
) -> DecimalMark:
    proven, doubtful, has_whole_numbers = survey(cells)
    if proven is not None or not doubtful:
        return proven or "point"
    if delimiter != ";" and "," not in doubtful:
        return "point"
    line, cell = doubtful.get(",") or doubtful["."]
    where, remedy = located(place.path, line), _remedy("decimal", "point", "comma")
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
        f"{where}: {quoted(cell)} is ambiguous: its separator may mark decimals or thousands. "
        + remedy
    )


def find_date_order(cells: Cells, asking: tuple[int, str], place: ResultFile) -> DateOrder:
    """`asking` is the first cell that needs the answer."""
    proofs: dict[DateOrder, int] = {}
    for line, cell in cells:
        if order := order_shown(cell):
            proofs.setdefault(order, line)
    remedy = _remedy("dates", "day-first", "month-first")
    if len(proofs) > 1:
        raise AmbiguityError(
            f"{place.path}: the date on line {proofs['day-first']} has the day first, and that on "
            f"line {proofs['month-first']} the month. {remedy}"
        )
    if proofs:
        return next(iter(proofs))
    line, cell = asking
    raise AmbiguityError(
        f"{located(place.path, line)}: the date {quoted(cell)} is ambiguous: the day or the "
        f"month may come first. {remedy}"
    )
