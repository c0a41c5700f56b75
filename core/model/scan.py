"""How result files are to be scanned, and what the last scan of them found."""

from typing import Literal

from msgspec import Struct

from perftriage.core.model.filing import Config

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


class Fingerprint(Struct, frozen=True):
    """Where a step was. It is kept in the journal."""

    test: str
    config: Config
    rose: bool
    commit: str = ""  # the first of the new level
    since: str = ""  # for a filed range, the last commit known to be at the old level
    date: float | None = None
    index: int | None = None


class LastScan(Struct, frozen=True):
    options: ScanOptions
    inputs: bytes  # a hash of all that decides what a scan finds
    drafts: frozenset[str]
    messages: tuple[str, ...]
