"""Numbers with units. Times are held in ns and sizes in B from the moment they are parsed."""

import math
import re
from functools import lru_cache

from msgspec import Struct

NANOSECONDS = "ns"
BYTES = "B"
PER_SECOND = "ops/s"
BYTES_PER_SECOND = "B/s"

_SPELLINGS: dict[tuple[str, float], str] = {
    (NANOSECONDS, 1e-3): "ps",
    (NANOSECONDS, 1): "ns nsec nanosecond nanoseconds",
    (NANOSECONDS, 1e3): "μs µs us usec microsecond microseconds",
    (NANOSECONDS, 1e6): "ms msec millisecond milliseconds",
    (NANOSECONDS, 1e9): "s sec secs second seconds",
    (NANOSECONDS, 6e10): "min mins minute minutes",
    (BYTES, 1): "b byte bytes",
    (BYTES, 1024): "kb kib",
    (BYTES, 1024**2): "mb mib",
    (BYTES, 1024**3): "gb gib",
    (PER_SECOND, 1): "ops/s op/s ops/sec iter/s iter/sec it/s",
    (PER_SECOND, 1e3): "ops/ms",
    (PER_SECOND, 1e6): "ops/us ops/μs ops/µs",
}
_UNITS = {name: unit for unit, names in _SPELLINGS.items() for name in names.split()}
# Unlike sizes, rates are printed in powers of 1000 unless they say otherwise, as in MiB/s.
_PREFIXES = {
    prefix + mark: float(base**power)
    for power, prefix in enumerate("kmgt", 1)
    for mark, base in (("", 1000), ("i", 1024))
}
_PREFIXED_RATE = re.compile(
    r"((?:[kKMGT]|[mgt](?=i?b/))i?)? ?((?i:b|bytes?|bits?|ops?|elem|items|req))/(?:s|sec|second)"
)
_PER = re.compile(r"/|(?:\b|_)per[ _]", re.IGNORECASE)
_INVERSE = re.compile(r"([^\W\d]{1,12})(?:\^?[-−]1|\^[({]-1[)}]|\*\*-1|⁻¹)(?!\d)")
_WORD = re.compile(r"[^\W\d_]+")
_REMARK = re.compile(r"(?<=\S) \([^()]*\)$")
_MARGIN = re.compile(r"(?<=\S) ?(?:±|\+/?-) ?[\d.,]+ ?%?$")  # it differs in every run
_SAMPLES = re.compile(r"[kMG]?S/s")  # as MS/s is megasamples, and ms/s is not
_NAMED_RATE = re.compile(r"[KMGTk]?OPS|(?i:[kmgt]?(?:[bfipqrt]ps|hz|flops|iops)|[rt]pm)")
_DISPLAY_SCALES = {
    NANOSECONDS: ((1e9, "s"), (1e6, "ms"), (1e3, "μs")),
    BYTES: ((1024.0**3, "GB"), (1024.0**2, "MB"), (1024.0, "KB")),
    BYTES_PER_SECOND: ((1e9, "GB/s"), (1e6, "MB/s"), (1e3, "kB/s")),
}
_PER_OPERATION = re.compile(r"/(?:op|iter)$")
_NUMBER = re.compile(r"([-+]?[\d.,]+)([eE][-+]?\d+)?\s*((?:[^\W\d]|%)[\w/%]*)?")
_OTHER_TIMES = ("m", "h", "hr", "hrs", "hour", "hours", "d", "day", "days", "week")
_LONGEST_NUMBER = 80
_DIGITS_BY_MARK = {
    "point": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:,\d\d)*(?:,\d{3})+|\d*)(?:\.\d*)?"),
    "comma": re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d*)(?:,\d*)?"),
}


class Quantity(Struct, frozen=True):
    value: float
    unit: str | None  # None when the source printed none; never guessed

    def __str__(self) -> str:
        return format_value(self.value, self.unit)


def canonical_unit(spelling: str | None) -> tuple[str | None, float]:
    """The unit that values are held in, and the factor to it. Unknown units stay as written."""
    if not spelling or not spelling.strip():
        return None, 1.0
    name = _MARGIN.sub("", spelling.strip())
    return _UNITS.get(_PER_OPERATION.sub("", name.lower())) or _prefixed_rate(name) or (name, 1.0)


