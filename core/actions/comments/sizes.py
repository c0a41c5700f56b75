"""A change in words, with the direction and the noun that fit its unit."""

from collections.abc import Sequence

from perftriage.core.markdown import code, plain
from perftriage.core.model.assessment import TestAssessment
from perftriage.core.model.judgement import Effect
from perftriage.core.text import counted
from perftriage.core.units import BYTES, format_percent, is_duration, is_rate


def headline(test: TestAssessment, effect: Effect | None = None, *, again: bool = False) -> str:
    """Such as "`Cart.Total` is **20% slower**". The size is `effect`, or else the lasting one.

    `again` is for a second cause of one test.
    """
    filed, percent = test.filed, effect.percent if effect else test.change_percent
    name, unit = code(filed.id), filed.compare.unit
    if percent is None:
        return f"{name} has gone **from {plain(f'{filed.baseline} to {filed.compare}')}**"
    size = format_percent(abs(percent)).lstrip("+")
    size = f"{size[1:]} times" if size.startswith("×") else size
    further, rose = "a further " * again, percent > 0
    if is_rate(unit):
        return f"{name} has {further}**{size} {'higher' if rose else 'lower'} throughput**"
    if is_duration(unit) and not filed.higher_is_better:
        word = "slower" if rose else "faster"
    elif unit == BYTES:
        word = "larger" if rose else "smaller"
    else:
        word = "higher" if rose else "lower"
    return f"{name} is {further}**{size} {word}**"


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
