"""What a benchmark tool reports of one test in one launch. Stored in the journal."""

from msgspec import Struct


class Allocation(Struct, frozen=True, omit_defaults=True):
    """What one operation allocates, as far as its tool says."""

    bytes: float | None = None
    count: float | None = None


class Reading(Struct, frozen=True, omit_defaults=True):
    test: str
    value: float | None  # None when the benchmark failed
    unit: str | None = None
    counter: str = ""
    options: tuple[tuple[str, str], ...] = ()  # as in Config; they tell namesakes apart
    higher_is_better: bool | None = None  # None unless the tool says
    allocation: Allocation | None = None
    is_named: bool = True  # False when `test` is only a command, or the tool's default