def _prefixed_rate(name: str) -> tuple[str, float] | None:
    if (rate := _PREFIXED_RATE.fullmatch(name)) is None:
        return None
    prefix, what = rate[1] or "", rate[2].lower().removesuffix("s")
    if rate[2] == "b" and prefix.isupper():
        what = "bit"  # Mb/s
    units = {"b": BYTES_PER_SECOND, "byte": BYTES_PER_SECOND, "op": PER_SECOND, "item": "items/s"}
    return units.get(what, f"{what}/s"), _PREFIXES.get(prefix.lower(), 1.0)


def quantity(value: float, spelling: str | None) -> Quantity:
    unit, factor = canonical_unit(spelling)
    # 2.26 * 1000 is 2259.9999999999995; people filed 2260.
    return Quantity(float(f"{value * factor:.15g}") if factor != 1 else float(value), unit)


def split_number(text: str) -> tuple[str, str, str]:
    """The digits, the exponent and the unit of "1,5e3 ms". Raises ValueError."""
    match = _NUMBER.fullmatch(text) if len(text) <= _LONGEST_NUMBER else None
    if match is None:
        raise ValueError(text)
    return match[1], match[2] or "", match[3] or ""


def proven_mark(digits: str) -> str | None:
    """The decimal mark, "point" or "comma", if the digits can be read with only one of them."""
    marks = [mark for mark, form in _DIGITS_BY_MARK.items() if form.fullmatch(digits)]
    return marks[0] if len(marks) == 1 else None


def read_number(text: str, mark: str = "point") -> tuple[float, str]:
    """The number, with this decimal mark, and the unit after it. Raises ValueError."""
    digits, exponent, unit = split_number(text)
    if not _DIGITS_BY_MARK[mark].fullmatch(digits):
        raise ValueError(text)
    plain = digits.replace("," if mark == "point" else ".", "")
    return float(plain.replace(",", ".") + exponent), unit


def parse_quantity(text: str) -> Quantity | None:
    """Read "1.90 μs" or "1,024". None unless the whole text is a finite number and its unit."""
    try:
        parsed = quantity(*read_number(text.strip()))
    except ValueError:
        return None
    return parsed if math.isfinite(parsed.value) else None


def is_rate(unit: str | None) -> bool:
    """Whether the unit counts work in some time, so that higher is better."""
    work, spans = _parts(unit)
    if _NAMED_RATE.fullmatch(work) or _SAMPLES.match(unit or ""):
        return True
    return not _is_time(work) and any(_is_time(s) or s.lower() in _OTHER_TIMES for s in spans)


def is_duration(unit: str | None) -> bool:
    """Whether the unit is the time that something takes, as ns and ms/frame are."""
    work, spans = _parts(unit)
    return _is_time(work) and not any(map(_is_time, spans))


@lru_cache(maxsize=256)
def _parts(unit: str | None) -> tuple[str, tuple[str, ...]]:
    """The word for what is measured, and for each thing that it is divided by."""
    name = _INVERSE.sub(r"/\1", _REMARK.sub("", _MARGIN.sub("", unit or "")))
    work, *spans = (_WORD.findall(part) or [""] for part in _PER.split(name))
    return work[-1], tuple(words[0] for words in spans)


def _is_time(word: str) -> bool:
    return canonical_unit(word)[0] == NANOSECONDS


def display_scale(value: float, unit: str | None) -> tuple[float, str]:
    """The divisor and unit name in which a person would read this value."""
    for divisor, name in _DISPLAY_SCALES.get(unit or "", ()):
        if abs(value) >= divisor:
            return divisor, name
    return 1.0, unit or ""


def format_value(value: float, unit: str | None) -> str:
    divisor, name = display_scale(value, unit)
    scaled = value / divisor
    digits = f"{scaled:.3g}" if 0 < abs(scaled) < 0.1 else f"{scaled:.2f}"
    return f"{digits} {name}".rstrip()


def percent_change(before: float, after: float) -> float | None:
    """None when there is nothing to take a percentage of."""
    if before == 0:
        return 0.0 if after == 0 else None
    change = (after - before) / abs(before) * 100
    return change if math.isfinite(change) else None


def format_chance(chance: float) -> str:
    """A probability in percent. No history makes anything certain, so never 0% or 100%."""
    return f"{min(max(chance, 0.01), 0.99):.0%}"


def format_percent(percent: float | None) -> str:
    if percent is None:
        return "n/a"
    if percent >= 9999.5:
        return f"×{percent / 100 + 1:{',.0f' if percent < 1e8 else '.3g'}}"
    return f"{percent:+z.1f}%" if abs(percent) < 9.95 else f"{percent:+.0f}%"
