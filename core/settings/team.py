"""The [team] table."""

from perftriage.core.settings.section import SettingsTable


class TeamSettings(SettingsTable, frozen=True):
    record: str = ""  # a git repository's address, which may hold a token: never print it
