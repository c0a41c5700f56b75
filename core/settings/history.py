"""The [history] table: where a test's series comes from."""

from typing import Literal

from perftriage.core.settings.section import PositiveFloat, PositiveInt, Section, Url


class HistorySettings(Section, frozen=True):
    sources: tuple[Literal["pages", "kusto", "files"], ...] = ("pages", "kusto", "files")
    origins: tuple[Url, ...] = ()
    connections: PositiveInt = 16
    refresh_hours: PositiveFloat = 6.0
