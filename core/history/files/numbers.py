"""Numbers as people write them: with either decimal mark, grouped, or followed by a unit."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from perftriage.core.settings.history import DecimalMark

_LONGEST = 80
_ENOUGH_VOTES = 50
_CELL = re.compile(
    r"([-+]?[\d.,](?:[\d.,]|[\s'’_](?=\d{3}))*)([eE][-+]?\d+)?\s*((?:[^\W\d]|%)[\w/%]*)?"
)
_SPACERS = re.compile(r"[\s'’_]")
_LEAD = r"[1-9]\d{0,2}"
_SPELLINGS: dict[DecimalMark, re.Pattern[str]] = {
    "point": re.compile(rf"[-+]?(?:{_LEAD}(?:,\d\d)*(?:,\d{{3}})+|\d*)(?:\.\d*)?"),
    "comma": re.compile(rf"[-+]?(?:{_LEAD}(?:\.\d{{3}})+|\d*)(?:,\d*)?"),
}
_EITHER = re.compile(rf"[-+]?{_LEAD}([.,])\d{{3}}")


class Survey(NamedTuple):
    """What a column shows of its decimal mark."""

    proven: DecimalMark | None
    doubtful: dict[str, tuple[int, str]]  # by "." or ",": the first line and cell like 1,234
    has_whole_numbers: bool


def parse_number(cell: str, mark: DecimalMark) -> tuple[float, str]:
    """The number, and the unit written after it. Raises ValueError."""
    digits, exponent, unit = _split(cell)
    if not _SPELLINGS[mark].fullmatch(digits):
        raise ValueError(cell)
    plain = digits.replace(",", "") if mark == "point" else digits.replace(".", "")
    return float(plain.replace(",", ".") + exponent), unit


def plain_with_comma(cell: str) -> float:
    """What `float` is to a decimal point: quick, and a ValueError for anything unusual."""
    if not isinstance(cell, str) or "." in cell:
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def survey(cells: Iterable[tuple[int, str]]) -> Survey:
    """The majority proves the mark, so that one mistyped cell is a bad row and no more."""
    votes: Counter[DecimalMark] = Counter()
    doubtful: dict[str, tuple[int, str]] = {}
    has_whole_numbers = False
    for line, cell in cells:
        try:
            digits, exponent, _ = _split(cell)
        except ValueError:
            continue
        if digits.lstrip("+-").isdigit():
            has_whole_numbers = True
        elif not exponent and (either := _EITHER.fullmatch(digits)):
            doubtful.setdefault(either[1], (line, cell))
        elif exponent:
            votes["comma" if "," in digits else "point"] += 1
        else:
            votes.update(mark for mark, form in _SPELLINGS.items() if form.fullmatch(digits))
        if votes.total() >= _ENOUGH_VOTES:
            break
    return Survey(votes.most_common(1)[0][0] if votes else None, doubtful, has_whole_numbers)


def _split(cell: str) -> tuple[str, str, str]:
    cell = cell.strip().replace("\u2212", "-").removeprefix("'")
    match = _CELL.fullmatch(cell) if len(cell) <= _LONGEST else None
    if match is None:
        raise ValueError(cell)
    return _SPACERS.sub("", match[1]), match[2] or "", match[3] or ""
