"""Dates as people and spreadsheets write them. A time without a zone is UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, timezone

from perftriage.core.clock import DAY, parse_iso
from perftriage.core.settings.history import DateOrder

_LONGEST = 60
_YEAR_2200 = 7_258_118_400
_SPREADSHEET_DAYS = (20_000, 80_000)  # days since 1899-12-30: the years 1954 to 2119
_SPREADSHEET_EPOCH = 25_569
_MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july"),
    *("august", "september", "october", "november", "december"),
)
_TIME = re.compile(r"(?:t|\b)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)?\s*(?:([ap])\.?m\b\.?)?")
_ZONE = re.compile(r"(?:z|([-+])(\d\d?):?(\d\d)?)?(?: utc)?$")
_FILLER = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|\b(?:at|of|utc|gmt)\b|(?<=\d)(?:st|nd|rd|th)"
)
_PART = re.compile(r"\d+|[^\W\d]+")
_YEAR_LAST = re.compile(r"\s*(\d\d?)([-/. ]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?!\d)")


def parse_date(text: str, order: Callable[[], DateOrder]) -> float:
    """Raises ValueError. `order` is asked only for a date such as 01/02/2026."""
    text = text.strip().removeprefix("'")
    if len(text) > _LONGEST:
        raise ValueError(text)
    if re.fullmatch(r"\d+(?:[.,]\d+)?", text):
        return _from_number(text)
    try:
        return _plausible(parse_iso(text))
    except ValueError:
        return _plausible(_from_words(text.lower(), order))


def _plausible(moment: float) -> float:
    if not 0 <= moment < _YEAR_2200:
        raise ValueError("a date is outside the years 1970 to 2199")
    return moment


def order_shown(text: str) -> DateOrder | None:
    """The order that this date proves, as 13/01/2026 does."""
    match = _YEAR_LAST.match(text)
    if match is None:
        return None
    first, second = int(match[1]), int(match[3])
    if second <= 12 < first <= 31:
        return "day-first"
    return "month-first" if first <= 12 < second <= 31 else None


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
    time = _TIME.search(text)
    if time is None:
        return datetime(*_day(text, order), tzinfo=UTC).timestamp()
    zone = _ZONE.search(text, time.end())
    assert zone is not None  # every part of it is optional
    offset = timedelta(hours=int(zone[2] or 0), minutes=int(zone[3] or 0))
    hour = int(time[1])
    if time[5]:
        hour = hour % 12 + (12 if time[5] == "p" else 0)
    day = _day(f"{text[: time.start()]} {text[time.end() : zone.start()]}", order)
    moment = datetime(*day, hour, int(time[2]), int(time[3] or 0))
    fraction = float((time[4] or "0").replace(",", "."))
    where = timezone(-offset if zone[1] == "-" else offset)
    return moment.replace(tzinfo=where).timestamp() + fraction


def _day(text: str, order: Callable[[], DateOrder]) -> tuple[int, int, int]:
    first, second, _ = parts = _PART.findall(_FILLER.sub(" ", text))
    if any(part.isdigit() and len(part) > 4 for part in parts):
        raise ValueError(text)
    if first.isdigit() and len(first) == 4:
        year, month, day = parts
    elif not first.isdigit() or (second.isdigit() and order() == "month-first"):
        month, day, year = parts
    else:
        day, month, year = parts
    return int(year) + (2000 if len(year) == 2 else 0), _month(month), int(day)


def _month(word: str) -> int:
    named = (n for n, name in enumerate(_MONTHS, 1) if len(word) >= 3 and name.startswith(word))
    return next(named, None) or int(word)
