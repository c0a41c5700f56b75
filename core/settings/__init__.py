"""Settings: a shipped profile, with the user's config.toml laid over it."""

from typing import Literal

from perftriage.core.settings.actions import ActionSettings
from perftriage.core.settings.code import CodeSettings, RankingSettings
from perftriage.core.settings.history import HistorySettings
from perftriage.core.settings.lab import HostSettings, LabSettings
from perftriage.core.settings.section import PositiveInt, Repo, SettingsTable, Url
from perftriage.core.settings.team import TeamSettings


class GitHubSettings(SettingsTable, frozen=True):
    api_url: Url = "https://api.github.com"
    issues: Repo = ""
    code: Repo = ""
    writes_per_minute: PositiveInt = 60
    writes_per_hour: PositiveInt = 450
    transferred_label: str = ""  # finds reports that were moved to the code repository

    @property
    def code_repo(self) -> str:
        return self.code or self.issues


class ConsoleSettings(SettingsTable, frozen=True):
    filter: str = ""
    theme: Literal["dark", "light", "terminal"] = "dark"
    ascii: bool = False
    sync_minutes: PositiveInt = 15


class Settings(SettingsTable, frozen=True):
    profile: str = "dotnet"
    github: GitHubSettings = GitHubSettings()
    code: CodeSettings = CodeSettings()
    history: HistorySettings = HistorySettings()
    ranking: RankingSettings = RankingSettings()
    actions: ActionSettings = ActionSettings()
    lab: LabSettings = LabSettings()
    hosts: dict[str, HostSettings] = {}
    team: TeamSettings = TeamSettings()
    console: ConsoleSettings = ConsoleSettings()
    keys: dict[str, str] = {}
