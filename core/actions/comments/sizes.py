"""A change in words, with the direction and the noun that fit its unit."""

from collections.abc import Sequence

from perftriage.core.markdown import code, plain
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.filing import FiledTest
from perftriage.core.model.judgement import Effect
from perftriage.core.text import counted
from perftriage.core.units import BYTES, format_percent, is_duration, is_rate


def headline(test: TestAssessment, effect: Effect | None = None, *, again: bool = False) -> str:
    """Such as "`Cart.Total` is **20% slower**". The size is `effect`, or else the lasting one.

    `again` is for a second cause of one test.
    """
    percent = effect.percent if effect else test.change_percent
    verb, change = change_in_words(test.filed, percent)
    further = "a further " * (again and percent is not None)
    change = plain(change) if percent is None else change
    return f"{code(test.filed.id)} {verb} {further}**{change}**"


def change_in_words(filed: FiledTest, percent: float | None) -> tuple[str, str]:
    """A verb and what follows it, such as "is" and "20% slower"."""
    if percent is None:
        return "has gone", f"from {filed.baseline} to {filed.compare}"
    size, unit = format_percent(abs(percent)).lstrip("+"), filed.compare.unit
    size, rose = f"{size[1:]} times" if size.startswith("×") else size, percent > 0
    if is_rate(unit):
        return "has", f"{size} {'higher' if rose else 'lower'} throughput"
    if is_duration(unit) and not filed.higher_is_better:
        word = "slower" if rose else "faster"
    elif unit == BYTES:
        word = "larger" if rose else "smaller"
    else:
        word = "higher" if rose else "lower"
    return "is", f"{size} {word}"


def interval(effect: Effect) -> str:
    return f"{format_percent(effect.percent)} {bounds(effect)}"


def bounds(effect: Effect) -> str:
    return f"({format_percent(effect.low)} to {format_percent(effect.high)})"


def some_tests(sizes: Sequence[tuple[TestAssessment, float | None]]) -> str:
    """One test by its name, or else their number, with the largest change."""
    largest = max(filter(None, (size for _, size in sizes)), key=abs, default=None)
    if len(sizes) == 1:
        name = code(sizes[0][0].filed.id)
        return f"{name} ({format_percent(largest)})" if largest else name
    return counted(len(sizes), "test") + (f" (up to {format_percent(largest)})" if largest else "")
