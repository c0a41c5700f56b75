"""How result files are to be scanned, and what the last scan of them found."""

from typing import Literal

from msgspec import Struct

DateOrder = Literal["day-first", "month-first"]
DecimalMark = Literal["point", "comma"]


class ScanOptions(Struct, frozen=True):
    """What the command line says, which overrides the settings."""

    dates: DateOrder | None = None
    decimal: DecimalMark | None = None
    clone: str = ""
    higher_is_better: tuple[str, ...] = ()
    since: float | None = None
    min_change_percent: float = 0.0


class LastScan(Struct, frozen=True):
    options: ScanOptions
    inputs: bytes  # a hash of all that decides what a scan finds
    drafts: frozenset[str]
    messages: tuple[str, ...]
