"""What a benchmark tool reports of one test in one launch. Stored in the journal."""

from msgspec import Struct

from perftriage.core.units import BYTES, display_scale


class Allocation(Struct, frozen=True, omit_defaults=True):
    """What one operation allocates, as far as its tool says."""

    bytes: float | None = None
    count: float | None = None

    @property
    def size(self) -> str:
        """The bytes, or else the count."""
        if self.bytes is None:
            return f"{self.count:.10g}×"
        divisor, unit = display_scale(self.bytes, BYTES)
        return f"{round(self.bytes / divisor, 2):g} {unit}"

    def __str__(self) -> str:
        if self.count is None:
            return self.size
        objects = f"{self.count:.10g} object{'s' * (self.count != 1)}"
        return objects if self.bytes is None else f"{self.size} in {objects}"


class AllocationChange(Struct, frozen=True):
    good: Allocation
    bad: Allocation

    @property
    def grew(self) -> bool:
        """By more than the rounding and the background work in a tool's figure."""
        pairs = ((self.good.bytes, self.bad.bytes), (self.good.count, self.bad.count))
        return any(old is not None and new and new > 1.02 * old + 0.5 for old, new in pairs)

    @property
    def sentence(self) -> str:
        if self.good == self.bad:
            return f"An operation allocates {self.bad}, as before."
        return f"An operation allocates {self.bad}, and before it was {self.good}."


class Reading(Struct, frozen=True, omit_defaults=True):
    test: str
    value: float | None  # None when the benchmark failed
    unit: str | None = None
    counter: str = ""
    options: tuple[tuple[str, str], ...] = ()  # as in Config; they tell namesakes apart
    higher_is_better: bool | None = None  # None unless the tool says
    allocation: Allocation | None = None
    is_named: bool = True  # False when `test` is only a command, or the tool's default
