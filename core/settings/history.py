"""The [history] table: where a test's series comes from."""

from typing import Annotated, Literal

from msgspec import Meta

from perftriage.core.model.scan import DateOrder, DecimalMark
from perftriage.core.settings.section import PositiveFloat, PositiveInt, SettingsTable, Url


class FileSettings(SettingsTable, frozen=True):
    """Off while `paths` is empty. `scan` and `open` read their own paths with the other keys."""

    paths: tuple[str, ...] = ()
    dates: DateOrder | None = None  # None: as the file itself shows
    decimal: DecimalMark | None = None
    higher_is_better: tuple[str, ...] = ()  # patterns of tests' names
    commit: str = ""  # the field that has it; "": as the file or its path shows
    configuration: tuple[str, ...] | None = None  # all the fields that tell series apart

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.commit, *(self.configuration or ()))))


class KustoSettings(SettingsTable, frozen=True):
    """Off while `cluster` is empty."""

    cluster: Url = ""
    database: str = "PerformanceData"
    table: Annotated[str, Meta(pattern=r"^\w+$")] = "Measurements"
    branch: str = "refs/heads/main"
    days: PositiveInt = 120


class HistorySettings(SettingsTable, frozen=True):
    sources: tuple[Literal["pages", "kusto", "files"], ...] = ("pages", "kusto", "files")
    origins: tuple[Url, ...] = ()
    connections: PositiveInt = 16
    refresh_hours: PositiveFloat = 6.0
    files: FileSettings = FileSettings()
    kusto: KustoSettings = KustoSettings()
